// What outlasts a daemon, and what it makes of a disk that is full or damaged.
#include <fstream>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "client/cpp/program_builder.h"
#include "tests/client/test_daemon.h"
#include "tests/storage/every_kind.h"
#include "tests/storage/fixture.h"

namespace knaster::test {
namespace {

namespace fs = std::filesystem;
using client::Client;
using client::Residence;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class DurabilityTest : public StorageTest {
 protected:
  void SetUp() override { Restart(); }

  // What an edit of the only durable image adds to its file, as a share of that file.
  double ShareWrittenBy(const std::function<void()>& edit) {
    const fs::path file = Files().at(0);
    const fs::path link = folder_ / "link";
    fs::create_hard_link(file, link);
    const uint64_t before = fs::file_size(file);
    edit();
    EXPECT_TRUE(fs::equivalent(file, link)) << "the file was written anew";
    fs::remove(link);
    EXPECT_GT(fs::file_size(file), before);
    return static_cast<double>(fs::file_size(file) - before) / static_cast<double>(before);
  }
};

TEST_F(DurabilityTest, DurableImagesOutlastAKillAndLoadOnFirstUse) {
  KeepEveryKind(knaster(), /*durable=*/true);
  Must(knaster().UploadBuffer("passing", {1}, NotDurable()));
  Must(knaster().UploadBuffer("deleted", {1}));
  Must(knaster().DeleteImage("deleted"));
  Must(knaster().UploadBuffer("demoted", {1}));
  Must(knaster().SetRetention("demoted", {.durable = false}));
  Restart();
  ASSERT_THAT(ImageNames(), SizeIs(kImagesOfEveryKind));
  EXPECT_THAT(knaster().DownloadBuffer("passing"), FailsWith(Code::kNotFound, "no image"));
  EXPECT_THAT(Log(), HasSubstr("found 7 durable images"));
  EXPECT_EQ(Storage().images_on_disk, kImagesOfEveryKind);
  EXPECT_EQ(MemoryUsed(), 0);
  EXPECT_EQ(Must(knaster().GetImage("calls")).graph.value_or(client::GraphInfo()).edges, 2);
  EXPECT_EQ(Must(knaster().DownloadGraph("calls")).statistics.images_loaded, 1);
  EXPECT_EQ(Must(knaster().DownloadGraph("calls")).statistics.images_loaded, 0);
  EXPECT_EQ(Must(knaster().GetImage("calls")).residence, Residence::kDevice);
  ExpectEveryKind(knaster());
}

TEST_F(DurabilityTest, EveryNewImageIsDurableUnlessItsRequestSaysOtherwise) {
  Must(knaster().UploadGraph("passing", Chain(3), NotDurable()));
  Must(knaster().EditGraph("passing", {.new_node_count = 1}));
  Must(knaster().ForkImage("passing", "fork"));
  Must(knaster().ImportImage("import", Must(knaster().ExportImage("passing")).data));
  Must(knaster().Reach("passing", {kZero}, {.keep = {"kept"}}));
  Must(knaster().UploadBuffer("replaced", {1}, NotDurable()));
  Must(knaster().UploadBuffer("replaced", {2}));
  Restart();
  EXPECT_THAT(ImageNames(), ElementsAre("fork", "import", "kept", "replaced"));
}

TEST_F(DurabilityTest, NoVersionComesBackAfterARestart) {
  const uint64_t deleted = Must(knaster().UploadBuffer("deleted", {1})).image.version;
  Must(knaster().DeleteImage("deleted"));
  uint64_t passing = 0;
  for (int change = 0; change < 1100; ++change) {
    passing = Must(knaster().UploadBuffer("passing", {}, NotDurable())).image.version;
  }
  Restart();
  EXPECT_GT(Must(knaster().UploadBuffer("deleted", {1})).image.version, deleted);
  EXPECT_GT(Must(knaster().UploadBuffer("passing", {1})).image.version, passing);
}

TEST_F(DurabilityTest, IdsOutlastDeletesAndRestarts) {
  const client::ChangeOptions upload{{.request_id = "upload"}}, remove{{.request_id = "remove"}};
  const client::ChangeOptions passing{{.request_id = "passing", .retention = {.durable = false}}};
  Must(knaster().UploadBuffer("b", {1}, upload));
  Must(knaster().DeleteImage("b", remove));
  Must(knaster().UploadBuffer("p", {1}, passing));
  Restart();
  EXPECT_THAT(knaster().UploadBuffer("b", {1}, upload), FailsWith(Code::kAlreadyExists, "already made"));
  EXPECT_THAT(knaster().UploadBuffer("b", {2}, upload), FailsWith(Code::kInvalidArgument, "different change"));
  EXPECT_THAT(knaster().UploadBuffer("c", {1}, upload), FailsWith(Code::kInvalidArgument, "different change"));
  Must(knaster().UploadBuffer("b", {3}));
  Restart();
  EXPECT_THAT(knaster().DeleteImage("b", remove), FailsWith(Code::kAlreadyExists, "already made"));
  // What this one did is gone, so it must not be confirmed.
  Must(knaster().UploadBuffer("p", {1}, passing));
  EXPECT_THAT(ImageNames(), ElementsAre("b", "p"));
}

TEST_F(DurabilityTest, ADeleteWorksOnAFullDisk) {
  Must(knaster().UploadBuffer("b", {1}));
  LimitFiles(0);
  Must(knaster().DeleteImage("b"));
  EXPECT_THAT(Files(), IsEmpty());
  LimitFiles(RLIM_INFINITY);
  EXPECT_EQ(Must(knaster().UploadBuffer("b", {1})).image.version, 2);
}

TEST_F(DurabilityTest, TheCpuOpensWhatThisBackEndStored) {
  KeepEveryKind(knaster(), /*durable=*/true);
  Restart();
  ExpectEveryKind(Must(knaster().OnDevice("cpu")));
  EXPECT_EQ(Must(knaster().GetImage("terms")).device_id, "cpu");
}

class SamplesTest : public DurabilityTest {
 protected:
  void Open(const fs::path& sample) {
    Kill();
    fs::copy(sample, data_ / "images");
    for (const fs::path& file : Files()) fs::permissions(file, fs::perms::owner_write, fs::perm_options::add);
    Restart();
  }

  void OpenAndChange(const fs::path& sample) {
    Open(sample);
    ExpectEveryKind(knaster());
    Must(knaster().RunEgglog("sums", "(let $later (Add $e $e)) (run 1)"));
    Restart();
    EXPECT_EQ(Must(knaster().RunEgglog("sums", "(extract $later)")).output, "(Num 6)\n");
    EXPECT_EQ(Storage().damaged_files, 0);
  }
};

TEST_F(SamplesTest, Format1OpensAndTakesChanges) { OpenAndChange("tests/storage/format-1"); }

// The sample also has the image "e" in the workspace "history". One push there is a snapshot, since a compaction
// followed it, and the other is a checkpoint. These requests made it:
//
//   (datatype M (Num i64) (Wide M M M)) (function clock () i64 :merge new) (function text () String :merge new)
//   (rule ((= t (clock))) ((set (clock) (+ t 1)) (set (text) (to-string t)))) (set (clock) 0)
//   (let $w (Wide (Num 1) (Num 2) (Num 3))) (push) (run 2000)
//
//   (push) (union (Num 1) (Num 2)) (delete (Num 3)) (run 5)
TEST_F(SamplesTest, Format2OpensAndTakesChanges) {
  OpenAndChange("tests/storage/format-2");
  const client::Client history = Must(knaster().InWorkspace("history"));
  const auto print = [&](const std::string& first) {
    return Must(history.RunEgglog("e", first + "(print-size Num) (extract (clock))")).output;
  };
  EXPECT_EQ(print("(check (= (Num 1) (Num 2))) (extract (text))"), "\"2004\"\n2\n2005\n");
  EXPECT_EQ(print("(pop) (run 1) (extract $w)"), "(Wide (Num 1) (Num 2) (Num 3))\n3\n2001\n");
  EXPECT_EQ(print("(pop) (run 1)"), "3\n1\n");
}

// It has a snapshot and a checkpoint, a wide column, and a fact table that has become rows. These requests made it:
//
//   (datatype M (Num i64)) (relation near (M String f64)) (relation seen (i64)) (function clock () i64 :merge new)
//   (rule ((= t (clock))) ((set (clock) (+ t 1)))) (set (clock) 0)
//   (near (Num 1) "a" 0.5) (near (Num 2) "a" 0.5) (seen 1) (seen 9000000000) (push) (run 2000)
//
//   (push) (union (Num 1) (Num 2)) (subsume (seen 1)) (seen 2) (run 5)
TEST_F(SamplesTest, Format3OpensAndTakesChanges) {
  Open("tests/storage/format-3");
  const auto print = [&](const std::string& first) {
    const std::string text = R"((check (near (Num 2) "a" 0.5) (seen 9000000000))
                                (print-size near) (print-size seen) (extract (clock)))";
    const std::string output = Must(knaster().RunEgglog("facts", first + text)).output;
    Restart();
    return output;
  };
  EXPECT_EQ(print(""), "1\n3\n2005\n");
  EXPECT_EQ(print("(pop) (run 1)"), "2\n2\n2001\n");
  EXPECT_EQ(print("(pop) (run 1)"), "2\n2\n1\n");
}

TEST_F(DurabilityTest, NewFactsWriteLittle) {
  std::vector<int64_t> numbers(200'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  Must(knaster().RunEgglog("e", "(relation a (i64)) (relation b (i64 i64)) (rule ((a x)) ((b x x))) (push)",
                           {.egraph = client::EGraphView()}));
  Must(knaster().UploadFacts("e", "a", {numbers}));
  Must(knaster().RunEgglog("e", "(run 1) (push)"));
  EXPECT_LT(ShareWrittenBy([&] { Must(knaster().RunEgglog("e", "(a -1) (delete (b 7 7)) (run 1)")); }), 0.1);
  Restart();
  const std::string changed = "(check (b -1 -1)) (fail (check (b 7 7))) (pop) (check (b 7 7)) (fail (check (a -1)))";
  Must(knaster().RunEgglog("e", changed));
  Restart();
  EXPECT_EQ(Must(knaster().RunEgglog("e", "(print-size b) (pop) (print-size b)")).output, "200000\n0\n");
}

TEST_F(DurabilityTest, EachWorkspaceFindsItsOwn) {
  for (const std::string workspace : {"a", "A", "a..", "a-b"}) {
    Must(Must(knaster().InWorkspace(workspace)).UploadBuffer("x", Bytes(workspace.begin(), workspace.end())));
  }
  Restart();
  for (const std::string workspace : {"a", "A", "a..", "a-b"}) {
    EXPECT_EQ(Must(Must(knaster().InWorkspace(workspace)).DownloadBuffer("x")).data,
              Bytes(workspace.begin(), workspace.end()));
  }
  EXPECT_THAT(ImageNames(), IsEmpty());
}

TEST_F(DurabilityTest, ARetryAfterARestartIsNotAppliedAgain) {
  Must(knaster().UploadGraph("g", Chain(3)));
  const auto edit = [&] {
    return knaster().EditGraph("g", {.add = {{.ids = {0}}, {.ids = {2}}}}, {{.request_id = "once"}});
  };
  Must(edit());
  Restart();
  EXPECT_THAT(edit(), FailsWith(Code::kAlreadyExists, "already made"));
  EXPECT_EQ(Must(knaster().SetRetention("g", {.durable = false})).image.version, 3);
  EXPECT_THAT(edit(), FailsWith(Code::kAlreadyExists, "already made"));

  const auto upload = [&] { return knaster().UploadBuffer("b", {}, {{.request_id = "b", .retention = {true}}}); };
  Must(upload());
  Restart();
  Must(knaster().DeleteImage("b"));
  EXPECT_THAT(upload(), FailsWith(Code::kAlreadyExists, "already made"));
}

TEST_F(DurabilityTest, ASmallEditWritesLittle) {
  constexpr double kLittle = 0.05;
  constexpr uint32_t kSize = 100'000;
  Must(knaster().UploadEGraph("x", TwoChains(kSize)));
  const client::EGraph leaf{.rows = {.eclass = {2 * kSize + 2}, .op = {7}, .children_len = {0}}};
  EXPECT_LT(ShareWrittenBy([&] { Must(knaster().AddRows("x", leaf)); }), kLittle);
  Restart();
  const client::ClassPairs merges = {{.ids = {2 * kSize}}, {.ids = {2 * kSize + 2}}};
  EXPECT_LT(ShareWrittenBy([&] { Must(knaster().Canonicalize("x", {.merges = merges})); }), kLittle);
  Restart();
  EXPECT_THAT(Must(knaster().TestEquality("x", merges)).equal, ElementsAre(1));
  Must(knaster().DeleteImage("x"));

  Must(knaster().UploadGraph("x", Chain(2 * kSize)));
  EXPECT_LT(ShareWrittenBy([&] { Must(knaster().EditGraph("x", {.add = {{.ids = {5}}, {.ids = {0}}}})); }), kLittle);
  Must(knaster().DeleteImage("x"));

  Must(knaster().UploadBuffer("x", Noise(1, size_t{10} * kSize)));
  client::ProgramBuilder b(1);
  b.InOut<uint32_t>("x").AtomicAdd(kSize, 1);
  const client::DispatchStep step{.program = b.Build(), .grid = {{1, 1, 1}}};
  EXPECT_LT(ShareWrittenBy([&] { Must(knaster().Dispatch({step}, {{"x", client::Resident{"x"}}})); }), kLittle);
}

// Its journal has only a bit for each merge and each dead row.
TEST_F(DurabilityTest, AWideEditIsStoredWhole) {
  constexpr uint32_t kPairs = 20'000;
  client::EGraph egraph;
  Ids left, right, left_parents, right_parents;
  for (uint32_t leaf = 0; leaf < 4 * kPairs; leaf += 2) {
    egraph.rows.eclass.insert(egraph.rows.eclass.end(), {leaf, leaf + 1});
    egraph.rows.op.insert(egraph.rows.op.end(), {1 + leaf, 0});
    egraph.rows.children_len.insert(egraph.rows.children_len.end(), {0, 1});
    egraph.rows.children.push_back(leaf);
    (leaf < 2 * kPairs ? left : right).push_back(leaf);
    (leaf < 2 * kPairs ? left_parents : right_parents).push_back(leaf + 1);
  }
  Must(knaster().UploadEGraph("e", egraph));
  Must(knaster().Canonicalize("e", {.merges = {{left}, {right}}}));
  Restart();
  EXPECT_EQ(Must(knaster().DownloadEGraph("e")).egraph.rows.eclass.size(), 3 * kPairs);
  EXPECT_THAT(Must(knaster().TestEquality("e", {{left_parents}, {right_parents}})).equal, ::testing::Each(1));
}

TEST_F(DurabilityTest, AFileStaysInProportionToItsImage) {
  constexpr size_t kSize = 100'000;
  // Some of the changes replace every page.
  Bytes bytes;
  for (uint32_t change = 0; change < 200; ++change) {
    if (change % 100 < 25) bytes = Noise(change, kSize);
    ++bytes[size_t{change} * 499];
    Must(knaster().UploadBuffer("x", bytes));
    ASSERT_LT(fs::file_size(Files().at(0)), 4 * kSize + (1 << 20));
  }
  EXPECT_EQ(Storage().durable_bytes, fs::file_size(Files().at(0)));
  Restart();
  EXPECT_TRUE(Must(knaster().DownloadBuffer("x")).data == bytes);
}

TEST_F(DurabilityTest, DamagedFilesAreSetAsideAndTheRestLoads) {
  for (const char* name : {"1", "2", "3", "4", "5"}) {
    Must(Must(knaster().InWorkspace(name)).UploadBuffer("x", Noise(1, 50'000)));
  }
  Kill();
  const std::vector<fs::path> files = Files();
  Flip(files[0], 20);
  fs::resize_file(files[1], 30'000);
  fs::resize_file(files[2], 0);
  Flip(files[3], 25'000);
  Restart();
  EXPECT_THAT(Log(), HasSubstr("3 damaged files set aside"));
  const Client bad_page = Must(knaster().InWorkspace("4"));
  EXPECT_THAT(bad_page.DownloadBuffer("x"), FailsWith(Code::kDataLoss, "has been set aside"));
  EXPECT_TRUE(Must(Must(knaster().InWorkspace("5")).DownloadBuffer("x")).data == Noise(1, 50'000));
  EXPECT_THAT(Files("damaged"), SizeIs(4));
  EXPECT_EQ(Storage().damaged_files, 4);
  EXPECT_TRUE(Eventually([&] { return Log().find("damaged/" + files[3].filename().string()) != std::string::npos; }));
  Must(bad_page.UploadBuffer("x", {1}));
}

TEST_F(DurabilityTest, AFullDiskFailsTheChangeAndLosesNothing) {
  Must(knaster().UploadEGraph("e", TwoChains(2000)));
  Must(knaster().UploadBuffer("passing", Noise(1, 100'000), NotDurable()));
  const client::EGraph before = Must(knaster().DownloadEGraph("e")).egraph;
  const uint64_t size = fs::file_size(Files().at(0));
  const auto merge = [&] { return knaster().Canonicalize("e", {.merges = {{.ids = {0}}, {.ids = {1}}}}); };
  LimitFiles(size + 100);
  const auto is_refused = FailsWith(Code::kResourceExhausted, "is unchanged: the disk is full");
  EXPECT_THAT(merge(), is_refused);
  EXPECT_THAT(knaster().UploadBuffer("e", Noise(1, 2 * size), {{.replace = true}}), is_refused);
  EXPECT_THAT(knaster().UploadBuffer("new", Noise(1, 2 * size)), is_refused);
  LimitFiles(50'000);
  EXPECT_THAT(knaster().SetRetention("passing", {.durable = true}), is_refused);
  EXPECT_FALSE(Must(knaster().GetImage("passing")).retention.durable);
  EXPECT_EQ(Must(knaster().DownloadEGraph("e")).egraph, before);
  ASSERT_THAT(Files(), SizeIs(1));
  EXPECT_EQ(fs::file_size(Files().at(0)), size);

  LimitFiles(RLIM_INFINITY);
  EXPECT_EQ(Must(merge()).image.version, 2);
  const client::EGraph after = Must(knaster().DownloadEGraph("e")).egraph;
  Restart();
  EXPECT_EQ(Must(knaster().DownloadEGraph("e")).egraph, after);
  EXPECT_THAT(ImageNames(), ElementsAre("e"));
}

TEST_F(DurabilityTest, ADispatchMakesItsResultDurable) {
  client::ProgramBuilder b(1);
  b.InOut<uint32_t>("x").AtomicAdd(0, 7);
  Must(knaster().Dispatch({{.program = b.Build(), .grid = {{1, 1, 1}}}},
                          {{.name = "x", .source = client::Zeros<uint32_t>(1), .keep = "sum"}}));
  Restart();
  EXPECT_THAT(Must(knaster().DownloadBuffer("sum")).data, ElementsAre(7, 0, 0, 0));
}

TEST_F(DurabilityTest, AFileOfTheDirectoryIsAnExport) {
  KeepEveryKind(knaster(), /*durable=*/true);
  const TestDaemon other;
  for (const client::ImageInfo& image : Must(knaster().ListImages())) {
    const Bytes exported = Must(knaster().ExportImage(image.name)).data;
    Must(other.client.ImportImage(image.name, exported, {.keep_version = true}));
  }
  ExpectEveryKind(other.client);
  for (const fs::path& path : Files()) {
    std::ifstream file(path, std::ios::binary);
    EXPECT_FALSE(Must(other.client.ImportImage("copy", Bytes(std::istreambuf_iterator<char>(file), {}),
                                               {.change = {.replace = true}}))
                     .image.retention.durable);
  }
  EXPECT_THAT(other.client.UploadBuffer("x", {}, {{.retention = {.durable = true}}}),
              FailsWith(Code::kFailedPrecondition, "--data-dir"));
}

TEST_F(DurabilityTest, ADirectoryHasOneDaemon) {
  const client::LocalDaemonOptions second{.flags = {"--data-dir", data_}, .stderr_path = folder_ / "log"};
  EXPECT_THAT(client::LocalDaemon::Start(TestDaemon::OnTestBackend(second)),
              FailsWith(Code::kUnavailable, "exited with status 1"));
  EXPECT_THAT(Log(), HasSubstr("another daemon is using it"));
}

}  // namespace
}  // namespace knaster::test
