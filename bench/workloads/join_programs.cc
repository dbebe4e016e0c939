#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/workloads/program_text.h"
#include "bench/workloads/shapes.h"

namespace knaster::bench {

void WriteThreeExist(uint32_t count, Random& /*random*/, const Folder& folder) {
  WriteProgram(absl::StrCat("(relation A (i64 i64))\n(relation B (i64 i64))\n(relation C (i64 i64))\n"
                            "(relation Out (i64))\n",
                            ForNumbersBelow(count, "(A 0 i) (B 0 i) (C 0 i)"),
                            "(rule ((A k x) (B k y) (C k z)) ((Out k)))\n(run 1)\n"),
               "(check (Out 0)) (print-size Out)", 1, folder);
}

void WriteUnusedVariable(uint32_t count, Random& /*random*/, const Folder& folder) {
  WriteProgram(absl::StrCat("(datatype T (Ty i64))\n(datatype E (Load i64 T) (Store i64 T))\n(relation MayAlias (E))\n",
                            ForNumbersBelow(count, "(Load i (Ty (% i 2))) (Store i (Ty (% i 2)))"),
                            "(rule ((= l (Load a t)) (= s (Store b t))) ((MayAlias l)))\n(run 1)\n"),
               "(print-size MayAlias)", count, folder);
}

void WriteCyclicJoin(uint32_t count, Random& /*random*/, const Folder& folder) {
  // The hub is -1. Each triangle is found from each of its corners.
  WriteProgram(absl::StrCat("(relation Link (i64 i64))\n(relation Triangle (i64 i64 i64))\n",
                            ForNumbersBelow(count, "(Link -1 i) (Link i -1)"),
                            "(rule ((N i) (= 1 (% i 100))) ((Link (- i 1) i)) :ruleset seed)\n(run seed 1)\n"
                            "(rule ((Link a b) (Link b c) (Link c a)) ((Triangle a b c)))\n(run 1)\n"),
               "(print-size Triangle)", 3 * ((count + 98) / 100), folder);
}

void WriteCommonFactor(uint32_t count, Random& /*random*/, const Folder& folder) {
  WriteProgram(absl::StrCat("(datatype X (V i64) (H) (One) (Mul X X) (Add X X))\n(relation Hit (X))\n",
                            ForNumbersBelow(count,
                                            "(union (Mul (V i) (One)) (H)) (union (Mul (H) (V i)) (V i)) "
                                            "(Add (H) (V i)) (Add (V i) (H))"),
                            "(Add (V 0) (V 0))\n(rule ((= e (Add (Mul a b) (Mul a c)))) ((Hit e)))\n(run 1)\n"),
               "(print-size Hit)", 1, folder);
}

void WriteNoMatch(uint32_t factors, Random& /*random*/, const Folder& folder) {
  std::string product = "(Var 0)";
  uint64_t power_of_three = 3;
  for (uint32_t i = 1; i < factors; ++i, power_of_three *= 3)
    product = absl::Substitute("(Mul $0 (Var $1))", product, i);
  // A row has each factor on its left, on its right or not at all, and neither side is empty.
  const uint64_t rows = power_of_three - (uint64_t{2} << factors) + 1;
  WriteProgram(absl::Substitute(R"((datatype E (Var i64) (Mul E E))
(ruleset ac)
(rewrite (Mul a b) (Mul b a) :ruleset ac)
(birewrite (Mul a (Mul b c)) (Mul (Mul a b) c) :ruleset ac)
$0
(run-schedule (saturate ac))
(relation Hit (E))
(rule ((= r (Mul (Mul (Mul (Mul a b) c) d) (Mul (Mul e f) a)))) ((Hit r)))
(run 1)
)",
                                product),
               "(print-size Hit) (print-size Mul)", absl::StrCat("0\n", rows), folder);
}

void WriteChainClosure(uint32_t edges, Random& /*random*/, const Folder& folder) {
  WriteProgram(absl::StrCat("(relation Arc (i64 i64))\n(relation Way (i64 i64))\n",
                            ForNumbersBelow(edges, "(Arc i (+ i 1)) (Way i (+ i 1))"),
                            ToSaturation("(rule ((Way a b) (Arc b c)) ((Way a c)))")),
               "(print-size Way)", uint64_t{edges} * (edges + 1) / 2, folder);
}

void WriteShortestPaths(uint32_t side, Random& /*random*/, const Folder& folder) {
  const uint32_t count = side * side;
  // Every edge leads to a higher number, so one pass in order settles all.
  std::vector<uint64_t> distances(count + side, UINT64_MAX);
  distances[0] = 0;
  for (uint64_t i = 0; i < count; ++i) {
    distances[i + 1] = std::min(distances[i + 1], distances[i] + 1 + i * 7919 % 97);
    distances[i + side] = std::min(distances[i + side], distances[i] + 1 + i * 104729 % 89);
  }
  const std::string edges =
      absl::Substitute("(E i (+ i 1) (+ 1 (% (* i 7919) 97))) (E i (+ i $0) (+ 1 (% (* i 104729) 89)))", side);
  WriteProgram(absl::StrCat("(relation E (i64 i64 i64))\n(function D (i64) i64 :merge (min old new))\n",
                            ForNumbersBelow(count, edges),
                            ToSaturation("(set (D 0) 0)\n(rule ((= d (D a)) (E a b c)) ((set (D b) (+ d c))))")),
               absl::Substitute("(print-size D) (extract (D $0))", count - 1),
               absl::StrCat(distances.size(), "\n", distances[count - 1]), folder);
}

void WriteTriangles(uint32_t nodes, Random& random, const Folder& folder) {
  constexpr uint32_t kDraws = 13;
  constexpr uint32_t kReach = 64;
  constexpr uint64_t kPrime = 1'000'003;
  // Bit d of a node's word stands for an edge to the node d + 1 further on.
  std::vector<uint64_t> ahead(nodes + kReach);
  std::string edges;
  for (uint32_t draw = 0; draw < kDraws; ++draw) {
    const uint64_t factor = 1 + random.Below(kPrime - 1);
    absl::SubstituteAndAppend(&edges, "(E i (+ (+ i 1) (% (% (* i $0) $1) $2))) ", factor, kPrime, kReach);
    for (uint32_t i = 0; i < nodes; ++i) ahead[i] |= uint64_t{1} << (i * factor % kPrime % kReach);
  }
  uint64_t triangles = 0;
  for (uint32_t i = 0; i < nodes; ++i) {
    for (uint32_t step = 1; step < kReach; ++step) {
      if (ahead[i] >> (step - 1) & 1) triangles += std::popcount(ahead[i] & ahead[i + step] << step);
    }
  }
  WriteProgram(
      absl::StrCat("(relation E (i64 i64))\n(relation Triangle (i64 i64 i64))\n", ForNumbersBelow(nodes, edges),
                   "(rule ((E a b) (E b c) (E a c)) ((Triangle a b c)))\n(run 1)\n"),
      "(print-size Triangle)", triangles, folder);
}

void WriteUnconnectedAtoms(uint32_t count, Random& /*random*/, const Folder& folder) {
  WriteProgram(absl::StrCat("(relation A (i64 i64))\n(relation B (i64 i64))\n(relation Out (i64))\n",
                            ForNumbersBelow(count, "(A i (/ i 2)) (B (/ i 3) i)"),
                            "(rule ((B u v) (A x y)) ((Out y)))\n(run 1)\n"),
               "(print-size Out)", (count + 1) / 2, folder);
}

void WriteDeadEnds(uint32_t count, Random& /*random*/, const Folder& folder) {
  // A and B meet at -1, and B and C at -2. Only the row (B -3 -3) has a partner on both sides.
  WriteProgram(absl::StrCat("(relation A (i64 i64))\n(relation B (i64 i64))\n(relation C (i64 i64))\n"
                            "(relation Out (i64 i64))\n",
                            ForNumbersBelow(count, "(A i -1) (B -1 i) (B i -2) (C -2 i) (A i -3) (C -4 i)"),
                            "(B -3 -3)\n(C -3 0)\n(rule ((A a b) (B b c) (C c d)) ((Out a d)))\n(run 1)\n"),
               "(print-size Out)", count, folder);
}

void WriteTrickle(uint32_t count, Random& /*random*/, const Folder& folder) {
  const uint32_t steps = count / 20;
  // Each new row of B meets two rows of A and two of C.
  const std::string rules = absl::Substitute(
      "(rule ((B i i) (< (+ i 1) $0)) ((B (+ i 1) (+ i 1))))\n(rule ((A a b) (B b c) (C c d)) ((Out a d)))", steps);
  WriteProgram(absl::StrCat("(relation A (i64 i64))\n(relation B (i64 i64))\n(relation C (i64 i64))\n"
                            "(relation Out (i64 i64))\n(B 0 0)\n",
                            ForNumbersBelow(count, "(A i (/ i 2)) (C (/ i 2) i)"), ToSaturation(rules)),
               "(print-size Out)", 4 * std::max(steps, 1u), folder);
}

}  // namespace knaster::bench
