// A change is confirmed only if it was made, and made only to what its client meant.
#include "absl/strings/str_cat.h"
#include "client/cpp/exchange.h"
#include "client/cpp/program_builder.h"
#include "knaster/v1/images.pb.h"
#include "knaster/v1/programs.pb.h"
#include "knaster/v1/saturation.pb.h"
#include "proto/framing.h"
#include "tests/server/harness.h"
#include "tests/server/rules.h"

namespace knaster::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class ChangesTest : public ServiceTest {
 protected:
  // Begins a change of the e-graph "e" that prints a line of 1 MiB that many times, and reads none of it.
  client::Stream BeginPrinting(int lines, bool with_receipt) {
    v1::RunEgglogRequest request;
    request.set_name("e");
    std::string text = absl::StrCat("(let $line \"", std::string((1 << 20) - 3, 'x'), "\")");
    for (int line = 0; line < lines; ++line) text += "(extract $line)";
    request.add_sources()->set_text(text);
    request.mutable_framing()->set_receipt(with_receipt);
    client::Stream stream = knaster().connection().Start("/knaster.v1.SaturationService/RunEgglog");
    EXPECT_TRUE(with_receipt ? stream.Write(request) : stream.WriteLast(request));
    return stream;
  }

  bool CallsBecome(size_t count) {
    return Eventually([&] { return Must(knaster().ListCalls()).size() == count; });
  }
};

TEST_F(ChangesTest, RulesNeedAnImageOrARequestToMakeOne) {
  const auto is_missing = FailsWith(Code::kNotFound, "to start from an empty e-graph, ask for one");
  EXPECT_THAT(knaster().RunEgglog("e", "(relation R ())"), is_missing);
  EXPECT_THAT(knaster().RunEgglog("e", "(relation R ())", {.dry_run = true}), is_missing);
  EXPECT_THAT(knaster().Saturate("e", TermsOf({"a"}), {}), is_missing);
  EXPECT_THAT(ImageNames(), IsEmpty());

  const client::RunEgglogOptions create{.change = {.expected_version = 0}};
  EXPECT_EQ(Must(knaster().RunEgglog("e", "(relation R ()) (R)", create)).image.version, 1);
  EXPECT_THAT(knaster().RunEgglog("e", "", create), FailsWith(Code::kAborted, "absent"));
  EXPECT_EQ(Must(knaster().RunEgglog("e", "(check (R))")).image.replaced_kind, "");
  EXPECT_EQ(Must(knaster().RunEgglog("e", "", {.egraph = client::EGraphView()})).image.replaced_version, 1);
}

TEST_F(ChangesTest, OnlyReplaceChangesAnImagesKind) {
  EXPECT_EQ(Must(knaster().UploadGraph("x", Chain(3))).image.replaced_kind, "");
  Must(knaster().UploadBuffer("b", {1}));
  const Bytes exported = Must(knaster().ExportImage("b")).data;
  client::ProgramBuilder b(1);
  b.InOut<uint32_t>("x").AtomicAdd(0, 7);
  const client::DispatchStep step{.program = b.Build(), .grid = {{1, 1, 1}}};
  const auto needs_replace = FailsWith(Code::kFailedPrecondition, "is a graph, and this would replace it by");
  EXPECT_THAT(knaster().UploadBuffer("x", {1}), needs_replace);
  EXPECT_THAT(knaster().ImportImage("x", exported), needs_replace);
  EXPECT_THAT(knaster().ForkImage("b", "x", {{.expected_version = 1}}), needs_replace);
  EXPECT_THAT(knaster().Reach("x", {kZero}, {.keep = {"x"}}), needs_replace);
  EXPECT_THAT(knaster().RunEgglog("x", "", {.egraph = client::EGraphView()}), needs_replace);
  EXPECT_THAT(knaster().Dispatch({step}, {{.name = "x", .source = client::Zeros<uint32_t>(1), .keep = "x"}}),
              needs_replace);

  const client::ImageInfo same_kind = Must(knaster().UploadGraph("x", Chain(4))).image;
  EXPECT_EQ(std::tie(same_kind.replaced_kind, same_kind.replaced_version), std::tuple("graph", 1));
  const client::ImageInfo other_kind = Must(knaster().ForkImage("b", "x", {{.replace = true}})).image;
  EXPECT_EQ(std::tie(other_kind.replaced_kind, other_kind.replaced_version), std::tuple("graph", 2));
  EXPECT_EQ(Must(knaster().GetImage("x")).replaced_kind, "");
}

TEST_F(ChangesTest, AReplacementDoesNotInheritAnExpiryButAnEditDoes) {
  Must(knaster().UploadGraph("g", Chain(3), {{.retention = {.pinned = true, .expiry_seconds = 600}}}));
  EXPECT_EQ(Must(knaster().EditGraph("g", {.new_node_count = 1})).image.retention.expiry_seconds, 600);
  EXPECT_EQ(Must(knaster().UploadGraph("g", Chain(3))).image.retention, (client::Retention{.pinned = true}));
}

TEST_F(ChangesTest, AnIdOnAnotherRequestOfTheSameSizeIsRefused) {
  const client::ChangeOptions once{{.request_id = "once"}};
  const auto is_reused = FailsWith(Code::kInvalidArgument, "already used for a different change");
  Must(knaster().UploadGraph("g", Chain(3)));
  Must(knaster().EditGraph("g", {.add = {{.ids = {0}}, {.ids = {2}}}}, once));
  EXPECT_THAT(knaster().EditGraph("g", {.add = {{.ids = {0}}, {.ids = {3}}}}, once), is_reused);
  EXPECT_THAT(knaster().EditGraph("g", {.add = {{.ids = {2}}, {.ids = {0}}}}, once), is_reused);
  EXPECT_THAT(knaster().EditGraph("g", {.remove = {{.ids = {0}}, {.ids = {2}}}}, once), is_reused);
  EXPECT_TRUE(Must(knaster().EditGraph("g", {.add = {{.ids = {0}}, {.ids = {2}}}}, once)).statistics.replayed);

  Must(knaster().CreateEGraph("e"));
  Must(knaster().RunEgglog("e", "(relation A ())", {.change = {.request_id = "text"}}));
  EXPECT_THAT(knaster().RunEgglog("e", "(relation B ())", {.change = {.request_id = "text"}}), is_reused);

  Bytes bytes(5 << 20);
  Must(knaster().UploadBuffer("b", bytes, {{.request_id = "long"}}));
  bytes[3 << 20] = 1;
  EXPECT_THAT(knaster().UploadBuffer("b", bytes, {{.request_id = "long"}}), is_reused);
}

TEST_F(ChangesTest, ARetryIsKnownHoweverItIsCut) {
  const std::string data(1000, 'x');
  Must(knaster().UploadBuffer("b", Bytes(data.begin(), data.end()), {{.request_id = "cut"}}));
  client::Stream stream = knaster().connection().Start("/knaster.v1.ImageService/UploadBuffer");
  v1::UploadBufferRequest part;
  part.set_name("b");
  part.mutable_change()->set_request_id("cut");
  part.set_data(data.substr(0, 7));
  part.mutable_framing()->set_more(true);
  stream.Write(part);
  part.Clear();
  part.set_data(data.substr(7));
  stream.WriteLast(part);
  v1::UploadBufferResponse reply;
  ASSERT_TRUE(stream.Read(reply)) << stream.Finish();
  EXPECT_TRUE(reply.statistics().replayed());
}

TEST_F(ChangesTest, AVersionFromBeforeADeleteNeverMatchesAgain) {
  const uint64_t stale = Must(knaster().UploadBuffer("b", {1})).image.version;
  const Bytes exported = Must(knaster().ExportImage("b")).data;
  Must(knaster().DeleteImage("b"));
  const uint64_t next = Must(knaster().UploadBuffer("b", {2}, {{.expected_version = 0}})).image.version;
  EXPECT_GT(next, stale);
  EXPECT_THAT(knaster().UploadBuffer("b", {3}, {{.expected_version = stale}}), FailsWith(Code::kAborted, "version"));
  EXPECT_THAT(Must(knaster().DownloadBuffer("b")).data, ElementsAre(2));
  Must(knaster().DeleteImage("b"));
  EXPECT_GT(Must(knaster().ImportImage("b", exported, {.keep_version = true})).image.version, next);
  EXPECT_EQ(Must(knaster().UploadBuffer("fresh", {1})).image.version, 1);
}

TEST_F(ChangesTest, OutputThatIsNotReadLeavesTheImageAsItWas) {
  Start({.flags = {"--idle-timeout", "1"}});
  Must(knaster().CreateEGraph("e"));
  client::Stream stream = BeginPrinting(200, /*with_receipt=*/false);
  v1::RunEgglogResponse first;
  ASSERT_TRUE(stream.Read(first));
  EXPECT_TRUE(CallsBecome(0));
  EXPECT_FALSE(stream.Finish().ok());
  EXPECT_EQ(Must(knaster().GetImage("e")).version, 1);
}

TEST_F(ChangesTest, AChangeWaitsForTheReceiptOfItsOutput) {
  Must(knaster().CreateEGraph("e"));
  for (const bool answers : {false, true}) {
    client::Stream stream = BeginPrinting(1, /*with_receipt=*/true);
    size_t printed = 0;
    for (v1::RunEgglogResponse part; !part.framing().receipt();) {
      ASSERT_TRUE(stream.Read(part)) << stream.Finish();
      for (const v1::SaturationEvent& event : part.events()) printed += event.output().text().size();
    }
    EXPECT_EQ(printed, 1 << 20);
    EXPECT_EQ(Must(knaster().GetImage("e")).version, 1);
    if (answers) stream.WriteLast(v1::RunEgglogRequest());
    EXPECT_EQ(stream.Finish().ok(), answers);
    EXPECT_EQ(Must(knaster().GetImage("e")).version, answers ? 2 : 1);
  }
}

TEST_F(ChangesTest, ALargeProgramIsDownloadedInParts) {
  v1::Program program;
  program.mutable_workgroup_size()->set_x(1);
  for (uint32_t label = 0; label < 20'000; ++label) {
    v1::Node& node = *program.add_nodes();
    node.set_op(v1::OP_REGION);
    node.set_name(absl::StrCat(std::string(240, 'n'), label));
    program.add_body(label);
  }
  v1::CompileProgramRequest upload;
  upload.mutable_keep()->set_name("p");
  *upload.mutable_program()->mutable_definition() = program;
  v1::CompileProgramResponse kept;
  ASSERT_EQ(
      client::Exchange(knaster().connection(), "/knaster.v1.ProgramService/CompileProgram", std::move(upload), kept),
      absl::OkStatus());

  v1::DownloadProgramRequest request;
  request.set_name("p");
  client::Stream stream = knaster().connection().Start("/knaster.v1.ProgramService/DownloadProgram");
  stream.WriteLast(request);
  v1::Program joined;
  for (v1::DownloadProgramResponse part; stream.Read(part);) {
    EXPECT_LT(part.ByteSizeLong(), 2 * framing::kPartBytes);
    joined.MergeFrom(part.program());
  }
  EXPECT_EQ(stream.Finish(), absl::OkStatus());
  EXPECT_TRUE(joined.SerializeAsString() == program.SerializeAsString());
}

}  // namespace
}  // namespace knaster::test
