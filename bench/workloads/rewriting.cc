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

void WriteProblem(uint32_t leaves, const std::string& term, const Rewrites& rewrites, uint32_t iterations,
                  const Folder& folder) {
  std::string program = "(datatype Term (Add Term Term) (Mul Term Term)";
  for (uint32_t i = 0; i < leaves; ++i) absl::StrAppend(&program, " ", Leaf(i));
  program += ")\n";
  std::string lines;
  for (const auto& [left, right] : rewrites) {
    absl::StrAppend(&program, "(rewrite ", left, " ", right, ")\n");
    absl::StrAppend(&lines, left, "\t", right, "\n");
  }
  absl::StrAppend(&program, "(let $root ", term, ")\n(run ", iterations, ")\n");
  folder.WriteText("program.egg", absl::StrReplaceAll(program, {{"?", ""}}));
  folder.WriteText("rewrites", lines);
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
  uint64_t subsets = 1, splits = 1;
  for (uint32_t i = 0; i < variables; ++i) {
    leaves.push_back(Leaf(i));
    subsets *= 2;
    splits *= 3;
  }
  WriteProblem(variables, NestToTheRight("Add", leaves), rewrites, kUntilSaturated, folder);
  // A class for each set of variables, and a row for each ordered pair of disjoint sets. No set is empty.
  folder.WriteExpected({Digest().AddCount(splits - 2 * subsets + 1 + variables).AddCount(subsets - 1)});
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
