// Writes one workload into a folder that exists. See shapes.h.

#include <cstdint>
#include <iostream>
#include <map>
#include <string_view>

#include "absl/strings/numbers.h"
#include "bench/workloads/shapes.h"

int main(int argc, char** argv) {
  namespace bench = knaster::bench;
  const std::map<std::string_view, void (*)(uint32_t, bench::Random&, const bench::Folder&)> shapes = {
      {"wide", bench::WriteWideDags},
      {"deep", bench::WriteDeepChains},
      {"edits", bench::WriteSmallEdits},
      {"ac-sum", bench::WriteAcSum},
      {"small-problems", bench::WriteSmallProblems},
      {"one-line", bench::WriteOneLine},
      {"one-union-an-iteration", bench::WriteOneUnionAnIteration},
      {"one-growing-class", bench::WriteOneGrowingClass},
      {"many-iterations", bench::WriteManyIterations},
      {"idle-rules", bench::WriteIdleRules},
      {"one-rising-value", bench::WriteOneRisingValue},
      {"wave-of-values", bench::WriteWaveOfValues},
      {"small-prints", bench::WriteSmallPrints},
      {"small-extractions", bench::WriteSmallExtractions},
      {"three-exist", bench::WriteThreeExist},
      {"unused-variable", bench::WriteUnusedVariable},
      {"cyclic-join", bench::WriteCyclicJoin},
      {"common-factor", bench::WriteCommonFactor},
      {"no-match", bench::WriteNoMatch},
      {"closure", bench::WriteChainClosure},
      {"shortest-paths", bench::WriteShortestPaths},
      {"triangles", bench::WriteTriangles},
      {"unconnected-atoms", bench::WriteUnconnectedAtoms},
      {"dead-ends", bench::WriteDeadEnds},
      {"trickle", bench::WriteTrickle},
      {"integer-facts", bench::WriteIntegerFacts},
      {"wide-integer-facts", bench::WriteWideIntegerFacts},
      {"few-string-facts", bench::WriteFewStringFacts},
      {"distinct-string-facts", bench::WriteDistinctStringFacts},
      {"mesh-closure", bench::WriteMeshClosure},
      {"mesh-same-generation", bench::WriteMeshSameGeneration},
      {"graph-closure", bench::WriteGraphClosure},
      {"graph-same-generation", bench::WriteGraphSameGeneration},
      {"points-to", bench::WritePointsTo},
      {"value-alias", bench::WriteValueAlias},
      {"small-calls", bench::WriteSmallCalls},
      {"ring", bench::WriteRing},
      {"ring-to-extract", bench::WriteRingToExtract},
      {"chain-to-extract", bench::WriteChainToExtract},
      {"kronecker", bench::WriteKroneckerGraph},
      {"kronecker-batch", bench::WriteKroneckerBatch},
      {"uniform", bench::WriteUniformGraph},
      {"grid", bench::WriteGridGraph},
      {"rules", bench::WriteExplodeRules},
      {"taint", bench::WriteTaintProgram},
      {"taint-few-seeds", bench::WriteTaintProgramWithFewSeeds},
      {"tabulated-answer", bench::WriteTabulatedAnswer},
      {"buffer", bench::WriteBuffer},
      {"calls", bench::WriteEmptyCalls},
      {"saxpy", bench::WriteSaxpy},
      {"hash", bench::WriteHash},
      {"row-sums", bench::WriteRowSums},
      {"spans", bench::WriteSpans},
      {"bed", bench::WriteBedFile},
      {"symbol-edges", bench::WriteSymbolEdges},
      {"short-name-edges", bench::WriteShortNameEdges},
  };
  uint32_t size = 0;
  uint64_t seed = 0;
  if (argc != 5 || !shapes.contains(argv[1]) || !absl::SimpleAtoi(argv[2], &size) || size == 0 ||
      !absl::SimpleAtoi(argv[3], &seed)) {
    std::cerr << "usage: generate SHAPE SIZE SEED FOLDER\n";
    return 2;
  }
  bench::Random random(seed);
  shapes.at(argv[1])(size, random, bench::Folder(argv[4]));
  return 0;
}
