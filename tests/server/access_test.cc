// What a token may do, and that nothing crosses from one workspace to another.
#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cpp/exchange.h"
#include "client/cpp/program_builder.h"
#include "google/protobuf/text_format.h"
#include "tests/client/test_daemon.h"
#include "tests/server/harness.h"

namespace knaster::test {
namespace {

using client::Client;
using google::protobuf::Message;
using google::protobuf::MethodDescriptor;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr char kWriterOfA[] = "writer-of-a-0123456789";
constexpr char kReaderOfA[] = "reader-of-a-0123456789";
constexpr char kWriterOfB[] = "writer-of-b-0123456789";
constexpr char kReaderOfAll[] = "reader-of-all-0123456789";

struct Request {
  const char* method;
  // In protobuf's text format, about the images of `Populate`.
  const char* text;
};

constexpr Request kReads[] = {
    {"ImageService.GetImage", "name: 'e'"},
    {"ImageService.ListImages", ""},
    {"ImageService.DownloadBuffer", "name: 'b'"},
    {"ImageService.ExportImage", "name: 'e'"},
    {"ImageService.ExportImage", "name: 'g'"},
    {"EGraphService.DownloadEGraph", "name: 'e' with_signatures: true"},
    {"EGraphService.DownloadEGraph", "name: 'sums' with_signatures: true"},
    {"EGraphService.FindEquivalences", "name: 'e'"},
    {"EGraphService.CompactUnions", "pairs { left { values: [9, 12, 3] } right { values: [4, 9, 3] } }"},
    {"EGraphService.FindRepresentatives", "name: 'e' classes { values: [3, 5] }"},
    {"EGraphService.TestEquality", "name: 'e' pairs { left { values: [0, 2] } right { values: [0, 5] } }"},
    {"EGraphService.LookUpRows", "name: 'e' op { values: 1 } children { values: 5 }"},
    {"EGraphService.ListClasses", "name: 'e' classes { values: [3, 5] } with_signatures: true"},
    {"ExtractionService.Extract", "name: 'e' roots { values: [6, 7] }"},
    {"ExtractionService.Extract", "name: 'sums' options { model: COST_MODEL_DAG }"},
    {"ExtractionService.Extract", "name: 'sums' options { variants: 5 }"},
    {"SaturationService.RunEgglog", "sources { text: '(datatype T (A)) (extract (A))' }"},
    {"SaturationService.RunEgglog", "name: 'sums' dry_run: true sources { text: '(run 1) (extract (Num 7))' }"},
    {"SaturationService.Saturate", "name: 'e' dry_run: true change { request_id: 'dry' }"},
    {"SaturationService.Search", "name: 'sums' text: '(= whole (Add a (Num n)))'"},
    {"SaturationService.DownloadFacts", "name: 'sums' table: 'Add'"},
    {"GraphService.DownloadGraph", "name: 'g'"},
    {"GraphService.Step", "name: 'g' frontier { ids { values: 1 } } format: NODE_SET_FORMAT_BITSET"},
    {"GraphService.Reach", "name: 'g' sources { ids { values: 3 } } with_depths: true"},
    {"GraphService.Reach", "name: 'g' sources { ids { values: 3 } } backward: true format: NODE_SET_FORMAT_BITSET"},
    {"GraphService.Reach",
     "name: 'g' sources { ids { values: 3 } } matched_calls: true format: NODE_SET_FORMAT_BITSET"},
    {"GraphService.BatchReach", "name: 'g' sources { values: [3, 38] } format: NODE_SET_FORMAT_BITSET"},
    {"GraphService.BatchReach", "name: 'g' sources { values: [3, 38] } sinks { values: [1, 5, 40] }"},
    {"GraphService.FindPath", "name: 'g' sources { ids { values: 1 } } target { values: 9 }"},
    {"DataflowService.Explode", "rules { num_procs: 2 blocks_per_proc: 3 facts_per_proc: 5 }"},
    {"DataflowService.DownloadProblem", "name: 'p'"},
    {"DataflowService.Solve", "name: 'p' explain { nodes { values: 1 } facts { values: 1 } }"},
    {"DataflowService.Solve", "name: 'p' format: SOLUTION_FORMAT_ROWS"},
    {"RegionService.DownloadRegions", "name: 'r'"},
    {"RegionService.SortRegions", "source { image: 'r' } with_permutation: true"},
    {"RegionService.ClusterRegions", "source { image: 'r' }"},
    {"RegionService.MergeRegions", "source { image: 'r' }"},
    {"ProgramService.DownloadProgram", "name: 'copy'"},
    {"ProgramService.CompileProgram", "program { image: 'copy' }"},
    // These write only part of their output, or none of it.
    {"ProgramService.Dispatch", "$copy buffers { name: 'from' resident: 'b' } $to"},
    {"ProgramService.Dispatch", "$copy buffers { name: 'from' column { image: 'g' column: 'kinds' } } $to"},
    {"ProgramService.Dispatch", "$copy buffers { name: 'from' column { image: 'e' column: 'signature' } } $to"},
    {"ProgramService.Dispatch",
     "$copy buffers { name: 'from' zero_bytes: 8 } $to buffers { name: 'idle' zero_bytes: 777 download: true }"},
};

constexpr Request kWrites[] = {
    {"ImageService.UploadBuffer", "name: 'new' data: 'abcd'"},
    {"ImageService.ForkImage", "source: 'e' name: 'fork'"},
    {"ImageService.SetRetention", "name: 'e' change { retention { pinned: true } }"},
    {"EGraphService.UploadEGraph", "name: 'new'"},
    {"EGraphService.AddRows", "name: 'e'"},
    {"EGraphService.Canonicalize", "name: 'e'"},
    {"EGraphService.Canonicalize", "name: 'sums'"},
    {"EGraphService.ApplyRewrites", "name: 'e'"},
    {"SaturationService.RunEgglog", "name: 'sums' sources { text: '(run 1)' }"},
    {"SaturationService.Saturate", "name: 'e'"},
    {"SaturationService.UploadFacts",
     R"(name: 'sums' table: 'Num' types: VALUE_TYPE_I64 rows: 1 values: '\7\0\0\0\0\0\0\0')"},
    {"GraphService.EditGraph", "name: 'g' new_node_count: 1"},
    {"GraphService.UploadGraph", "name: 'new' graph { node_count: 1 }"},
    {"GraphService.Step", "name: 'g' frontier { ids { values: 1 } } keep { name: 'new' }"},
    {"GraphService.Reach", "name: 'g' sources { ids { values: 1 } } keep { name: 'new' }"},
    {"DataflowService.Explode", "rules { num_procs: 2 blocks_per_proc: 3 facts_per_proc: 5 } keep { name: 'new' }"},
    {"DataflowService.UploadProblem",
     R"(name: 'new' problem { node_counts: '\1\0\0\0' local_fact_counts: '\0\0\0\0' entries: '\0\0\0\0' })"},
    {"RegionService.UploadRegions", "name: 'new'"},
    {"RegionService.SortRegions", "source { image: 'r' } keep { name: 'new' }"},
    {"RegionService.MergeRegions", "source { image: 'r' } keep { name: 'new' }"},
    {"ProgramService.CompileProgram", "program { image: 'copy' } keep { name: 'new' }"},
    {"ProgramService.Dispatch", "$copy buffers { name: 'from' zero_bytes: 8 } buffers { name: 'to' resident: 'b' }"},
    {"ProgramService.Dispatch",
     "$copy buffers { name: 'from' zero_bytes: 8 } buffers { name: 'to' resident: 'b' } in_place: true"},
    {"ProgramService.Dispatch", "$copy buffers { name: 'from' zero_bytes: 8 keep: 'new' } $to"},
    {"ImageService.DeleteImage", "name: 'g'"},
};

// The reply, as text and without its statistics.
absl::StatusOr<std::string> Ask(const Client& knaster, const MethodDescriptor& method, std::string_view text) {
  const auto make = [](const google::protobuf::Descriptor* type) {
    return std::unique_ptr<Message>(google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  };
  const std::unique_ptr<Message> request = make(method.input_type());
  const std::unique_ptr<Message> reply = make(method.output_type());
  CHECK(google::protobuf::TextFormat::ParseFromString(
      absl::StrReplaceAll(text, {{"$copy", "steps { program { image: 'copy' } grid { x: 1 } }"},
                                 {"$to", "buffers { name: 'to' zero_bytes: 4000 download: true }"}}),
      request.get()));
  const std::string path = absl::StrCat("/", method.service()->full_name(), "/", method.name());
  absl::Status status = client::Exchange(knaster.connection(), path, std::move(*request), *reply);
  if (!status.ok()) return status;
  if (const auto* field = method.output_type()->FindFieldByName("statistics")) {
    reply->GetReflection()->ClearField(reply.get(), field);
  }
  std::string printed;
  CHECK(google::protobuf::TextFormat::PrintToString(*reply, &printed));
  return printed;
}

const MethodDescriptor& MethodOf(const Request& request) {
  const auto* pool = google::protobuf::DescriptorPool::generated_pool();
  const MethodDescriptor* method = pool->FindMethodByName(absl::StrCat("knaster.v1.", request.method));
  CHECK(method != nullptr) << request.method;
  return *method;
}

absl::StatusOr<std::string> Ask(const Client& knaster, const Request& request) {
  return Ask(knaster, MethodOf(request), request.text);
}

v1::Program CopyingProgram() {
  client::ProgramBuilder b(32);
  const auto i = b.InvocationId();
  b.Output<uint32_t>("to").Store(i, b.Input<uint32_t>("from")[i]);
  return b.Build();
}

constexpr char kSums[] = R"((datatype E (Num i64) (Add E E)) (let $sum (Add (Num 1) (Num 2)))
                            (rewrite (Add a b) (Add b a)) (run 2))";

void Populate(const Client& knaster) {
  Must(knaster.UploadBuffer("b", Bytes(12, 7)));
  Must(knaster.UploadEGraph("e", TwoChains(3)));
  Must(knaster.RunEgglog("sums", kSums, {.egraph = client::EGraphView()}));
  Must(knaster.UploadGraph("g", Chain(40)));
  Must(knaster.UploadProblem("p", client::DataflowProblem{.node_counts = {2},
                                                          .local_fact_counts = {2},
                                                          .entries = {0},
                                                          .edges = {0, 1, 1},
                                                          .flows = {1, 0, 1},
                                                          .seeds = {0, 0}}));
  Must(knaster.UploadRegions("r", client::Regions{{0, 0, 1}, {1, 3, 5}, {4, 8, 9}}));
  Must(knaster.CompileProgram(CopyingProgram(), {.keep = {"copy"}}));
}

std::vector<std::string> AnswersOf(const Client& knaster) {
  std::vector<std::string> answers;
  for (const Request& request : kReads) {
    const absl::StatusOr<std::string> answer = Ask(knaster, request);
    EXPECT_EQ(answer.status(), absl::OkStatus()) << request.method << " " << request.text;
    answers.push_back(answer.value_or(""));
  }
  return answers;
}

class AccessTest : public ::testing::Test {
 protected:
  void SetUp() override { Start(); }
  void TearDown() override { EXPECT_EQ(daemon_->Stop(absl::Minutes(1)), absl::OkStatus()); }

  void Start(client::LocalDaemonOptions options = {}) {
    const std::string tokens = ::testing::TempDir() + "/tokens";
    std::ofstream(tokens) << kWriterOfA << " write:a\n"
                          << kReaderOfA << " read:a\n"
                          << kWriterOfB << " write:b\n"
                          << kReaderOfAll << " read:*\n";
    options.flags.insert(options.flags.end(), {"--tokens", tokens});
    daemon_.reset();
    daemon_ = Must(client::LocalDaemon::Start(TestDaemon::OnTestBackend(std::move(options))));
    EXPECT_EQ(client::BackendName(Must(As(kReaderOfA).GetInfo()).devices.at(0).backend), TestBackend());
  }

  Client As(const std::string& token, const std::string& workspace = "a") {
    return Must(Client::Connect({.address = daemon_->address(), .workspace = workspace, .token = token}));
  }

  std::unique_ptr<client::LocalDaemon> daemon_;
};

TEST_F(AccessTest, ATokenSeesTheCallsThatItCouldReadAndCancelsItsOwnOrThoseThatItCouldWrite) {
  const Client reader = As(kReaderOfA);
  for (const char* canceller : {kReaderOfA, kWriterOfA}) {
    client::Stream stalled = reader.connection().Start("/knaster.v1.ImageService/DownloadBuffer");
    ASSERT_TRUE(Eventually([&] { return Must(As(kReaderOfAll, "b").ListCalls()).size() == 1; }));
    const client::CallInfo call = Must(reader.ListCalls()).at(0);
    EXPECT_EQ(call.token_name, "line 2");
    EXPECT_THAT(Must(As(kWriterOfB, "b").ListCalls()), IsEmpty());
    EXPECT_THAT(As(kWriterOfB, "b").CancelCall(call.id), FailsWith(Code::kNotFound, "no call in progress"));
    EXPECT_THAT(As(kReaderOfAll).CancelCall(call.id),
                FailsWith(Code::kPermissionDenied, "only the calls that it made"));
    EXPECT_EQ(As(canceller).CancelCall(call.id), absl::OkStatus());
    EXPECT_TRUE(Eventually([&] { return Must(reader.ListCalls()).empty(); }));
  }
}

TEST_F(AccessTest, EveryMethodNeedsATokenForItsWorkspace) {
  std::set<const google::protobuf::ServiceDescriptor*> services = {MethodOf({"DaemonService.GetInfo"}).service()};
  for (const Request& request : kReads) services.insert(MethodOf(request).service());
  const Client nobody = As(""), stranger = As("unknown-token-0123456789"), neighbour = As(kWriterOfB);
  for (const auto* service : services) {
    for (int i = 0; i < service->method_count(); ++i) {
      const MethodDescriptor& method = *service->method(i);
      SCOPED_TRACE(method.full_name());
      EXPECT_THAT(Ask(nobody, method, ""), FailsWith(Code::kUnauthenticated, "needs a token"));
      EXPECT_THAT(Ask(stranger, method, ""), FailsWith(Code::kUnauthenticated, "unknown"));
      EXPECT_THAT(Ask(neighbour, method, ""), FailsWith(Code::kPermissionDenied, "no access to workspace a"));
    }
  }
  EXPECT_THAT(nobody.UploadBuffer("b", Bytes(20 << 20)), FailsWith(Code::kUnauthenticated, "needs a token"));
  EXPECT_THAT(As(kWriterOfA, "").ListImages(), FailsWith(Code::kPermissionDenied, "workspace default"));
  EXPECT_THAT(As(kWriterOfA, "A").ListImages(), FailsWith(Code::kPermissionDenied, "workspace A"));
  EXPECT_EQ(nobody.CheckHealth(), absl::OkStatus());
}

TEST_F(AccessTest, AReaderMayDoAllThatChangesNoImage) {
  const Client writer = As(kWriterOfA), reader = As(kReaderOfA);
  Populate(writer);
  // A first search builds what an image lacks, which adds to its size. A dry run's indexes stay from the second on.
  AnswersOf(reader);
  AnswersOf(reader);
  const std::vector<std::string> before = AnswersOf(writer);
  for (const Request& request : kWrites) {
    EXPECT_THAT(Ask(reader, request), FailsWith(Code::kPermissionDenied, "may only read workspace a")) << request.text;
  }
  EXPECT_THAT(reader.ImportImage("new", Must(reader.ExportImage("b")).data),
              FailsWith(Code::kPermissionDenied, "may only read workspace a"));
  EXPECT_EQ(AnswersOf(reader), before);
  for (const Request& request : kWrites) {
    EXPECT_EQ(Ask(writer, request).status(), absl::OkStatus()) << request.text;
    writer.DeleteImage("new").IgnoreError();
  }
}

TEST_F(AccessTest, RequestIdsBelongToTheWritersOfOneWorkspace) {
  const client::ChangeOptions once = {.change = {.request_id = "once"}};
  Must(As(kReaderOfA).RunEgglog("", kSums, {.change = once.change}));
  EXPECT_FALSE(Must(As(kWriterOfA).UploadBuffer("x", Bytes{1}, once)).statistics.replayed);
  EXPECT_THAT(As(kReaderOfA).UploadBuffer("x", Bytes{1}, once), FailsWith(Code::kPermissionDenied, "only read"));
  EXPECT_FALSE(Must(As(kWriterOfB, "b").UploadBuffer("x", Bytes{2}, once)).statistics.replayed);
  EXPECT_TRUE(Must(As(kWriterOfA).UploadBuffer("x", Bytes{1}, once)).statistics.replayed);
  EXPECT_THAT(Must(As(kWriterOfA).DownloadBuffer("x")).data, ElementsAre(1));
  EXPECT_THAT(Must(As(kWriterOfB, "b").DownloadBuffer("x")).data, ElementsAre(2));
}

TEST_F(AccessTest, ImagesAreUnknownInOtherWorkspaces) {
  Populate(As(kWriterOfA));
  for (const char* workspace : {"b", "A", "a.", "0"}) {
    const Client other = As(kReaderOfAll, workspace);
    EXPECT_THAT(Must(other.ListImages()), IsEmpty());
    EXPECT_THAT(other.GetImage("g"), FailsWith(Code::kNotFound, "no image"));
    EXPECT_THAT(other.DownloadBuffer("../a/b"), FailsWith(Code::kNotFound, "no image"));
    EXPECT_THAT(Ask(other, {"ImageService.ListImages", "page_token: 'a'"}).value_or("failed"), IsEmpty());
  }
  EXPECT_THAT(As(kWriterOfB, "b").ForkImage("g", "mine"), FailsWith(Code::kNotFound, "no image"));
  EXPECT_THAT(As(kWriterOfB, "b").DeleteImage("g"), FailsWith(Code::kNotFound, "no image"));
  EXPECT_THAT(As(kReaderOfAll, "b/../a").ListImages(), FailsWith(Code::kInvalidArgument, "cannot name a workspace"));
}

TEST_F(AccessTest, NoCacheServesAnotherWorkspace) {
  const std::string data = ::testing::TempDir() + "/access-data";
  std::filesystem::remove_all(data);
  Start({.flags = {"--data-dir", data}});
  const auto hits = [](const Client& knaster) {
    return std::array{Must(knaster.CompileProgram(CopyingProgram())).statistics.cache_hits,
                      Must(knaster.RunEgglog("", kSums)).statistics.cache_hits,
                      Must(knaster.Explode({2, 3, 5})).statistics.cache_hits};
  };
  EXPECT_THAT(hits(As(kWriterOfA)), ElementsAre(0, 0, 0));
  EXPECT_THAT(hits(As(kReaderOfA)), ElementsAre(1, 1, 1));
  EXPECT_THAT(hits(As(kWriterOfB, "b")), ElementsAre(0, 0, 0));
  Start({.flags = {"--data-dir", data}});
  EXPECT_THAT(hits(As(kReaderOfAll, "c")), ElementsAre(0, 0, 0));
  EXPECT_THAT(hits(As(kWriterOfA)), ElementsAre(1, 0, 0));
}

TEST_F(AccessTest, OnlyAReaderOfEveryWorkspaceSeesTheUsage) {
  Populate(As(kWriterOfA));
  const client::DaemonInfo withheld = Must(As(kWriterOfB, "b").GetInfo());
  EXPECT_TRUE(withheld.usage_withheld);
  EXPECT_THAT(withheld.caches, IsEmpty());
  EXPECT_EQ(withheld.devices.at(0).memory_used_bytes + withheld.devices.at(0).memory_peak_bytes, 0);
  EXPECT_EQ(withheld.storage.images_on_device + withheld.workspace.images, 0);
  EXPECT_THAT(As(kWriterOfB, "b").ListWorkspaces(), FailsWith(Code::kPermissionDenied, "read:*"));
  EXPECT_EQ(Must(As(kReaderOfAll).ListWorkspaces()).at(0).name, "a");
  const client::DaemonInfo whole = Must(As(kReaderOfAll).GetInfo());
  EXPECT_FALSE(whole.usage_withheld);
  EXPECT_GT(whole.devices.at(0).memory_used_bytes, 0);
  EXPECT_EQ(whole.devices.at(0).memory_limit_bytes, withheld.devices.at(0).memory_limit_bytes);
}

// glibc fills each new block with a byte of our choice, and the simulator fills its own with garbage.
TEST_F(AccessTest, NoAnswerDependsOnWhatItsMemoryHeldBefore) {
  const auto answers_after = [&](uint8_t filler) {
    Start({.environment = {
               {"GLIBC_TUNABLES", absl::StrCat("glibc.malloc.tcache_count=0:glibc.malloc.perturb=", filler)}}});
    const Client neighbour = As(kWriterOfB, "b"), writer = As(kWriterOfA);
    for (size_t size = 8192; size > 0; size /= 2) Must(neighbour.UploadBuffer("secret", Bytes(size, filler)));
    Populate(writer);
    return AnswersOf(writer);
  };
  EXPECT_EQ(answers_after(0x5A), answers_after(0xC3));
}

// Blocks of this size are pooled as they are, on both back ends.
TEST_F(AccessTest, AProgramFindsZerosWhereANeighboursDataWas) {
  constexpr size_t kWords = 1 << 17;
  const Client neighbour = As(kWriterOfB, "b"), writer = As(kWriterOfA);
  Must(writer.UploadBuffer("mine", Bytes(4 * kWords, 1)));
  client::ProgramBuilder b(32);
  const auto shared = b.Shared<uint32_t>("shared", 32);
  const auto i = b.InvocationId();
  b.Output<uint32_t>("out").Store(i, shared[i] | b.Input<uint32_t>("in")[i + uint32_t{kWords}]);
  const client::DispatchStep step = {.program = b.Build(), .grid = {{1, 1, 1}}};
  const client::ZeroBytes zeros = client::Zeros<uint32_t>(kWords);
  for (const auto& out : {client::DispatchBuffer{"out", zeros, true}, {"out", client::Resident{"mine"}, true}}) {
    for (int copy = 0; copy < 3; ++copy) Must(neighbour.UploadBuffer(absl::StrCat(copy), Bytes(4 * kWords, 0x5A)));
    for (int copy = 0; copy < 3; ++copy) Must(neighbour.UploadBuffer(absl::StrCat(copy), Bytes()));
    const auto result = Must(writer.Dispatch({step}, {out, {"in", zeros, true}, {"unbound", zeros, true}}));
    for (const char* name : {"out", "in", "unbound"}) EXPECT_TRUE(result.Values<uint32_t>(name) == Ids(kWords)) << name;
  }
}

TEST_F(AccessTest, TheClientKeepsItsTokenOffAPlainNetwork) {
  // Connecting sends nothing.
  for (const char* address : {"knaster.invalid:7470", "127.0.0.1.invalid:7470"}) {
    EXPECT_THAT(Client::Connect({.address = address, .token = kWriterOfA}),
                FailsWith(Code::kInvalidArgument, "plaintext"));
  }
  EXPECT_THAT(Client::Connect({.token = "two lines\nof a would-be token"}),
              FailsWith(Code::kInvalidArgument, "malformed"));
}

}  // namespace
}  // namespace knaster::test
