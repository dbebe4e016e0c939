#include <cstdlib>

#include "absl/strings/numbers.h"
#include "kernels/graph/edit.h"
#include "server/catalog/resident_problem.h"
#include "server/program/checked_program.h"
#include "tests/codec/fixture.h"

namespace knaster::testing {
namespace {

class KindsTest : public CodecTest {
 protected:
  std::pair<Ids, Ids> Solve(const server::DataflowImage& image) {
    const dataflow::Problem& problem = *image.resident->problem;
    dataflow::Summaries summaries;
    return On(*device_, [&](auto& device) {
      const auto solution = Unwrap(dataflow::Solve(device, problem, summaries, problem.columns.seeds, {}, {}));
      const dataflow::Pairs pairs = Unwrap(dataflow::ListPairs(device, problem, solution, {}));
      return std::pair(Down(pairs.nodes), Down(pairs.facts));
    });
  }

  void Mutate(MemorySections& sections) {
    const std::string name = std::next(sections.pages.begin(), Below(sections.pages.size()))->first;
    std::string bytes = sections.BytesOf(name);
    const size_t at = Below(bytes.size() + 1);
    const size_t word = at / 4 * 4;
    const uint32_t value = Below(3) == 0 ? std::array{~0U, ~0U - 1, 1U << 31, 1U << 16}[Below(4)] : Below(40);
    const uint32_t way = bytes.empty() ? 0 : Below(12);
    if (way < 4) bytes.replace(word, 4, reinterpret_cast<const char*>(&value), 4);
    if (way >= 4 && way < 7) reinterpret_cast<uint8_t&>(bytes[at % bytes.size()]) ^= 1U << Below(8);
    if (way == 7 || way == 8) bytes.replace(word, 4, bytes.substr(size_t{Below(bytes.size())} / 4 * 4, 4));
    if (way == 9) bytes.erase(word, size_t{4} * (1 + Below(3)));
    if (way == 10) bytes.resize(Below(2) == 0 ? 0 : at);
    if (way == 11) bytes += bytes.substr(word);
    sections.pages[name] = {bytes};
  }

  void UseEGraph(EGraphImage& image) {
    egraph::EGraph& arrays = *image.arrays;
    const auto check = [&] { return On(*device_, [&](auto& own) { return egraph::CheckInvariants(own, arrays); }); };
    ASSERT_OK(check());
    const Ids classes = On(*device_, [&](auto& device) {
      EXPECT_OK(egraph::ExportClasses(device, arrays).status());
      return Down(Unwrap(egraph::ExportRows(device, arrays, std::nullopt, true)).columns.eclass);
    });
    if (image.egglog == nullptr) {
      EXPECT_OK(Canonicalize(arrays, RandomBatch(5, classes, 2, true, true), RandomPairs(5, classes)).status());
    } else if (!RunEgglog(image, "(run 1) (print-function Add 9) (extract $sum) (pop) (run 1)", 2).ends_with(")\n")) {
      // After an error, a session's e-graph is discarded.
      return;
    }
    EXPECT_OK(check());
    EXPECT_OK(Load(image, Store(image)).status());
  }

  void Use(Image& image) {
    ExpectSameSections(Unwrap(Load(image, Store(image))), image);
    if (auto* egraph = std::get_if<EGraphImage>(&image)) UseEGraph(*egraph);
    if (const auto* problem = std::get_if<server::DataflowImage>(&image)) Solve(*problem);
    On(*device_, [&](auto& device) {
      if (const auto* own = std::get_if<GraphImage>(&image); own != nullptr && own->arrays->node_count > 0) {
        const auto sources = Unwrap(graph::SetOfNodes(device, *own->arrays, Up(Ids{0}), ""));
        EXPECT_GT(Unwrap(graph::Reach(device, *own->arrays, sources.data(), {})).node_count, 0);
      }
      if (const auto* own = std::get_if<server::RegionsImage>(&image)) {
        EXPECT_OK(regions::Merge(device, own->table->rows(), own->widths).status());
      }
    });
  }
};

TEST_P(KindsTest, GraphsComeBack) {
  for (const auto& [nodes, edges] : {std::pair(0, 0), {5, 0}, {1, 3}, {300, 2000}, {9000, 90'000}}) {
    for (const bool labelled : {false, true}) {
      const GraphImage image = SampleGraph(nodes, edges, labelled);
      const GraphImage copy = Reload(image);
      EXPECT_EQ(Down(copy.arrays->forward.offsets), Down(image.arrays->forward.offsets));
      EXPECT_EQ(Down(copy.arrays->forward.neighbours), Down(image.arrays->forward.neighbours));
      EXPECT_EQ(Down(copy.arrays->forward.kinds), Down(image.arrays->forward.kinds));
      EXPECT_EQ(Down(copy.arrays->sites), Down(image.arrays->sites));
      EXPECT_EQ(copy.arrays->kind_bits, image.arrays->kind_bits);
      EXPECT_EQ(copy.first_node_number, image.first_node_number);
      ExpectSameNames(*copy.node_names, *image.node_names);
      ExpectSameNames(*copy.kind_names, *image.kind_names);
      ExpectSameNames(*copy.site_names, *image.site_names);
    }
  }
}

TEST_P(KindsTest, AnEdgeChangesFewPages) {
  GraphImage image = SampleGraph(20'000, 100'000, true);
  for (const uint32_t source : {0, 1, 10'000}) {
    const MemorySections before = Store(image);
    const graph::Edit edit = {.add = {Up(Ids{source}), Up(Ids{5})}};
    image.arrays = Unwrap(On(*device_, [&](auto& own) { return graph::ApplyEdit(own, *image.arrays, edit); })).graph;
    EXPECT_GT(before.added_pages, 150);
    EXPECT_LE(Store(image).PagesNotIn(before), 7);
  }
}

TEST_P(KindsTest, BuffersProgramsAndRegionsComeBack) {
  for (const uint32_t size : {0, 1, 8192, 20'001}) {
    const server::BufferImage buffer = SampleBuffer(size);
    EXPECT_EQ(Down(*Reload(buffer).bytes), Down(*buffer.bytes));
    EXPECT_FALSE(Reload(buffer).invalid);
    const server::RegionsImage image = SampleRegions(size);
    const server::RegionsImage copy = Reload(image);
    for (const auto column : {&regions::Table::pattern, &regions::Table::start, &regions::Table::end}) {
      EXPECT_EQ(Down((*copy.table).*column), Down((*image.table).*column));
    }
    EXPECT_EQ(copy.widths.total(), image.widths.total());
    ExpectSameNames(*copy.pattern_names, *image.pattern_names);
  }
  EXPECT_TRUE(Reload(server::BufferImage{SampleBuffer(0).bytes, true}).invalid);
  const server::ProgramImage program = SampleProgram();
  const server::ProgramImage copy = Reload(program);
  EXPECT_EQ(copy.program->definition.SerializeAsString(), program.program->definition.SerializeAsString());
  EXPECT_EQ(copy.program->digest, program.program->digest);
  EXPECT_EQ(copy.memory->bytes(), copy.program->size_bytes());
}

TEST_P(KindsTest, DataflowProblemsComeBack) {
  for (const bool named : {false, true}) {
    const server::DataflowImage image = SampleDataflow(named);
    const server::DataflowImage copy = Reload(image);
    EXPECT_EQ(server::Describe(copy).SerializeAsString(), server::Describe(image).SerializeAsString());
    EXPECT_FALSE(Solve(image).first.empty());
    EXPECT_EQ(Solve(copy), Solve(image));
    const server::ProblemNames& names = *copy.resident->names;
    ExpectSameNames(*names.procedures, *image.resident->names->procedures);
    ExpectSameNames(*names.nodes, *image.resident->names->nodes);
    EXPECT_EQ(names.NameOfFact(1, 1), named ? "g" : "1");
    EXPECT_EQ(names.FactNamed(1, named ? "y" : "3"), 3);
  }
}

TEST_P(KindsTest, AStopOrALackOfMemoryIsNotDamage) {
  int stops = 0;
  for (const Image& image : SamplesOfEveryKind()) {
    const MemorySections stored = Store(image);
    for (uint64_t poll = 0;; poll += 1 + poll / Scaled(100, 4)) {
      const absl::Status status = Load(image, stored, DeviceThatStopsAt(poll).get()).status();
      if (status.ok()) break;
      ASSERT_TRUE(absl::IsCancelled(status)) << status;
      ++stops;
    }
    for (MemoryBudget* budget : {&host_, &backend_->budget()}) {
      Reservation rest = LeaveOnly(*budget, 0);
      for (absl::Status status; !(status = Load(image, stored, backend_->NewDevice(nullptr).get()).status()).ok();) {
        ASSERT_TRUE(absl::IsResourceExhausted(status)) << status;
        rest.Release(16 + (budget->limit() - budget->used()) / Scaled(8, 1));
      }
    }
  }
  EXPECT_GT(stops, 0);
}

TEST_P(KindsTest, AChargeMayEncodeAnImageThatSharesTheNames) {
  GraphImage image = SampleGraph(3, 3, true);
  Reservation rest = LeaveOnly(host_, 0);
  int encoded = 0;
  host_.SetReclaimer([&] {
    MemorySections sections;
    EXPECT_OK(server::Encode(*device_, image, nullptr, sections));
    ++encoded;
    rest.Release(8);
    return true;
  });
  EXPECT_OK(image.kind_names->Add(3, "new"));
  EXPECT_GT(std::exchange(encoded, 0), 0);
  ExpectSameNames(*Unwrap(image.kind_names->Clone()), *image.kind_names);
  EXPECT_GT(encoded, 0);
}

// KNASTER_CODEC_MUTATIONS sets how many each sample gets.
TEST_P(KindsTest, MutatedSectionsAreRefusedOrUsable) {
  uint32_t mutations = Scaled(150, 15);
  if (const char* given = std::getenv("KNASTER_CODEC_MUTATIONS")) {  // NOLINT(concurrency-mt-unsafe): nothing sets it.
    ASSERT_TRUE(absl::SimpleAtoi(given, &mutations));
  }
  random_.seed(std::hash<std::string>()(GetParam().name));
  uint32_t accepted = 0;
  uint32_t refused = 0;
  for (const Image& sample : SamplesOfEveryKind()) {
    const MemorySections stored = Store(sample);
    for (uint32_t i = 0; i < mutations && !HasFailure(); ++i) {
      SCOPED_TRACE(::testing::Message() << "mutation " << i << " of kind " << sample.index());
      MemorySections mutated = stored;
      for (uint32_t count = Below(4) == 0 ? 3 : 1; count > 0; --count) Mutate(mutated);
      const std::unique_ptr<AnyDevice> device = backend_->NewDevice(nullptr);
      absl::StatusOr<Image> image = Load(sample, mutated, device.get());
      ++(image.ok() ? accepted : refused);
      if (!image.ok()) {
        EXPECT_TRUE(device->ok() ? absl::IsDataLoss(image.status()) : absl::IsResourceExhausted(image.status()))
            << image.status();
      } else if (server::Describe(*image).size_bytes() < 100'000) {
        Use(*image);
      }
    }
  }
  EXPECT_GT(accepted, mutations / 2);
  EXPECT_GT(refused, mutations);
}

KNASTER_KERNEL_SUITE(KindsTest);

}  // namespace
}  // namespace knaster::testing
