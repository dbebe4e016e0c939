#include "tests/codec/fixture.h"

#include "absl/strings/str_cat.h"
#include "kernels/graph/graph.h"
#include "server/catalog/resident_problem.h"
#include "server/egglog/run/session.h"
#include "server/program/checked_program.h"

namespace knaster::testing {
namespace {

class OpNames final : public egglog::OpNames {
 public:
  explicit OpNames(server::NameTable& table) : table_(table) {}

  std::optional<uint32_t> OpOf(std::string_view name) const override { return table_.IdOf(name); }
  std::optional<std::string> NameOf(uint32_t op) const override { return table_.NameOf(op); }
  uint64_t Bound() const override { return table_.size(); }
  absl::Status Add(uint32_t op, std::string_view name) override {
    return op == Bound() ? table_.Add(op, name) : absl::FailedPreconditionError("an op has no name");
  }

 private:
  server::NameTable& table_;
};

}  // namespace

void CodecTest::SetUp() {
  BackendOptions options = GetParam().options;
  options.memory_limit = uint64_t{128} << 20;
  backend_ = Unwrap(NewWantedBackend(options));
  ASSERT_EQ(backend_->traits().kind, WantedBackend());
  device_ = backend_->NewDevice(nullptr);
}

void CodecTest::TearDown() {
  EXPECT_EQ(host_.used(), 0) << "host memory leaked";
  EGraphHarness::TearDown();
}

MemorySections CodecTest::Store(const Image& image, const egglog::Changes* changes, const MemorySections* previous) {
  const Reservation rest_of_host = LeaveOnly(host_, 0);
  const Reservation rest_of_device = LeaveOnly(backend_->budget(), 0);
  MemorySections sections;
  sections.previous = previous;
  EXPECT_OK(server::Encode(*device_, image, changes, sections));
  return sections;
}

absl::StatusOr<Image> CodecTest::Load(const Image& like, const MemorySections& sections, AnyDevice* device) {
  return server::Decode(device != nullptr ? *device : *device_, host_, server::Describe(like).kind_case(), sections);
}

void CodecTest::ExpectSameSections(const Image& actual, const Image& expected) {
  const MemorySections own = Store(actual);
  const MemorySections other = Store(expected);
  EXPECT_EQ(own.pages.size(), other.pages.size());
  for (const auto& [name, pages] : other.pages) {
    if (name.ends_with("egraph.forest") || name.ends_with("journal") || name.ends_with("lengths") ||
        name.ends_with("_sums"))
      continue;
    EXPECT_TRUE(own.BytesOf(name) == other.BytesOf(name)) << name;
  }
}

void CodecTest::ExpectSameNames(const server::NameTable& actual, const server::NameTable& expected) {
  ASSERT_EQ(actual.Ids(), expected.Ids());
  EXPECT_EQ(actual.size_bytes(), expected.size_bytes());
  for (const uint32_t id : expected.Ids()) ASSERT_EQ(actual.NameOf(id), expected.NameOf(id));
}

std::string CodecTest::RandomName(uint32_t number, uint32_t longest) {
  return absl::StrCat("é", std::string(Below(longest), static_cast<char>(Below(128))), "#", number);
}

void CodecTest::AddNames(EGraphImage& image, const Batch& batch) {
  const uint32_t first_row = image.arrays != nullptr ? image.arrays->extent.rows : 0;
  for (uint32_t i = 0; i < batch.rows.size(); ++i) {
    if (Below(4) != 0) CHECK_OK(image.row_names->Add(first_row + i, RandomName(i, Below(200) == 0 ? 20000 : 40)));
  }
  for (const uint32_t id : batch.classes) {
    if (image.class_names->NameOf(id).has_value()) continue;
    CHECK_OK(image.class_names->Add(id, RandomName(id)));
    if (Below(2) == 0) CHECK_OK(image.class_data->Add(id, RandomName(0)));
  }
  const uint32_t op = image.op_names->size();
  CHECK_OK(image.op_names->Add(op, RandomName(op)));
}

EGraphImage CodecTest::EGraphOf(const Batch& batch) {
  EGraphImage image = server::NewEGraphImage(host_);
  AddNames(image, batch);
  image.arrays = std::make_shared<egraph::EGraph>(Unwrap(Create(PackNamed(batch))));
  return image;
}

std::string CodecTest::RunEgglog(EGraphImage& image, const std::string& program, uint64_t iterations) {
  if (image.egglog == nullptr) image.egglog = std::make_shared<egglog::State>(host_);
  egglog::History history(*image.arrays, *image.egglog);
  std::string printed = RunEgglog(image, history, program, iterations);
  EXPECT_OK(history.Consolidate(*device_));
  history.Keep(*device_);
  return printed;
}

std::string CodecTest::RunEgglog(EGraphImage& image, egglog::History& history, const std::string& program,
                                 uint64_t iterations) {
  OpNames names(*image.op_names);
  std::string printed;
  const egglog::Options options = {.iterations = iterations, .on_output = [&](const egglog::Output& output) {
                                     printed += output.text;
                                     return absl::OkStatus();
                                   }};
  const std::unique_ptr<AnyDevice> device = backend_->NewDevice(nullptr);
  auto session = egglog::Session::Open(*device, history, names, nullptr);
  if (!session.ok()) return session.status().ToString();
  const absl::StatusOr<egglog::Outcome> outcome = (*session)->Run({.sources = {{{"t"}, program}}}, options);
  if (!outcome.ok()) return outcome.status().ToString();
  return printed + (outcome->error.has_value() ? outcome->error->ToStatus().ToString() : "");
}

EGraphImage CodecTest::SampleEgglog() {
  EGraphImage image = EGraphOf({});
  EXPECT_EQ(RunEgglog(image, R"(
      (datatype M (Num i64) (Var String) (Real f64) (Add M M) (If M M M))
      (function least (M) i64 :merge (min old new))
      (rewrite (Add a b) (Add b a))
      (rewrite (Add a (Add b c)) (Add (Add a b) c))
      (rewrite (Add (Num a) (Num b)) (Num (+ a b)))
      (rule ((= e (Num n))) ((set (least e) n)))
      (let $sum (Add (Num 1) (Add (Var "x") (Add (Num -2) (Add (Real 0.5) (Num 3))))))
      (If $sum (Var "y") (Num 9))
      (run 1)
      (push)
      (subsume (Var "y"))
      (delete (least (Num 9)))
      (run 1))"),
            "");
  return image;
}

GraphImage CodecTest::SampleGraph(uint32_t nodes, uint32_t edges, bool labelled) {
  constexpr uint32_t kSites = 3;
  Ids sources, targets, kinds;
  std::vector<int32_t> sites;
  for (uint32_t i = 0; i < edges; ++i) {
    // Node 0 is a hub.
    sources.push_back(Below(5) == 0 ? 0 : Below(nodes));
    targets.push_back(Below(nodes));
    if (!labelled) continue;
    kinds.push_back(Below(8));
    sites.push_back(static_cast<int32_t>(Below(2 * kSites + 1) - kSites));
  }
  GraphImage image = server::NewGraphImage(host_);
  image.first_node_number = Below(3);
  for (uint32_t id = 0; labelled && id < nodes; ++id) CHECK_OK(image.node_names->Add(id, RandomName(id)));
  for (uint32_t id = 0; labelled && id < kSites; ++id) {
    CHECK_OK(image.kind_names->Add(id, RandomName(id)));
    CHECK_OK(image.site_names->Add(id, RandomName(id)));
  }
  graph::GraphColumns columns{nodes, {}, Up(sources), Up(targets), Up(kinds), Up(sites)};
  image.arrays = Unwrap(On(*device_, [&](auto& device) { return graph::Create(device, std::move(columns)); }));
  return image;
}

server::BufferImage CodecTest::SampleBuffer(uint32_t size) {
  std::vector<uint8_t> bytes(size);
  for (uint8_t& byte : bytes) byte = Below(256);
  return {std::make_shared<const Buffer<uint8_t>>(Up(bytes))};
}

server::ProgramImage CodecTest::SampleProgram() {
  v1::Program definition;
  v1::BufferDeclaration& out = *definition.add_buffers();
  out.set_name("out");
  out.set_type(v1::SCALAR_TYPE_U32);
  out.set_access(v1::ACCESS_WRITE_ONLY);
  definition.add_nodes()->set_op(v1::OP_INVOCATION_ID);
  v1::Node& store = *definition.add_nodes();
  store.set_op(v1::OP_STORE);
  store.set_name("out");
  store.add_operands(0);
  store.add_operands(0);
  definition.add_body(1);
  auto program = std::make_shared<const server::CheckedProgram>(Unwrap(server::CheckProgram(definition)));
  return {std::move(program), std::make_shared<Reservation>(host_)};
}

server::RegionsImage CodecTest::SampleRegions(uint32_t rows) {
  Ids pattern, start, end;
  for (uint32_t i = 0; i < rows; ++i) {
    pattern.push_back(Below(5));
    start.push_back(Below(100'000));
    end.push_back(start.back() + Below(50));
  }
  server::RegionsImage image = server::NewRegionsImage(host_);
  image.table = std::make_shared<const regions::Table>(regions::Table{Up(pattern), Up(start), Up(end)});
  image.widths = Unwrap(On(*device_, [&](auto& device) { return regions::Check(device, image.table->rows(), ""); }));
  for (uint32_t id = 0; id < 4; ++id) CHECK_OK(image.pattern_names->Add(id, RandomName(id)));
  return image;
}

server::DataflowImage CodecTest::SampleDataflow(bool named) {
  const Ids node_counts = {3, 2};
  const Ids local_fact_counts = {1, 2};
  dataflow::ProblemColumns columns{.global_count = 1,
                                   .backward = !named,
                                   .node_counts = Up(node_counts),
                                   .local_fact_counts = Up(local_fact_counts),
                                   .entries = Up(Ids{0, 3}),
                                   .exits = Up(Ids{2, 4}),
                                   .edges = Up(Ids{0, 1, 0, 1, 2, 9, 3, 4, 1}),
                                   .calls = Up(Ids{1, 1, 2, 0, 9}),
                                   .flows = Up(Ids{0, 0, 2, 1, 2, 1}),
                                   .kills = Up(Ids{1, 3}),
                                   .seeds = Up(Ids{0, 0, 2, 1})};
  auto names = std::make_shared<server::ProblemNames>(host_);
  CHECK_OK(names->SetCounts(1, node_counts, local_fact_counts));
  if (named) {
    for (uint32_t id = 0; id < 2; ++id) CHECK_OK(names->procedures->Add(id, RandomName(id)));
    for (uint32_t id = 0; id < 5; ++id) CHECK_OK(names->nodes->Add(id, RandomName(id)));
    CHECK_OK(names->AddGlobal("g"));
    for (const char* local : {"x", "x", "y"}) CHECK_OK(names->AddLocalFact(local));
  }
  auto resident = std::make_shared<server::ResidentProblem>();
  resident->problem = Unwrap(On(*device_, [&](auto& own) { return dataflow::Create(own, std::move(columns), {}); }));
  resident->names = std::move(names);
  resident->unbalanced_returns = named;
  return {std::move(resident)};
}

std::vector<Image> CodecTest::SamplesOfEveryKind() {
  std::vector<Image> samples = {SampleEgglog(),  SampleGraph(9, 30, true), SampleBuffer(20),
                                SampleProgram(), SampleRegions(10),        SampleDataflow(true)};
  for (const bool sparse : {false, true}) {
    const Batch batch = RandomBatch(30, {}, 25, sparse, /*attributes=*/true);
    const EGraphImage image = EGraphOf(batch);
    CHECK_OK(Canonicalize(*image.arrays, {}, RandomPairs(4, batch.classes), 1).status());
    samples.emplace_back(image);
  }
  return samples;
}

}  // namespace knaster::testing
