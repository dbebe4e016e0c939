// What staying resident promises: typed edits, reads that change nothing, and garbage that is freed.
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/server/harness.h"
#include "tests/server/rules.h"

namespace knaster::test {
namespace {

using ::testing::ElementsAre;

class ResidentTest : public ServiceTest {
 protected:
  void Make(const std::string& text) { Must(knaster().RunEgglog("e", text, {.change = Creating()})); }
  std::string Do(const std::string& text) { return Must(knaster().RunEgglog("e", text)).output; }
  client::ImageInfo Image() { return Must(knaster().GetImage("e")); }

  uint32_t IdOf(const std::string& global) {
    const Names names = {global};
    return Must(knaster().FindRepresentatives("e", {.names = names})).representatives.ids.at(0);
  }

  client::EGraph RowOf(uint32_t eclass, const std::string& op, const Ids& children) {
    const Names ops = Must(knaster().DownloadEGraph("e")).egraph.op_names;
    return {.rows = {.eclass = {eclass},
                     .op = {static_cast<uint32_t>(std::ranges::find(ops, op) - ops.begin())},
                     .children_len = {static_cast<uint32_t>(children.size())},
                     .children = children}};
  }

  absl::Status Merge(uint32_t left, uint32_t right) {
    return knaster().Canonicalize("e", {.merges = client::ClassPairs{{.ids = {left}}, {.ids = {right}}}}).status();
  }

  // The numbers from 1 to twice `half`, less one.
  static std::string Numbers(uint32_t half) {
    return absl::Substitute(R"((datatype M (Num i64) (Neg M)) (ruleset grow) (Num 1)
        (rule ((Num n) (< n $0)) ((Num (* 2 n)) (Num (+ 1 (* 2 n)))) :ruleset grow) (run grow 30))",
                            half);
  }
};

constexpr char kTyped[] = R"(
    (datatype M (Num i64) (Neg M)) (datatype K (Key))
    (function least (M) i64 :merge (min old new)) (function only (M) i64 :no-merge)
    (rewrite (Neg (Neg x)) x)
    (let $one (Num 1)) (let $two (Num 2)) (let $three (Num 3)) (let $minus (Neg $one)) (let $key (Key)) (let $seven 7)
    (set (least $one) 9) (set (least $two) 8) (set (only $one) 1) (set (only $three) 3) (run 1))";

TEST_F(ResidentTest, RulesSeeTypedEditsAndAPopTakesThemBack) {
  Make(absl::StrCat(kTyped, "(push)"));
  const uint32_t next = InfoOf(Image()).next_class_id;
  Must(knaster().AddRows("e", RowOf(next, "Neg", {IdOf("$minus")})));
  Do("(run 1)");
  EXPECT_THAT(Must(knaster().TestEquality("e", client::ClassPairs{{.ids = {next}}, {.ids = {IdOf("$one")}}})).equal,
              ElementsAre(1));

  EXPECT_EQ(Merge(IdOf("$one"), IdOf("$two")), absl::OkStatus());
  EXPECT_EQ(Do("(check (= (Neg $two) $minus)) (extract (least $one))"), "8\n");
  Must(knaster().AddRows("e", RowOf(IdOf("$seven"), "least", {IdOf("$two")})));
  EXPECT_EQ(Do("(extract (least $one)) (print-size least)"), "7\n1\n");
  EXPECT_EQ(Do("(pop) (extract (least $one)) (print-size Neg)"), "9\n1\n");
}

TEST_F(ResidentTest, AFailedRequestPutsBackTheFactsThatItPopped) {
  Make("(relation r (i64)) (r 1) (push) (r 2) (delete (r 1)) (function f () i64 :merge new) (set (f) 3)");
  EXPECT_THAT(knaster().RunEgglog("e", R"((pop) (r 9000000000) (relation f (i64)) (f 1) (panic "no"))"),
              FailsWith(Code::kFailedPrecondition, "no"));
  EXPECT_EQ(Do("(print-function r :mode tsv) (extract (f))"), "2\n3\n");
  EXPECT_EQ(Do("(pop) (print-function r :mode tsv)"), "1\n");
}

TEST_F(ResidentTest, APushBeforeTheFirstRowOutlastsLaterUnions) {
  Make("(datatype M (A) (B)) (push) (A) (B)");
  Do("(union (A) (B))");
  Must(knaster().ImportImage("e", Must(knaster().ExportImage("e")).data));
  EXPECT_EQ(Do("(pop) (print-size A)"), "0\n");
}

TEST_F(ResidentTest, AnEditsRowOfARelationBecomesAFact) {
  Make(R"((datatype M (A) (B)) (relation r (M)) (relation s (M)) (let $a (A)) (let $b (B)) (r $a)
          (rule ((r x)) ((s x))) (run 1))");
  Must(knaster().AddRows("e", RowOf(InfoOf(Image()).next_class_id, "r", {IdOf("$b")})));
  EXPECT_EQ(Do("(run 1) (check (s $b)) (print-size r)"), "2\n");
  EXPECT_EQ(Must(knaster().DownloadEGraph("e")).egraph.rows.op.size(), 6);
  EXPECT_EQ(Merge(IdOf("$a"), IdOf("$b")), absl::OkStatus());
  EXPECT_EQ(Must(knaster().DownloadFacts("e", "s")).rows, 1);
}

TEST_F(ResidentTest, AnIllTypedEditIsRefusedAndChangesNothing) {
  Make(kTyped);
  const Bytes before = Must(knaster().ExportImage("e")).data;
  const uint32_t next = InfoOf(Image()).next_class_id, one = IdOf("$one"), key = IdOf("$key"), seven = IdOf("$seven");
  const auto add = [&](const client::EGraph& row) { return knaster().AddRows("e", row); };
  EXPECT_THAT(add(RowOf(next, "Neg", {key})), FailsWith(Code::kInvalidArgument, "child 0 to be of the sort \"M\""));
  EXPECT_THAT(add(RowOf(key, "Neg", {one})), FailsWith(Code::kInvalidArgument, "its class to be"));
  EXPECT_THAT(add(RowOf(next, "Num", {one})), FailsWith(Code::kInvalidArgument, "of the sort \"i64\""));
  EXPECT_THAT(add(RowOf(next, "Neg", {one, one})), FailsWith(Code::kInvalidArgument, "has 2 children"));
  EXPECT_THAT(add(RowOf(next, "unknown", {})), FailsWith(Code::kInvalidArgument, "no program has declared"));
  EXPECT_THAT(add(RowOf(seven, "only", {one})), FailsWith(Code::kFailedPrecondition, ":no-merge"));
  EXPECT_THAT(Merge(one, key), FailsWith(Code::kInvalidArgument, "would merge"));
  EXPECT_THAT(Merge(seven, one), FailsWith(Code::kInvalidArgument, "cannot be merged"));
  EXPECT_THAT(Merge(one, IdOf("$three")), FailsWith(Code::kFailedPrecondition, ":no-merge"));
  EXPECT_TRUE(Must(knaster().ExportImage("e")).data == before);
}

TEST_F(ResidentTest, OnlyAProgramThatChangesSomethingRaisesTheVersion) {
  Make(kTyped);
  const auto read = Must(knaster().RunEgglog("e", "(check (Neg $one)) (print-size Num) (extract (Neg (Num 1)))"));
  EXPECT_EQ(read.output, "3\n(Neg (Num 1))\n");
  EXPECT_EQ(read.image.version, 1);
  const auto added = Must(knaster().RunEgglog("e", "(print-size Num) (extract (Num 4)) (print-size Num)"));
  EXPECT_EQ(added.output, "3\n(Num 4)\n4\n");
  EXPECT_EQ(added.image.version, 2);
}

TEST_F(ResidentTest, SmallRequestsCopyNothing) {
  Make(Numbers(OnCuda() ? 1 << 13 : 1 << 17));
  const auto small_requests = [&](int n) {
    Do(absl::Substitute("(check (Num $0)) (print-size Num) (extract (Num $0))", n));
    Do(absl::Substitute("(push) (Neg (Num $0)) (union (Num $0) (Num 1)) (run 2) (pop)", n));
    Must(knaster().RunEgglog("e", absl::Substitute("(union (Num $0) (Neg (Num 2)))", n), {.dry_run = true}));
    Do(absl::Substitute("(union (Neg (Num $0)) (Num 3))", n));
    EXPECT_GT(Must(knaster().Search(client::Resident{"e"}, PatternOf("(Neg ?x)"))).matches, 0);
  };
  // The first ones build the indexes.
  for (int n = 10; n < 13; ++n) small_requests(n);
  const uint64_t size = Image().size_bytes;
  // Beside this, a tenth of the image is more than the peak has seen.
  Must(knaster().UploadBuffer("ballast", Bytes(2 * size)));
  const uint64_t used = MemoryUsed();
  for (int n = 20; n < 30; ++n) small_requests(n);
  EXPECT_LT(Must(knaster().GetInfo()).devices.at(0).memory_peak_bytes, used + size / 10);
}

TEST_F(ResidentTest, ChurnLeavesTheSizeFlatAndHeldIdsValid) {
  Make(R"((datatype M (Num i64) (Wide M M M M)) (function clock () i64 :merge new) (function text () String :merge new)
          (let $a (Num -1)) (let $b (Num -2)) (let $gone (Num -3)) (Num -4) (set (clock) 0) (Num 0)
          (rule ((= t (clock)) (= old (Num t)))
                ((set (clock) (+ t 1)) (set (text) (+ "round " (to-string t))) (delete (Num t)) (delete (Wide old old old old))
                 (let new (Num (+ t 1))) (Wide new new new new))))");
  const uint32_t a = IdOf("$a"), b = IdOf("$b");
  const uint32_t lost = Must(knaster().Search(client::Resident{"e"}, PatternOf("(Num -4)"))).values.at(0);
  Do("(union $a $b) (delete (Num -4))");
  const int rounds = OnCuda() ? 500 : 2500;
  uint64_t most = 0;
  for (int part = 0; part < 4; ++part) {
    Do(absl::StrCat("(run ", rounds, ")"));
    most = std::max(most, Image().size_bytes);
  }
  EXPECT_LT(most, 96 << 10);
  EXPECT_EQ(Do("(print-size Num) (print-size Wide) (extract (text))"),
            absl::StrCat("4\n1\n\"round ", 4 * rounds - 1, "\"\n"));
  const Ids held = {a, b, lost};
  EXPECT_THAT(Must(knaster().FindRepresentatives("e", {held})).representatives.ids, ElementsAre(a, a, lost));
  EXPECT_TRUE(Must(knaster().ListClasses("e", {Ids{lost}})).rows.op.empty());
  EXPECT_EQ(Merge(lost, a), absl::OkStatus());
  EXPECT_THAT(Must(knaster().FindRepresentatives("e", {held})).representatives.ids, ElementsAre(a, a, a));
}

}  // namespace
}  // namespace knaster::test
