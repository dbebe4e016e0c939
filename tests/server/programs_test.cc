#include "examples/programs.h"

#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <thread>

#include "tests/server/harness.h"

namespace knaster::test {
namespace {

using client::DispatchBuffer;
using client::ImageColumn;
using client::Inline;
using client::ProgramBuilder;
using client::Resident;
using client::Zeros;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using U32 = client::Value<uint32_t>;

// Adds `amount` to each element of `x`, `times` times.
v1::Program AddRepeatedly(uint32_t amount = 1) {
  ProgramBuilder b(32);
  const auto x = b.InOut<uint32_t>("x");
  const U32 i = b.InvocationId();
  x.Store(i, x[i] + amount);
  b.Region("more", [&] { b.For(1, b.Parameter<uint32_t>("times"), [&](const U32&) { x.Store(i, x[i] + amount); }); });
  return b.Build();
}

client::DispatchStep Add(uint32_t amount, uint32_t times = 1) {
  return {.program = AddRepeatedly(amount), .parameters = {{"times", times}}};
}

template <typename T>
v1::Program Copy() {
  ProgramBuilder b;
  const U32 i = b.InvocationId();
  b.Output<T>("to").Store(i, b.Input<T>("from")[i]);
  return b.Build();
}

class ProgramsTest : public ServiceTest {
 protected:
  void Upload(const std::string& name, const Ids& values) { Must(knaster().UploadBuffer(name, Inline(values).bytes)); }

  Ids Download(const std::string& name) {
    const Bytes bytes = Must(knaster().DownloadBuffer(name)).data;
    return client::DispatchResult{.outputs = {{"", bytes}}}.Values<uint32_t>("");
  }

  template <typename T, typename Stored = T>
  std::vector<Stored> Column(const std::string& image, const std::string& column, size_t length) {
    const std::vector<DispatchBuffer> buffers = {{"from", ImageColumn{image, column}}, {"to", Zeros<T>(length), true}};
    return Must(knaster().Dispatch({{Copy<T>()}}, buffers)).template Values<Stored>("to");
  }

  // Hits, misses and evictions.
  std::vector<uint64_t> Counts(const std::string& name) {
    for (const client::CacheInfo& cache : Must(knaster().GetInfo()).caches) {
      if (cache.name == name) return {cache.hits, cache.misses, cache.evictions};
    }
    return {};
  }

  uint64_t HitsOfCompiling(uint32_t amount) {
    return Must(knaster().CompileProgram(AddRepeatedly(amount))).statistics.cache_hits;
  }

  std::mt19937 random_;
};

TEST_F(ProgramsTest, StepsShareBuffersOfEverySource) {
  Upload("resident", {5, 6});
  const Ids large(700'001, 3);
  const Bytes odd = {1, 2, 3};
  client::DispatchStep on_resident = Add(10);
  on_resident.bindings = {{"x", "r"}};
  const auto result = Must(knaster().Dispatch({Add(1), {Copy<uint32_t>(), {{"from", "x"}}}, on_resident},
                                              {{"odd", Inline(odd), true},
                                               {"x", Inline(large), true},
                                               {"to", Zeros<uint32_t>(3), true, "made"},
                                               {"r", Resident{"resident"}}}));
  EXPECT_EQ(result.outputs.at("odd"), odd);
  EXPECT_EQ(result.Values<uint32_t>("x"), Ids(large.size(), 4));
  EXPECT_THAT(result.Values<uint32_t>("to"), ElementsAre(4, 4, 4));
  EXPECT_THAT(Download("made"), ElementsAre(4, 4, 4));
  EXPECT_THAT(Download("resident"), ElementsAre(15, 16));
  EXPECT_EQ(result.kept.at("r").version, 2);
  EXPECT_TRUE(result.converged);
}

TEST_F(ProgramsTest, ColumnsOfImagesAreThoseOfADownload) {
  client::EGraph egraph = TwoChains(3);
  egraph.roots = {7};
  Must(knaster().UploadEGraph("e", egraph));
  Must(knaster().Canonicalize("e", {.merges = {{Ids{0}}, {Ids{1}}}}));
  const client::Rows rows = Must(knaster().DownloadEGraph("e", {.with_signatures = true})).egraph.rows;
  const size_t n = rows.op.size();
  EXPECT_EQ(Column<uint32_t>("e", "eclass", n), rows.eclass);
  EXPECT_EQ(Column<uint32_t>("e", "signature", n), rows.signature);
  EXPECT_EQ(Column<uint32_t>("e", "children", rows.children.size()), rows.children);
  EXPECT_THAT(Column<uint64_t>("e", "children_offset", n), ElementsAre(0, 0, 0, 1, 2));
  EXPECT_EQ((Column<bool, uint8_t>("e", "subsumed", n)), Bytes(n));
  EXPECT_THAT(Column<uint32_t>("e", "roots", 1), ElementsAre(6));
  Must(knaster().UploadGraph("g", Chain(2)));
  EXPECT_THAT(Column<uint64_t>("g", "offsets", 4), ElementsAre(0, 1, 2, 2));
  EXPECT_THAT(Column<uint32_t>("g", "kinds", 3), ElementsAre(1, 1, 0));
}

TEST_F(ProgramsTest, AFailureRestoresBuffersUnlessItWasInPlace) {
  Upload("x", {1, 2});
  Must(knaster().ForkImage("x", "fork"));
  const std::vector<DispatchBuffer> buffers = {{"x", Resident{"x"}}, {"other", Zeros<uint32_t>(1), false, "other"}};
  EXPECT_THAT(knaster().Dispatch({Add(1), Add(1, 1000)}, buffers, {.loop_budget = 100}),
              FailsWith(Code::kResourceExhausted, "(OP_LOOP, in region \"more\")"));
  EXPECT_THAT(knaster().Dispatch({{AddRepeatedly()}}, buffers, {.in_place = true}),
              FailsWith(Code::kInvalidArgument, "no value"));
  EXPECT_THAT(Download("x"), ElementsAre(1, 2));
  EXPECT_EQ(Must(knaster().GetImage("x")).version, 1);

  Must(knaster().Dispatch({Add(1)}, {buffers[0]}, {.in_place = true}));
  EXPECT_THAT(Download("x"), ElementsAre(2, 3));
  EXPECT_THAT(knaster().Dispatch({Add(1, 1000)}, buffers, {.in_place = true, .loop_budget = 100}),
              FailsWith(Code::kResourceExhausted, "budget"));
  EXPECT_THAT(knaster().DownloadBuffer("x"), FailsWith(Code::kFailedPrecondition, "invalid"));
  EXPECT_THAT(knaster().Dispatch({Add(1)}, buffers), FailsWith(Code::kFailedPrecondition, "invalid"));
  EXPECT_THAT(Download("fork"), ElementsAre(1, 2));
  EXPECT_THAT(ImageNames(), ElementsAre("fork", "x"));
  Upload("x", {9});
  EXPECT_THAT(Download("x"), ElementsAre(9));
}

TEST_F(ProgramsTest, InPlaceNeedsNoRoomForACopy) {
  Start({.flags = {"--memory-limit", "1MiB"}});
  Upload("x", Ids(150'000, 1));
  EXPECT_THAT(knaster().Dispatch({Add(1)}, {{"x", Resident{"x"}}}), FailsWith(Code::kResourceExhausted, "memory"));
  Must(knaster().Dispatch({Add(1)}, {{"x", Resident{"x"}}}, {.in_place = true}));
  EXPECT_EQ(Download("x"), Ids(150'000, 2));
}

TEST_F(ProgramsTest, ADeadlineEndsEndlessWorkAndChangesNothing) {
  Upload("x", {1});
  const client::DispatchOptions endless = {.max_passes = UINT64_MAX, .call = {.timeout = absl::Milliseconds(700)}};
  EXPECT_THAT(knaster().Dispatch({Add(1)}, {{"x", Resident{"x"}}}, endless), FailsWith(Code::kDeadlineExceeded, ""));
  EXPECT_TRUE(Eventually([&] { return Must(knaster().GetInfo()).running_jobs == 0; }));
  EXPECT_THAT(Download("x"), ElementsAre(1));
}

TEST_F(ProgramsTest, ADeadlineEndsACompileThatWouldTakeMinutes) {
  Start({.flags = {"--max-compiles", "1"}});
  ProgramBuilder b;
  const auto x = b.InOut<uint32_t>("x");
  auto link = b.Var(b.InvocationId());
  for (int i = 0; i < 6000; ++i) b.For(0, link, [&](const U32&) { link = x[link]; });
  x.Store(0, link);
  EXPECT_THAT(knaster().CompileProgram(b.Build(), {.with_ptx = true, .call = {.timeout = absl::Seconds(1)}}),
              FailsWith(Code::kDeadlineExceeded, ""));
  Must(knaster().CompileProgram(AddRepeatedly(), {.with_ptx = true, .call = {.timeout = absl::Minutes(1)}}));
}

TEST_F(ProgramsTest, VersionsAndRequestIdsGuardAChange) {
  Upload("x", {1});
  const std::vector<DispatchBuffer> at_one = {
      {.name = "x", .source = Resident{"x"}, .download = true, .expected_version = 1}};
  Must(knaster().Dispatch({Add(1)}, at_one, {.request_id = "once"}));
  const auto again = Must(knaster().Dispatch({Add(1)}, at_one, {.request_id = "once"}));
  EXPECT_TRUE(again.statistics.replayed);
  EXPECT_THAT(knaster().Dispatch({Add(1)}, at_one), FailsWith(Code::kAborted, "version 2"));
  Must(knaster().Dispatch({Add(1)}, {{"x", Resident{"x"}, false, "copy"}}, {.in_place = true}));
  EXPECT_THAT(Download("x"), ElementsAre(2));
  EXPECT_THAT(Download("copy"), ElementsAre(3));
}

TEST_F(ProgramsTest, ADeleteFreesABufferThatADispatchDownloaded) {
  Upload("x", Ids(1000));
  Must(knaster().Dispatch({Add(1)}, {{.name = "x", .source = Resident{"x"}, .download = true}}, {.request_id = "1"}));
  Must(knaster().DeleteImage("x"));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));
}

TEST_F(ProgramsTest, BadRequestsNameTheirCause) {
  Must(knaster().UploadGraph("g", Chain(2)));
  const auto refuses = [&](const client::DispatchStep& step, const std::vector<DispatchBuffer>& buffers,
                           const char* cause, Code code = Code::kInvalidArgument,
                           const client::DispatchOptions& options = {}) {
    EXPECT_THAT(knaster().Dispatch({step}, buffers, options), FailsWith(code, cause));
  };
  const DispatchBuffer x = {"x", Zeros<uint32_t>(1)};
  const DispatchBuffer to = {"to", Zeros<uint32_t>(1)};
  refuses(Add(1), {}, "\"x\" is not bound");
  refuses(Add(1), {x, x}, "given twice");
  refuses(Add(1), {{"x", Zeros<uint8_t>(5)}}, "not a whole number of u32");
  refuses(Add(1), {{"x", Zeros<uint8_t>(UINT64_MAX)}}, "memory", Code::kResourceExhausted);
  refuses(Add(1), {{"x", Resident{"nothing"}}}, "no image", Code::kNotFound);
  refuses(Add(1), {{"x", Resident{"g"}}}, "a graph, not a buffer", Code::kFailedPrecondition);
  refuses(Add(1), {{"x", ImageColumn{"g", "targets"}}}, "read-only");
  refuses(Add(1), {{"x", Zeros<uint32_t>(1), false, "k"}, {"y", Zeros<uint32_t>(1), false, "k"}}, "second to change");
  refuses(Add(1), {x}, "no buffer \"flag\"", Code::kInvalidArgument, {.until_zero = "flag"});
  refuses(Add(1), {x}, "loop_budget", Code::kInvalidArgument, {.loop_budget = UINT32_MAX});
  refuses({Copy<uint32_t>()}, {{"from", ImageColumn{"g", "offsets"}}, to}, "column of u64");
  refuses({Copy<uint32_t>()}, {{"from", ImageColumn{"g", "rows"}}, to}, "it has offsets", Code::kNotFound);
  refuses({Copy<uint32_t>(), {{"from", "to"}}}, {to}, "bound twice");
  refuses({Copy<uint32_t>(), {{"form", "to"}}}, {to}, "\"form\"");
  refuses({AddRepeatedly(), {}, {{"times", 1.0F}}}, {x}, "its value is f32");
  refuses({AddRepeatedly(), {}, {{"times", 1U}}, std::array{1U << 20, 1U << 20, 1U << 24}}, {x}, "grid");
  refuses({"g"}, {x}, "not a program", Code::kFailedPrecondition);
  refuses({ProgramBuilder(0).Build()}, {}, "steps[0].program: workgroup_size");
  EXPECT_THAT(ImageNames(), ElementsAre("g"));
}

TEST_F(ProgramsTest, NoNameReachesTheSourceOrThePtx) {
  const std::string name = "\"); asm(\"trap;\"); /* marker";
  ProgramBuilder b;
  b.Region(name, [&] { b.Output<float>(name).Store(0, b.Parameter<float>(name)); });
  const auto compiled =
      Must(knaster().CompileProgram(b.Build(), {.keep = {"p"}, .with_cuda_source = true, .with_ptx = true}));
  EXPECT_THAT(compiled.cuda_source, HasSubstr("__global__"));
  EXPECT_THAT(compiled.ptx, HasSubstr("st.global"));
  EXPECT_THAT(compiled.cuda_source + compiled.ptx, Not(HasSubstr("marker")));
  EXPECT_EQ(Must(knaster().DownloadProgram("p")).program->SerializeAsString(), b.Build().SerializeAsString());
  const auto result = Must(knaster().Dispatch({{"p", {}, {{name, 2.5F}}}}, {{name, Zeros<float>(1), true}}));
  EXPECT_THAT(result.Values<float>(name), ElementsAre(2.5));
  EXPECT_EQ(result.statistics.cache_hits, 1);
}

TEST_F(ProgramsTest, TheCacheIsBoundedAndIgnoresSizesAndValues) {
  Start({.flags = {"--max-programs", "2"}});
  EXPECT_EQ(Must(knaster().Dispatch({Add(1, 1)}, {{"x", Zeros<uint32_t>(1)}})).statistics.cache_hits, 0);
  EXPECT_EQ(HitsOfCompiling(2), 0);
  EXPECT_EQ(Must(knaster().Dispatch({Add(1, 5)}, {{"x", Zeros<uint32_t>(99)}})).statistics.cache_hits, 1);
  EXPECT_THAT((std::array{HitsOfCompiling(3), HitsOfCompiling(1), HitsOfCompiling(2)}), ElementsAre(0, 1, 0));
  EXPECT_THAT(Counts("programs"), ElementsAre(2, 4, 2));
  EXPECT_EQ(Must(Must(knaster().InWorkspace("other")).CompileProgram(AddRepeatedly(2))).statistics.cache_hits, 0);
}

TEST_F(ProgramsTest, SimultaneousDispatchesCompileOnceAndLoseNoUpdate) {
  Upload("a", {0});
  Upload("b", {0});
  std::vector<std::jthread> clients;
  clients.reserve(8);
  for (int i = 0; i < 8; ++i) {
    clients.emplace_back([this, i] {
      client::DispatchStep second = Add(1);
      second.bindings = {{"x", "y"}};
      Must(knaster().Dispatch({Add(1), second},
                              {{"x", Resident{i % 2 ? "a" : "b"}}, {"y", Resident{i % 2 ? "b" : "a"}}},
                              {.in_place = i < 4}));
    });
  }
  clients.clear();
  EXPECT_THAT(Download("a"), ElementsAre(8));
  EXPECT_THAT(Download("b"), ElementsAre(8));
  EXPECT_THAT(Counts("programs"), ElementsAre(15, 1, 0));
}

TEST_F(ProgramsTest, TheDiskCacheOutlastsTheDaemonAndSurvivesDamage) {
  const std::string folder = ::testing::TempDir() + "/data";
  const auto hits_after_restart = [&] {
    TearDown();
    Start({.flags = {"--data-dir", folder, "--max-programs", "1"}});
    const auto result = Must(knaster().Dispatch({Add(2, 3)}, {{"x", Zeros<uint32_t>(1), true}}));
    EXPECT_THAT(result.Values<uint32_t>("x"), ElementsAre(6));
    return result.statistics.cache_hits;
  };
  const auto files = [&] { return std::filesystem::directory_iterator(folder + "/program-cache"); };
  EXPECT_EQ(hits_after_restart(), 0);
  EXPECT_EQ(hits_after_restart(), 1);
  std::fstream(files()->path()).seekp(80) << "damage";
  EXPECT_EQ(hits_after_restart(), 0);
  EXPECT_EQ(hits_after_restart(), 1);
  for (uint32_t amount = 10; amount < 27; ++amount) HitsOfCompiling(amount);
  EXPECT_THAT(Counts("programs on disk"), ElementsAre(1, 17, 2));
  EXPECT_EQ(std::distance(files(), {}), 16);
  std::filesystem::remove_all(folder + "/program-cache");
  EXPECT_EQ(HitsOfCompiling(30), 0);
  EXPECT_EQ(HitsOfCompiling(30), 1);
}

TEST_F(ProgramsTest, TheRegionExamplesMatchTheBuiltInOperations) {
  client::Regions regions;
  constexpr size_t kRows = 600;
  for (size_t row = 0; row < kRows; ++row) {
    regions.pattern.push_back(random_() % 4);
    regions.start.push_back(random_() % 300);
    regions.end.push_back(regions.start.back() + random_() % (row % 50 == 0 ? 40 : 3));
  }
  Must(knaster().UploadRegions("r", regions));
  std::vector<DispatchBuffer> buffers = {{"survivor", Zeros<bool>(kRows), true}};
  for (const char* column : {"pattern", "start", "end"}) buffers.push_back({column, ImageColumn{"r", column}});
  for (const char* name : {"sorted_pattern", "sorted_start", "sorted_end", "permutation", "merged_end"}) {
    buffers.push_back({name, Zeros<uint32_t>(kRows), true, name});
  }
  const auto result = Must(knaster().Dispatch({{examples::RankSort()}, {examples::SurvivorFlags()}}, buffers));

  const auto sorted = Must(knaster().SortRegions(Resident{"r"}, {.with_permutation = true}));
  EXPECT_EQ(result.Values<uint32_t>("permutation"), sorted.permutation);
  EXPECT_EQ(result.Values<uint32_t>("sorted_end"), sorted.regions.end);
  const auto clusters =
      Must(knaster().ClusterRegions(client::RegionBuffers{"sorted_pattern", "sorted_start", "sorted_end"}));
  EXPECT_EQ(result.outputs.at("survivor"), clusters.survivor);
  EXPECT_EQ(result.Values<uint32_t>("merged_end"), clusters.merged_end);
  EXPECT_EQ(Must(knaster().MergeRegions(regions)).row_count, clusters.cluster_count);
}

TEST_F(ProgramsTest, TheTraversalExampleMatchesStepAndReach) {
  constexpr uint32_t kNodes = 500;
  constexpr uint32_t kMask = 5;
  client::Graph graph{.node_count = kNodes};
  for (uint32_t edge = 0; edge < 3 * kNodes; ++edge) {
    graph.sources.push_back(random_() % kNodes);
    graph.targets.push_back(random_() % kNodes);
    graph.kinds.push_back(random_() % 8);
  }
  Must(knaster().UploadGraph("g", graph));
  std::swap(graph.sources, graph.targets);
  Must(knaster().UploadGraph("reverse", graph));
  Ids sources(16);
  sources[3] = 0x80010001;
  const std::vector<DispatchBuffer> buffers = {{"offsets", ImageColumn{"g", "offsets"}},
                                               {"targets", ImageColumn{"g", "targets"}},
                                               {"kinds", ImageColumn{"g", "kinds"}},
                                               {"reverse_offsets", ImageColumn{"reverse", "offsets"}},
                                               {"sources", ImageColumn{"reverse", "targets"}},
                                               {"reverse_kinds", ImageColumn{"reverse", "kinds"}},
                                               {"frontier", Inline(sources)},
                                               {"visited", Inline(sources), true},
                                               {"next", Zeros<uint32_t>(16), true},
                                               {"count", Zeros<uint32_t>(1)},
                                               {"grew", Zeros<bool>(1)}};
  const client::EdgeFilter filter{kMask};
  constexpr auto kBitset = client::NodeSetFormat::kBitset;
  const auto stepped = Must(knaster().Step("g", {.bitset = sources}, {.filter = filter, .format = kBitset}));
  const auto reach = [&](std::optional<uint32_t> depth) {
    return Must(knaster().Reach("g", {.bitset = sources}, {.filter = filter, .max_depth = depth, .format = kBitset}));
  };
  for (const uint32_t cutover : {0U, 20U, kNodes + 1}) {
    std::vector<client::DispatchStep> steps = examples::TraversalStep(kNodes, kMask, cutover);
    EXPECT_EQ(Must(knaster().Dispatch(steps, buffers)).Values<uint32_t>("next"), stepped.nodes.bitset);
    steps.push_back({examples::Advance()});
    const auto whole = Must(knaster().Dispatch(steps, buffers, {.until_zero = "grew"}));
    EXPECT_EQ(whole.Values<uint32_t>("visited"), reach(std::nullopt).nodes.bitset);
    EXPECT_EQ(whole.passes, reach(std::nullopt).max_depth + 1);
    const auto cut = Must(knaster().Dispatch(steps, buffers, {.until_zero = "grew", .max_passes = 4}));
    EXPECT_EQ(cut.Values<uint32_t>("visited"), reach(4).nodes.bitset);
    EXPECT_FALSE(cut.converged);
  }
}

// The passes that were queued in vain must not even clear a write-only buffer.
TEST_F(ProgramsTest, AThousandPassesWaitForTheHostSeldom) {
  ProgramBuilder b(1);
  const auto left = b.InOut<uint32_t>("left");
  b.Output<uint32_t>("last").Store(0, left[0]);
  left.Store(0, left[0] - 1);
  const Ids start = {1000};
  const auto result = Must(knaster().Dispatch(
      {{b.Build()}}, {{"left", Inline(start)}, {"last", Zeros<uint32_t>(1), true}}, {.until_zero = "left"}));
  EXPECT_EQ(result.passes, 1000);
  EXPECT_THAT(result.Values<uint32_t>("last"), ElementsAre(1));
  EXPECT_LT(result.statistics.host_waits, 20);
}

TEST_F(ProgramsTest, ABuildersValueKeepsWhatItWasGiven) {
  ProgramBuilder b(1);
  const auto x = b.InOut<int32_t>("x");
  auto variable = b.Var<int32_t>(1);
  const client::Value<int32_t> before = variable;
  const auto loaded = x[0];
  variable = Select(loaded > 0, -loaded, 0);
  x.Store(0, before);
  x.Store(1, variable * loaded);
  const std::vector<int32_t> values = {7, 0};
  const client::DispatchStep once = {.program = b.Build(), .grid = std::array{1U, 1U, 1U}};
  EXPECT_THAT(Must(knaster().Dispatch({once}, {{"x", Inline(values), true}})).Values<int32_t>("x"),
              ElementsAre(1, -49));
}

using RegionServiceTest = ServiceTest;

TEST_F(RegionServiceTest, AKeptResultIsAnImageLikeAnyOther) {
  client::Regions chain{.pattern_names = {"b", "a"}};
  for (uint32_t i = 40; i-- > 0;) chain.pattern.push_back(i / 20), chain.start.push_back(i), chain.end.push_back(i + 1);
  Must(knaster().UploadRegions("r", chain));
  EXPECT_EQ(Must(knaster().DownloadRegions("r")).regions, chain);
  const auto merged = Must(knaster().MergeRegions(Resident{"r"}, {.keep = {"r"}, .omit_regions = true}));
  EXPECT_EQ(merged.row_count, 2);
  EXPECT_EQ(merged.regions, client::Regions());
  EXPECT_EQ(Must(knaster().SortRegions(Resident{"r"})).regions,
            (client::Regions{{0, 1}, {0, 20}, {20, 40}, {"b", "a"}}));
  EXPECT_EQ(Must(knaster().MergeRegions(client::Regions())).row_count, 0);
}

TEST_F(RegionServiceTest, BadColumnsMakeNoImage) {
  EXPECT_THAT(knaster().UploadRegions("r", client::Regions{{0, 0}, {1}, {2}}),
              FailsWith(Code::kInvalidArgument, "2 patterns, 1 starts"));
  EXPECT_THAT(knaster().MergeRegions(client::Regions{{0, 0}, {1, 3}, {2, 2}}, {.keep = {"r"}}),
              FailsWith(Code::kInvalidArgument, "row 1"));
  EXPECT_THAT(knaster().ClusterRegions(client::Regions{{1, 0}, {1, 1}, {2, 2}}),
              FailsWith(Code::kInvalidArgument, "sorted"));
  EXPECT_THAT(knaster().SortRegions(Resident{""}), FailsWith(Code::kInvalidArgument, "exactly one"));
  EXPECT_THAT(ImageNames(), ElementsAre());
}

}  // namespace
}  // namespace knaster::test
