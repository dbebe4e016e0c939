// Framing, and clients that stall, vanish or send nonsense.
#include <random>

#include "knaster/v1/graph.pb.h"
#include "knaster/v1/images.pb.h"
#include "tests/server/harness.h"

namespace knaster::test {
namespace {

constexpr char kUpload[] = "/knaster.v1.ImageService/UploadBuffer";
constexpr char kDownload[] = "/knaster.v1.ImageService/DownloadBuffer";

v1::UploadBufferRequest Part(std::string_view data, bool more, std::optional<uint64_t> declared = std::nullopt) {
  v1::UploadBufferRequest part;
  part.set_name("b");
  part.set_data(data);
  part.mutable_framing()->set_more(more);
  if (declared.has_value()) (*part.mutable_framing()->mutable_column_bytes())["data"] = *declared;
  return part;
}

class StreamsTest : public ServiceTest {
 protected:
  absl::Status Send(const std::vector<v1::UploadBufferRequest>& parts) {
    client::Stream stream = knaster().connection().Start(kUpload);
    for (const auto& part : parts) stream.Write(part);
    return stream.Finish();
  }

  // Begins to download the buffer "b", and takes one part of it.
  client::Stream BeginDownload(v1::DownloadBufferResponse& first) {
    v1::DownloadBufferRequest request;
    request.set_name("b");
    client::Stream stream = knaster().connection().Start(kDownload);
    EXPECT_TRUE(stream.WriteLast(request) && stream.Read(first));
    return stream;
  }
};

TEST_F(StreamsTest, JoinsPartsOfAnySize) {
  std::mt19937 random(1);
  std::string whole;
  std::vector<v1::UploadBufferRequest> parts;
  for (int i = 0; i < 200; ++i) {
    std::string data(random() % (i % 20 == 0 ? 2 << 20 : i % 2 == 0 ? 1500 : 40), '\0');
    std::ranges::generate(data, std::ref(random));
    whole += data;
    parts.push_back(Part(data, i < 199));
  }
  ASSERT_EQ(Send(parts), absl::OkStatus());
  EXPECT_TRUE(Must(knaster().DownloadBuffer("b")).data == Bytes(whole.begin(), whole.end()));
  EXPECT_LE(Must(knaster().GetImage("b")).size_bytes, whole.size() + whole.size() / 16);
}

TEST_F(StreamsTest, ABrokenStreamChangesNothing) {
  Must(knaster().UploadBuffer("b", Bytes{7}));
  EXPECT_THAT(Send({}), FailsWith(Code::kInvalidArgument, "before any request"));
  EXPECT_THAT(Send({Part("ab", true)}), FailsWith(Code::kInvalidArgument, "cut off"));
  EXPECT_THAT(Send({Part("ab", false, 3)}), FailsWith(Code::kInvalidArgument, "data has 2 of the 3 bytes"));
  EXPECT_THAT(Send({Part("ab", true, 3), Part("cd", false)}),
              FailsWith(Code::kInvalidArgument, "longer than the 3 bytes"));
  EXPECT_THAT(Send({Part("ab", false), Part("cd", false)}),
              FailsWith(Code::kInvalidArgument, "did not set framing.more"));
  EXPECT_THAT(Send({Part("", true, UINT64_MAX)}), FailsWith(Code::kResourceExhausted, "memory limit"));
  v1::UploadBufferRequest stray = Part("", false);
  (*stray.mutable_framing()->mutable_column_bytes())["name.x"] = 1;
  EXPECT_THAT(Send({stray}), FailsWith(Code::kInvalidArgument, "\"name.x\", which is no column"));

  client::Stream garbage = knaster().connection().Start(kUpload);
  garbage.WriteSerialized(absl::Cord("\xff\xff\xff"));
  EXPECT_THAT(garbage.Finish(), FailsWith(Code::kInvalidArgument, "not a valid knaster.v1.UploadBufferRequest"));

  client::Stream abandoned = knaster().connection().Start(kUpload);
  abandoned.Write(Part("ab", true, 5000));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() > 5000; }));
  abandoned.Cancel();
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 1; }));
  const auto buffer = Must(knaster().DownloadBuffer("b"));
  EXPECT_EQ(buffer.data, Bytes{7});
  EXPECT_EQ(buffer.image.version, 1);
}

TEST_F(StreamsTest, RefusesAColumnThatEndsInsideAnEntry) {
  v1::UploadGraphRequest request;
  request.set_name("g");
  request.mutable_graph()->set_offsets(std::string(12, '\0'));
  client::Stream stream = knaster().connection().Start("/knaster.v1.GraphService/UploadGraph");
  stream.WriteLast(request);
  EXPECT_THAT(stream.Finish(),
              FailsWith(Code::kInvalidArgument, "graph.offsets has 12 bytes, which is not a whole number"));
  EXPECT_EQ(ImageNames(), Names{});
}

TEST_F(StreamsTest, ASlowReaderKeepsItsSnapshotAndBlocksNobody) {
  const Bytes old_bytes(96 << 20, 'o');
  Must(knaster().UploadBuffer("b", old_bytes));
  v1::DownloadBufferResponse part;
  client::Stream stream = BeginDownload(part);
  Must(knaster().UploadBuffer("b", Bytes{1}));
  Must(knaster().DeleteImage("b"));
  // Back-pressure: the daemon has not been able to send it all.
  EXPECT_GE(MemoryUsed(), old_bytes.size());

  uint64_t intact = 0;
  do {
    EXPECT_LE(part.data().size(), 1 << 20);
    intact += std::ranges::count(std::string(part.data()), 'o');
  } while (stream.Read(part));
  EXPECT_EQ(stream.Finish(), absl::OkStatus());
  EXPECT_EQ(intact, old_bytes.size());
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));
}

TEST_F(StreamsTest, AnIdleClientLosesItsCall) {
  Start({.flags = {"--idle-timeout", "1"}});
  client::Stream writer = knaster().connection().Start(kUpload);
  writer.Write(Part("ab", true));
  v1::UploadBufferResponse none;
  EXPECT_FALSE(writer.Read(none));
  EXPECT_THAT(writer.Finish(), FailsWith(Code::kDeadlineExceeded, "neither sent nor received for 1s"));

  Must(knaster().UploadBuffer("b", Bytes(96 << 20)));
  v1::DownloadBufferResponse part;
  client::Stream reader = BeginDownload(part);
  Must(knaster().DeleteImage("b"));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));
  EXPECT_FALSE(reader.Finish().ok());
}

TEST_F(StreamsTest, RefusesCallsPastItsLimitAndRecovers) {
  Start({.flags = {"--max-calls", "1"}});
  client::Stream first = knaster().connection().Start(kUpload);
  first.Write(Part("ab", true, 5000));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() > 0; }));
  const absl::Status refusal = knaster().ListImages().status();
  EXPECT_THAT(refusal, FailsWith(Code::kResourceExhausted, "limit of 1 calls"));
  EXPECT_GT(client::RetryDelayOf(refusal), absl::ZeroDuration());
  EXPECT_EQ(client::RequestIdOf(refusal).size(), 16);
  EXPECT_EQ(client::RetryDelayOf(knaster().GetImage("b").status()), std::nullopt);
  EXPECT_EQ(knaster().CheckHealth(), absl::OkStatus());
  first.Cancel();
  EXPECT_TRUE(Eventually([&] { return knaster().ListImages().ok(); }));
}

}  // namespace
}  // namespace knaster::test
