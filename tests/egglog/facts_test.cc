// Relations and functions that are fact tables behave as their rows would, through merges, pops, stores and files.
#include <gmock/gmock.h>

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tests/egglog/reloading.h"

namespace knaster::egglog {
namespace {

using ::testing::HasSubstr;

// Each command of a random program, with `?` for a small number.
constexpr std::string_view kFactCommands[] = {
    "(edge ? ?)",
    "(edge ? ?)",
    "(edge ?000000000000 ?)",
    "(near (N ?) (N ?))",
    "(near (N ?) (N ?))",
    "(tag \"?\" ?.5)",
    "(set (least (N ?)) ?)",
    "(set (total (N ?)) ?)",
    "(set (last ?) ?) (set (last ?) ?)",
    "(union (N ?) (N ?))",
    "(delete (edge ? ?))",
    "(delete (path ? ?))",
    "(delete (least (N ?)))",
    "(run 1)",
    "(run 2)",
    "(run change 1)",
    "(push)",
};

constexpr std::string_view kFactRules = R"(
  (datatype Node (N i64))
  (relation edge (i64 i64))
  (relation path (i64 i64))
  (relation near (Node Node))
  (relation tag (String f64))
  (function least (Node) i64 :merge (min old new))
  (function total (Node) i64 :merge (+ old new))
  (function last (i64) i64 :merge new)
  (function paths () i64 :merge (+ old new))
  (rule ((edge a b)) ((path a b)))
  (rule ((path a b) (path b c)) ((path a c)))
  (rule ((path a b)) ((set (paths) 1)))
  (rule ((near a b) (= d (least a)) (< d 9)) ((set (least b) (+ d 1))))
  (rule ((near a b) (near b c) (near c a)) ((near b a)))
  (rule ((= v (last a)) (edge a b)) ((tag (to-string b) (to-f64 v))))
  (ruleset change)
  (rule ((edge a b) (edge b a)) ((delete (edge a b)) (delete (last a)) (set (last b) 7)) :ruleset change :naive))";

// It shows neither an order nor which of a class's terms was chosen.
std::string FactsOf(Workspace& workspace) {
  std::string text = workspace.Print(R"((push)
    (relation show (i64 i64 i64))
    (ruleset shown)
    (rule ((near (N a) (N b))) ((show 0 a b)) :ruleset shown)
    (rule ((= v (least (N a)))) ((show 1 a v)) :ruleset shown)
    (rule ((= v (total (N a)))) ((show 2 a v)) :ruleset shown)
    (run shown 1) (print-size) (print-function show) (print-function edge) (print-function path) (print-function tag)
    (print-function last) (print-function paths) (pop))");
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  std::ranges::sort(lines);
  return absl::StrJoin(lines, "\n");
}

void MakeAllRows(Workspace& workspace) {
  workspace.egraph = testing::Unwrap(WithFactsAsRows(*workspace.device, workspace.egraph, workspace.state));
}

TEST(FactsTest, GiveWhatRowsGiveThroughRandomPrograms) {
  for (uint32_t seed = 0; seed < testing::Scaled(40, 2); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Workspace facts;
    Workspace rows;
    ASSERT_EQ(facts.Print(kFactRules), "");
    ASSERT_EQ(rows.Print(kFactRules), "");
    MakeAllRows(rows);
    for (uint32_t step = 0, depth = 0; step < 60; ++step) {
      std::string command(depth > 0 && random() % 10 == 0 ? "(pop)"
                                                          : kFactCommands[random() % std::size(kFactCommands)]);
      for (char& digit : command) digit = digit == '?' ? static_cast<char>('1' + random() % 5) : digit;
      depth += (command == "(push)") - (command == "(pop)");
      ASSERT_EQ(facts.Print(command), rows.Print(command)) << command;
      if (random() % 8 == 0) {
        ASSERT_OK(Restore(Store(facts), facts));
      }
      if (step % 10 == 9) {
        ASSERT_EQ(FactsOf(facts), FactsOf(rows)) << step;
      }
    }
    EXPECT_EQ(facts.egraph.facts.active.size(), 8);
    EXPECT_TRUE(rows.egraph.facts.active.empty());
  }
}

// The numbers below `count`, in the relation `n`.
std::string NumbersBelow(uint32_t count) {
  return absl::StrFormat(R"((relation n (i64)) (n 0) (ruleset count)
    (rule ((n i) (< (+ (* 2 i) 1) %d)) ((n (+ (* 2 i) 1))) :ruleset count)
    (rule ((n i) (< (+ (* 2 i) 2) %d)) ((n (+ (* 2 i) 2))) :ruleset count)
    (run-schedule (saturate count)))",
                         count, count);
}

TEST(FactsTest, ABinaryFactTakesAtMost24BytesAtThePeak) {
  // Dense values get a matrix, and sparse ones a hash set.
  for (const uint32_t spacing : {1, 1000}) {
    Workspace workspace;
    const uint64_t nodes = testing::Scaled(1500, 500);
    ASSERT_EQ(workspace.Print(absl::StrCat(NumbersBelow(nodes), absl::StrReplaceAll(R"(
      (relation arc (i64 i64)) (relation way (i64 i64))
      (rule ((n i)) ((arc (* i S) (* (+ i 1) S)) (way (* i S) (* (+ i 1) S))))
      (rule ((way a b) (arc b c)) ((way a c))))",
                                                                                    {{"S", absl::StrCat(spacing)}}))),
              "");
    uint64_t peak = 0;
    const Outcome outcome =
        workspace.Run("(run-schedule (saturate (run)))", {.on_progress = [&](const IterationReport&) {
                        peak = std::max(peak, workspace.device->backend().budget().used());
                        return absl::OkStatus();
                      }});
    EXPECT_EQ(outcome.size.rows, nodes * (nodes + 1) / 2 + 2 * nodes);
    EXPECT_EQ(workspace.egraph.extent.rows + workspace.egraph.extent.classes, 0);
    // The rest is the scratch of a join.
    EXPECT_LE(peak, 24 * outcome.size.rows + (1 << 20));
  }
}

TEST(FactsTest, AMergeFindsTheFactsOfItsClassInALargeTable) {
  Workspace workspace;
  EXPECT_EQ(workspace.Print(absl::StrCat(NumbersBelow(3000), R"(
    (datatype Node (N i64)) (relation near (Node Node)) (function total (Node Node) i64 :merge (+ old new))
    (rule ((n i)) ((near (N i) (N (% i 2))) (set (total (N i) (N (% i 2))) 1)))
    (run 1) (union (N 5) (N 7)) (print-size near) (extract (total (N 5) (N 1)))
    (push) (union (N 0) (N 1)) (print-size near) (extract (total (N 1) (N 0))) (check (near (N 4) (N 1)))
    (pop) (print-size near) (fail (check (near (N 4) (N 1)))))")),
            "2999\n2\n2998\n2\n2999\n");
}

TEST(FactsTest, BecomeRowsWithoutFiringAgain) {
  for (const std::string_view needs_rows : {"(let $fact (seen 1))", "(subsume (seen 1))", "(extract (seen 1))"}) {
    Workspace workspace;
    ASSERT_EQ(workspace.Print(R"((relation seen (i64)) (function fired () i64 :merge (+ old new))
      (rule ((seen x)) ((set (fired) x))) (seen 1) (seen 10) (run 1) (seen 100) (push))"),
              "");
    workspace.Print(needs_rows);
    EXPECT_EQ(workspace.egraph.facts.active.size(), 1);
    ASSERT_OK(Restore(Store(workspace), workspace));
    EXPECT_EQ(workspace.Print("(run 1) (extract (fired)) (print-size seen)"), "111\n3\n");
    EXPECT_EQ(workspace.Print("(pop) (run 1) (extract (fired)) (print-size seen)"), "111\n3\n");
    EXPECT_EQ(workspace.egraph.facts.active.size(), 2);
  }
}

TEST(FactsTest, TheLastValueWinsEvenIfTheRowHadIt) {
  for (const std::string_view sort : {"i64", "V"}) {
    Workspace workspace;
    const std::string text =
        absl::StrCat("(datatype V (Of i64)) (function f () ", sort,
                     " :merge new) (set (f) <1>) (check (f)) (set (f) <2>) (set (f) <1>) (check (= (f) <1>))");
    EXPECT_EQ(
        workspace.Print(absl::StrReplaceAll(text, {{"<", sort == "V" ? "(Of " : ""}, {">", sort == "V" ? ")" : ""}})),
        "");
  }
}

TEST(FactsTest, AJoinReadsTheValueOfAGlobal) {
  Workspace workspace;
  EXPECT_EQ(workspace.Print(R"((let $n 99) (let $s "text") (let $x 2.5) (relation r (i64)) (r 1) (r 99)
    (function f (i64 String) f64 :merge (max old new))
    (rule ((r a) (< a $n)) ((set (f (+ a $n) $s) $x))) (rule ((r $n)) ((set (f $n $s) 0.5)))
    (run 1) (print-function f :mode tsv))"),
            "99\ttext\t0.5\n100\ttext\t2.5\n");
}

TEST(FactsTest, LongTuplesAreSortedHoweverManyBeginAlike) {
  for (const int64_t alike : {1, 10, 300}) {
    std::mt19937_64 random(alike);
    std::set<std::array<int64_t, 3>> sorted;
    std::string file, expected;
    for (int64_t i = 0, first = 0; i < 900; ++i) {
      if (i % alike == 0) first = static_cast<int64_t>(random());
      const std::array<int64_t, 3> tuple = {first, static_cast<int64_t>(random()) >> 62 << 62,
                                            static_cast<int64_t>(random() % 40)};
      sorted.insert(tuple);
      absl::StrAppend(&file, absl::StrJoin(tuple, "\t"), "\n");
    }
    for (const auto& tuple : sorted) absl::StrAppend(&expected, absl::StrJoin(tuple, "\t"), "\n");
    Workspace workspace;
    Program program = Workspace::ProgramOf(R"((relation r (i64 i64 i64)) (input r "r") (print-function r :mode tsv))");
    program.inputs["r"] = file;
    EXPECT_FALSE(workspace.Run(program).error.has_value());
    EXPECT_EQ(workspace.files[""], expected) << alike;
  }
}

TEST(FactsTest, OldValuesAreReclaimed) {
  Workspace workspace;
  const uint32_t steps = testing::Scaled(20000, 1500);
  EXPECT_EQ(workspace.Print(absl::StrFormat(
                R"((function high (String) i64 :merge (max old new)) (set (high "a") 0) (set (high "b") -1)
    (rule ((= v (high "a")) (< v %d)) ((set (high "a") (+ v 1))))
    (run-schedule (saturate (run))) (extract (high "a")) (extract (high "b")))",
                steps)),
            absl::StrCat(steps, "\n-1\n"));
  EXPECT_LT(workspace.egraph.facts.size, 1000);
}

TEST(FactsTest, InputReadsBackWhatIsWrittenAsTsv) {
  const std::string declare = "(function f (i64 String bool Unit) f64 :merge new)";
  Workspace writer;
  ASSERT_EQ(writer.Print(absl::StrCat(
                declare, R"((set (f -9223372036854775808 "a \"b\", é" true ()) -0.0) (set (f 1 "" false ()) NaN)
    (set (f 2 "#" false ()) 1e300) (print-function f :mode tsv :file "f.tsv"))")),
            "");
  Workspace reader;
  Program program = Workspace::ProgramOf(absl::StrCat(declare, R"((input f "f.tsv"))"));
  program.inputs["f.tsv"] = writer.files["f.tsv"];
  EXPECT_FALSE(reader.Run(program).error.has_value());
  EXPECT_EQ(reader.Print("(print-function f)"), writer.Print("(print-function f)"));
  EXPECT_THAT(reader.Print("(print-size f)"), HasSubstr("3"));
  EXPECT_THAT(writer.Print(R"((set (f 3 "a\tb" true ()) 1.0) (print-function f :mode tsv))"),
              HasSubstr("could not read the string"));
}

TEST(FactsTest, ALargeFileIsReadInPiecesAndInOrder) {
  const uint32_t lines = testing::Scaled(200'000, 40'000);
  std::string file;
  for (uint32_t i = 0; i < lines; ++i)
    absl::StrAppend(&file, "name ", i % 5000, "\t", i, i + 1 == lines ? "000000" : "", "\r\n");
  const auto host = testing::Unwrap(NewCpuBackend({.threads = 2}));
  // The second is no fact table, for its merge.
  for (const std::string_view merge : {"new", "(+ (count-matches \"\" \"a\") new)"}) {
    Workspace workspace;
    Program program = Workspace::ProgramOf(
        absl::StrCat("(function last (String) i64 :merge ", merge, R"() (fail (input last "bad")) (print-size last)
      (input last "good") (print-size last) (extract (last "name 0")) (extract (last "name 4999")))"));
    program.inputs = {{"good", file}, {"bad", file + "name\tx\n"}};
    EXPECT_FALSE(workspace.Run(program, {.host = host.get()}).error.has_value());
    EXPECT_EQ(workspace.files[""], absl::StrCat("0\n5000\n", lines - 5000, "\n", lines - 1, "000000\n"));
  }
}

TEST(FactsTest, AVeryWideTableIsLoadedToo) {
  std::string sorts = "String";
  std::string line = "a";
  for (int i = 0; i < 40; ++i) {
    sorts += " i64";
    absl::StrAppend(&line, "\t", i);
  }
  Workspace workspace;
  Program program =
      Workspace::ProgramOf(absl::StrCat("(relation r (", sorts, R"()) (input r "r") (print-function r :mode tsv))"));
  program.inputs["r"] = absl::StrCat(line, "\n", line, "\n");
  EXPECT_FALSE(workspace.Run(program).error.has_value());
  EXPECT_EQ(workspace.files[""], line + "\n");
}

TEST(FactsTest, TheRowLimitStopsAnExplosion) {
  for (const uint32_t count : {100U, testing::Scaled(100'000, 2000)}) {
    Workspace workspace;
    const Outcome outcome = workspace.Run(
        absl::StrCat(NumbersBelow(count), "(relation both (i64 i64)) (rule ((n a) (n b)) ((both a b))) (run 1)"),
        {.limits = {.rows = count + 500}});
    EXPECT_EQ(outcome.stop_reason, StopReason::kRowLimit);
    EXPECT_EQ(outcome.size.rows, count == 100 ? count + 500 : count);
  }
}

}  // namespace
}  // namespace knaster::egglog
