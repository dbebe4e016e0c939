// An image that a daemon accepted can come and go within the same memory limit, however little room it leaves.
#include "absl/strings/str_cat.h"
#include "knaster/v1/images.pb.h"
#include "tests/storage/fixture.h"

namespace knaster::test {
namespace {

class LargeImagesTest : public StorageTest {
 protected:
  // `make` keeps the image "x". The limit is then the least at which it could.
  void ExpectToComeAndGo(const std::function<void()>& make) {
    Restart();
    make();
    const uint64_t limit = Must(knaster().GetInfo()).devices.at(0).memory_peak_bytes;
    Must(knaster().DeleteImage("x"));
    Restart({"--memory-limit", absl::StrCat(limit + (64 << 10))});
    make();
    const client::ExportImageResult first = Must(knaster().ExportImage("x"));

    Must(knaster().UploadBuffer("evictor", Bytes(limit)));
    EXPECT_NE(Must(knaster().GetImage("x")).residence, client::Residence::kDevice);
    const auto loaded = knaster().ExportImage("x");
    ASSERT_EQ(loaded.status(), absl::OkStatus());
    EXPECT_TRUE(loaded->data == first.data);

    ASSERT_EQ(knaster().ImportImage("copy", first.data, {.keep_version = true}).status(), absl::OkStatus());
    EXPECT_TRUE(Must(knaster().ExportImage("copy")).data == first.data);
  }

  void ExpectDoublingToComeAndGo(const std::string& declaration, uint32_t half) {
    const std::string program = absl::StrCat(declaration, "(N 1) (rule ((N n) (< n ", half,
                                             ")) ((N (* 2 n)) (N (+ 1 (* 2 n))))) (run 40) (push)");
    ExpectToComeAndGo([&] { Must(knaster().RunEgglog("x", program, {.egraph = client::EGraphView()})); });
  }

  const uint32_t scale_ = OnCuda() ? 20'000 : 400'000;
};

TEST_F(LargeImagesTest, ABuffer) {
  ExpectToComeAndGo([&] { Must(knaster().UploadBuffer("x", Noise(1, 8 << 20))); });
}

TEST_F(LargeImagesTest, AGraph) {
  ExpectToComeAndGo([&] { Must(knaster().UploadGraph("x", Chain(scale_))); });
}

TEST_F(LargeImagesTest, AnExplodedGraph) {
  ExpectToComeAndGo([&] { Must(knaster().Explode({scale_ / 2000, 100, 100}, {.keep = {"x"}, .omit_csr = true})); });
}

TEST_F(LargeImagesTest, AnEGraph) {
  ExpectToComeAndGo([&] { Must(knaster().UploadEGraph("x", TwoChains(scale_ / 2))); });
}

TEST_F(LargeImagesTest, AnEGraphThatGrewInSmallSteps) {
  ExpectToComeAndGo([&] {
    Must(knaster().UploadEGraph("x", TwoChains(0), {{.retention = {.durable = false}}}));
    for (uint32_t id = 2; id < scale_;) {
      client::EGraph step;
      for (const uint32_t end = id + scale_ / 50; id < end; ++id) {
        step.rows.eclass.push_back(id);
        step.rows.op.push_back(2);
        step.rows.children_len.push_back(4);
        step.rows.children.insert(step.rows.children.end(), {id - 1, id - 2, id / 2, id / 3});
      }
      Must(knaster().AddRows("x", step));
    }
  });
}

TEST_F(LargeImagesTest, AnEGraphOfRules) { ExpectDoublingToComeAndGo("(datatype Number (N i64))", scale_ / 4); }

TEST_F(LargeImagesTest, AFactTable) { ExpectDoublingToComeAndGo("(relation N (i64))", 100'000); }

TEST_F(LargeImagesTest, Regions) {
  const client::Regions regions{Ids(scale_), Ids(scale_), Ids(scale_, 1)};
  ExpectToComeAndGo([&] { Must(knaster().UploadRegions("x", regions)); });
}

TEST_F(LargeImagesTest, ADataflowProblem) {
  client::DataflowProblem problem{.node_counts = {scale_}, .local_fact_counts = {1}, .entries = {0}, .seeds = {0, 0}};
  for (uint32_t node = 1; node < scale_; ++node) problem.edges.insert(problem.edges.end(), {node - 1, node, 0});
  ExpectToComeAndGo([&] { Must(knaster().UploadProblem("x", problem)); });
}

TEST_F(LargeImagesTest, AnUploadInPiecesNeedNotDeclareItsSize) {
  constexpr int kPieces = 31;
  Start({.flags = {"--memory-limit", "32MiB"}});
  client::Stream stream = knaster().connection().Start("/knaster.v1.ImageService/UploadBuffer");
  v1::UploadBufferRequest part;
  part.set_name("x");
  part.set_data(std::string(1 << 20, 'x'));
  for (int piece = 1; piece <= kPieces; ++piece) {
    part.mutable_framing()->set_more(piece < kPieces);
    stream.Write(part);
  }
  ASSERT_EQ(stream.Finish(), absl::OkStatus());
  const Bytes exported = Must(knaster().ExportImage("x")).data;
  Must(knaster().DeleteImage("x"));
  // Without a data directory, the file waits in the temporary folder.
  Must(knaster().ImportImage("x", exported));
  EXPECT_TRUE(Must(knaster().DownloadBuffer("x")).data == Bytes(kPieces << 20, 'x'));
}

TEST_F(LargeImagesTest, AnImportThatFindsTheDiskFullSaysSo) {
  Restart({"--memory-limit", "8MiB", "--host-memory-limit", "8MiB"});
  Must(knaster().UploadBuffer("x", Noise(1, 2 << 20)));
  const Bytes exported = Must(knaster().ExportImage("x")).data;
  LimitFiles(1 << 20);
  EXPECT_THAT(knaster().ImportImage("y", exported), FailsWith(Code::kResourceExhausted, "the disk is full"));
  EXPECT_THAT(knaster().ImportImage("y", Bytes(65 << 20)), FailsWith(Code::kResourceExhausted, "no image that fits"));
}

}  // namespace
}  // namespace knaster::test
