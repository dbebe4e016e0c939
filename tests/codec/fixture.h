// Seeded images of every kind, and the ways to store and compare them.
#pragma once

#include "server/codec/codec.h"
#include "server/egglog/run/history.h"
#include "tests/codec/memory_sections.h"
#include "tests/kernels/egraph_harness.h"

namespace knaster::testing {

using server::EGraphImage;
using server::GraphImage;
using server::Image;

class CodecTest : public EGraphHarness {
 protected:
  // With a memory limit, since a mutation may ask for any amount.
  void SetUp() override;
  void TearDown() override;

  // Expects that no budget is charged.
  MemorySections Store(const Image& image, const egglog::Changes* changes = nullptr,
                       const MemorySections* previous = nullptr);
  absl::StatusOr<Image> Load(const Image& like, const MemorySections& sections, AnyDevice* device = nullptr);

  template <typename Kind>
  Kind Reload(const Kind& image) {
    return std::get<Kind>(Unwrap(Load(image, Store(image))));
  }

  // Compares the sections, but not timings or how far the paths of a union-find are shortened.
  void ExpectSameSections(const Image& actual, const Image& expected);
  static void ExpectSameNames(const server::NameTable& actual, const server::NameTable& expected);

  // Of any length up to `longest`, and different for each `number`.
  std::string RandomName(uint32_t number, uint32_t longest = 40);
  // Names what the batch adds, before it is added.
  void AddNames(EGraphImage& image, const Batch& batch);
  egraph::Additions PackNamed(const Batch& batch) {
    egraph::Additions additions = Pack(batch);
    additions.has_row_names = true;
    return additions;
  }
  EGraphImage EGraphOf(const Batch& batch);
  // What the program prints, and then its error, if any.
  std::string RunEgglog(EGraphImage& image, const std::string& program, uint64_t iterations = 100);
  // The same within a request that the caller ends.
  std::string RunEgglog(EGraphImage& image, egglog::History& history, const std::string& program,
                        uint64_t iterations = 100);

  EGraphImage SampleEgglog();
  GraphImage SampleGraph(uint32_t nodes, uint32_t edges, bool labelled);
  server::BufferImage SampleBuffer(uint32_t size);
  server::ProgramImage SampleProgram();
  server::RegionsImage SampleRegions(uint32_t rows);
  server::DataflowImage SampleDataflow(bool named);
  std::vector<Image> SamplesOfEveryKind();

  MemoryBudget host_{uint64_t{1} << 30, "use less"};
};

}  // namespace knaster::testing
