#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

// Far more than any sum that fits in memory needs to saturate.
constexpr uint32_t kUntilSaturated = 100;

constexpr uint32_t kRingLeaves = 8;
// After each iteration, as egg 0.11 and egglog 3.0 both count.
constexpr std::array<uint64_t, 10> kRingRows = {29, 76, 190, 504, 1468, 4170, 11896, 47480, 340402, 3382762};
constexpr std::array<uint64_t, 10> kRingClasses = {19, 40, 78, 188, 491, 1251, 3707, 15553, 108143, 968119};

// Variables begin with '?'.
using Rewrites = std::vector<std::pair<std::string, std::string>>;

void AddCommutativityAndAssociativity(std::string_view op, Rewrites& rewrites) {
  const auto of = [&](std::string_view a, std::string_view b) { return absl::StrCat("(", op, " ", a, " ", b, ")"); };
  rewrites.emplace_back(of("?a", "?b"), of("?b", "?a"));
  rewrites.emplace_back(of("?a", of("?b", "?c")), of(of("?a", "?b"), "?c"));
}

std::string Leaf(uint32_t number) { return absl::StrCat("(X", number, ")"); }

std::string NestToTheRight(std::string_view op, const std::vector<std::string>& operands) {
  std::string term;
  for (size_t i = 0; i + 1 < operands.size(); ++i) absl::StrAppend(&term, "(", op, " ", operands[i], " ");
  return absl::StrCat(term, operands.back(), std::string(operands.size() - 1, ')'));
}

std::string NestAtRandom(std::string_view op, std::vector<std::string> operands, Random& random) {
  while (operands.size() > 1) {
    const auto left = operands.begin() + random.Below(operands.size() - 1);
    *left = NestToTheRight(op, {left[0], left[1]});
    operands.erase(left + 1);
  }
  return operands[0];
}

// What commutativity and associativity make of `count` different operands, without those: a class for each set of two
// or more, and a row for each ordered pair of disjoint sets that are not empty.
struct AcSize {
  explicit AcSize(uint32_t count) {
    uint64_t subsets = 1, splits = 1;
    for (uint32_t i = 0; i < count; ++i) {
      subsets *= 2;
      splits *= 3;
    }
    rows = splits - 2 * subsets + 1;
    classes = subsets - 1 - count;
  }

  uint64_t rows;
  uint64_t classes;
};

void WriteRewrites(const Rewrites& rewrites, const Folder& folder) {
  std::string lines;
  for (const auto& [left, right] : rewrites) absl::StrAppend(&lines, left, "\t", right, "\n");
  folder.WriteText("rewrites", lines);
}

void WriteProblem(uint32_t leaves, const std::string& term, const Rewrites& rewrites, uint32_t iterations,
                  const Folder& folder) {
  std::string program = "(datatype Term (Add Term Term) (Mul Term Term)";
  for (uint32_t i = 0; i < leaves; ++i) absl::StrAppend(&program, " ", Leaf(i));
  program += ")\n";
  for (const auto& [left, right] : rewrites) absl::StrAppend(&program, "(rewrite ", left, " ", right, ")\n");
  absl::StrAppend(&program, "(let $root ", term, ")\n(run ", iterations, ")\n");
  folder.WriteText("program.egg", absl::StrReplaceAll(program, {{"?", ""}}));
  WriteRewrites(rewrites, folder);
  folder.WriteText("term", term);
  folder.Write("iterations", std::vector{iterations});
}

void WriteRingProblem(uint32_t iterations, const Folder& folder) {
  Rewrites rewrites;
  AddCommutativityAndAssociativity("Add", rewrites);
  AddCommutativityAndAssociativity("Mul", rewrites);
  const std::string factored = "(Mul ?a (Add ?b ?c))";
  const std::string expanded = "(Add (Mul ?a ?b) (Mul ?a ?c))";
  rewrites.emplace_back(factored, expanded);
  rewrites.emplace_back(expanded, factored);
  std::vector<std::string> sums;
  for (uint32_t i = 0; i < kRingLeaves; i += 2) sums.push_back(NestToTheRight("Add", {Leaf(i), Leaf(i + 1)}));
  WriteProblem(kRingLeaves, NestToTheRight("Mul", sums), rewrites, iterations, folder);
}

}  // namespace

void WriteAcSum(uint32_t variables, Random& /*random*/, const Folder& folder) {
  Rewrites rewrites;
  AddCommutativityAndAssociativity("Add", rewrites);
  std::vector<std::string> leaves;
  leaves.reserve(variables);
  for (uint32_t i = 0; i < variables; ++i) leaves.push_back(Leaf(i));
  WriteProblem(variables, NestToTheRight("Add", leaves), rewrites, kUntilSaturated, folder);
  const AcSize size(variables);
  folder.WriteExpected({Digest().AddCount(size.rows + variables).AddCount(size.classes + variables)});
}

void WriteSmallProblems(uint32_t count, Random& random, const Folder& folder) {
  Rewrites rewrites;
  AddCommutativityAndAssociativity("Add", rewrites);
  AddCommutativityAndAssociativity("Mul", rewrites);
  WriteRewrites(rewrites, folder);
  std::string lines;
  Digest answer;
  for (uint32_t problem = 0; problem < count; ++problem) {
    std::vector<std::string> sums(2 + random.Below(3));
    AcSize size(sums.size());
    uint32_t leaves = 0;
    for (std::string& sum : sums) {
      std::vector<std::string> operands(2 + random.Below(6));
      for (std::string& operand : operands) operand = absl::StrCat("X", leaves++);
      size.rows += AcSize(operands.size()).rows;
      size.classes += AcSize(operands.size()).classes;
      sum = NestAtRandom("Add", operands, random);
    }
    absl::StrAppend(&lines, NestAtRandom("Mul", sums, random), "\n");
    answer.AddCount(size.rows + leaves).AddCount(size.classes + leaves).AddCount(2 * leaves - 1);
  }
  folder.WriteText("terms", lines);
  folder.WriteExpected({answer});
}

void WriteOneLine(uint32_t number, Random& /*random*/, const Folder& folder) {
  folder.WriteText("program.egg", absl::StrReplaceAll("(datatype E (Num i64) (Add E E)) "
                                                      "(rewrite (Add (Num a) (Num b)) (Num (+ a b))) "
                                                      "(let $e (Add (Num #) (Num #))) (run 3) (extract $e)\n",
                                                      {{"#", absl::StrCat(number)}}));
  folder.WriteExpected({Digest().Add(absl::StrCat("(Num ", 2 * uint64_t{number}, ")\n"))});
}

void WriteRing(uint32_t iterations, Random& /*random*/, const Folder& folder) {
  QCHECK_LE(iterations, kRingRows.size()) << "no answer is known";
  WriteRingProblem(iterations, folder);
  folder.WriteExpected({Digest().AddCount(kRingRows[iterations - 1]).AddCount(kRingClasses[iterations - 1])});
}

void WriteRingToExtract(uint32_t iterations, Random& /*random*/, const Folder& folder) {
  WriteRingProblem(iterations, folder);
  // Every equal term has all the leaves, and the first has each once.
  constexpr uint64_t kNodes = 2 * kRingLeaves - 1;
  folder.WriteExpected({Digest().AddCount(kNodes).AddCount(kNodes)});
}

}  // namespace knaster::bench
