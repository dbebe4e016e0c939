#include <algorithm>
#include <string>
#include <string_view>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/workloads/program_text.h"
#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

constexpr uint32_t kRoundsOfCalls = 15;
constexpr uint32_t kPrints = 50;
constexpr uint32_t kIdleRules = 100;

// A count that grows with the size, and is `full` at `full_size`.
uint32_t InProportion(uint32_t size, uint32_t full_size, uint32_t full) {
  return std::max<uint64_t>(uint64_t{size} * full / full_size, 1);
}

std::string Ticks(uint32_t iterations) {
  return ToSaturation(absl::Substitute("(tick 0)\n(rule ((tick i) (< i $0)) ((tick (+ i 1))))", iterations));
}

std::string Sums(uint32_t count) {
  return absl::StrCat("(datatype X (Num i64) (Add X X) (Neg X) (Var String))\n",
                      ForNumbersBelow(count, "(Add (Num i) (Neg (Num (+ i 1))))"));
}

// Unites `unions` pairs of neighbours, which lie `stride` apart. Each collapses one row of F.
void WriteUnions(uint32_t count, uint32_t unions, uint32_t stride, const Folder& folder) {
  QCHECK_LT(unions * stride, count) << "too few numbers";
  const std::string steps = absl::Substitute(
      "(relation Step (i64))\n(Step 0)\n(rule ((Step i) (< i $0)) ((union (V i) (V (+ i 1))) (Step (+ i $1))))",
      unions * stride, stride);
  WriteProgram(absl::StrCat("(datatype X (V i64) (F X))\n", ForNumbersBelow(count, "(F (V i))"), ToSaturation(steps)),
               "(print-size F)", count - unions, folder);
}

}  // namespace

void WriteOneUnionAnIteration(uint32_t count, Random& /*random*/, const Folder& folder) {
  WriteUnions(count, InProportion(count, 300'000, 500), 2, folder);
}

void WriteOneGrowingClass(uint32_t count, Random& /*random*/, const Folder& folder) {
  WriteUnions(count, InProportion(count, 50'000, 5'000), 1, folder);
}

void WriteManyIterations(uint32_t iterations, Random& /*random*/, const Folder& folder) {
  WriteProgram(absl::StrCat("(relation tick (i64))\n", Ticks(iterations)), "(print-size tick)", iterations + 1, folder);
}

void WriteIdleRules(uint32_t iterations, Random& /*random*/, const Folder& folder) {
  std::string program = "(relation tick (i64))\n";
  for (uint32_t i = 0; i < kIdleRules; ++i) {
    absl::SubstituteAndAppend(
        &program, "(relation R$0 (i64 i64))\n(R$0 0 1)\n(R$0 1 2)\n(rule ((R$0 a b) (R$0 b c)) ((R$0 a c)))\n", i);
  }
  WriteProgram(program + Ticks(iterations), "(check (R0 0 2)) (print-size tick)", iterations + 1, folder);
}

void WriteOneRisingValue(uint32_t count, Random& /*random*/, const Folder& folder) {
  const uint32_t top = InProportion(count, 500'000, 3'000);
  WriteProgram(
      absl::StrCat("(function Hi (i64) i64 :merge (max old new))\n", ForNumbersBelow(count, "(set (Hi i) 0)"),
                   ToSaturation(absl::Substitute("(rule ((= v (Hi 0)) (< v $0)) ((set (Hi 0) (+ v 1))))", top))),
      "(extract (Hi 0))", top, folder);
}

void WriteWaveOfValues(uint32_t count, Random& /*random*/, const Folder& folder) {
  const uint32_t steps = InProportion(count, 200'000, 10'000);
  const std::string wave =
      absl::Substitute("(set (Low 0) 0)\n(rule ((= v (Low a)) (< v $0) (Next a b)) ((set (Low b) (+ v 1))))", steps);
  WriteProgram(absl::StrCat("(function Low (i64) i64 :merge (min old new))\n(relation Next (i64 i64))\n",
                            ForNumbersBelow(count, absl::Substitute("(set (Low i) $0) (Next i (% (+ i 7) $0))", count)),
                            ToSaturation(wave)),
               absl::Substitute("(extract (Low $0))", 7 * steps), steps, folder);
}

void WriteSmallPrints(uint32_t count, Random& /*random*/, const Folder& folder) {
  std::string program = Sums(count) + "(relation Q (i64))\n(Q 1)\n";
  for (uint32_t i = 0; i < kPrints; ++i) program += "(print-function Q 1)\n";
  WriteProgram(program, "(check (Q 1)) (print-size Add)", count, folder);
}

void WriteSmallExtractions(uint32_t count, Random& random, const Folder& folder) {
  std::string program = Sums(count);
  for (uint32_t i = 0; i < kPrints; ++i) {
    absl::SubstituteAndAppend(&program, "(extract (Add (Var \"v$0\") (Neg (Num $1))))\n", i, random.Below(count));
  }
  WriteProgram(program, "(print-size Add)", count + kPrints, folder);
}

void WriteSmallCalls(uint32_t rows, Random& /*random*/, const Folder& folder) {
  const uint32_t count = rows / 4;
  const uint32_t stride = count / kRoundsOfCalls;
  QCHECK_GE(stride, 4u) << "each round needs four numbers of its own";
  folder.WriteText("program.egg",
                   absl::StrCat("(datatype X (Num i64) (Neg X) (Add X X) (Sub X X))\n",
                                ForNumbersBelow(count, "(Add (Num i) (Neg (Num i)))"),
                                "(rewrite (Sub a b) (Add a (Neg b)))\n(rewrite (Neg (Neg a)) a)\n(run 1)\n"));
  std::string calls;
  Digest printed;
  for (uint32_t round = 0, first = 0; round < kRoundsOfCalls; ++round, first += stride) {
    const auto number = [&](uint32_t offset) { return absl::StrCat("(Num ", first + offset, ")"); };
    const std::string difference = absl::Substitute("(Sub $0 (Neg $1))", number(0), number(1));
    const std::string sum = absl::Substitute("(Add $0 $1)", number(0), number(1));
    absl::SubstituteAndAppend(&calls,
                              "add and run 2\t$0 (run 2)\n"
                              "check\t(check (= $0 $1))\n"
                              "union\t(union $3 $4)\n"
                              "push and pop\t(push) (Add $2 $2) (pop)\n"
                              "print a size\t(print-size Add)\n"
                              "search\t(= sum (Add $2 operand))\n"
                              "extract\t(extract $0)\n",
                              difference, sum, number(0), number(2), number(3));
    // The rules have added one sum, and the union has collapsed one.
    printed.Add(absl::StrCat(count, "\n", sum, "\n"));
  }
  folder.WriteText("calls", calls);
  folder.WriteExpected({printed});
}

}  // namespace knaster::bench
