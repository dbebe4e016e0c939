// A state that is stored and restored goes on as it would have, and a stored one that was tampered with does no harm.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/egglog/syntax/reader.h"
#include "server/storage/sections.h"
#include "tests/egglog/reloading.h"

namespace knaster::egglog {
namespace {

using egraph::Row;
using ::testing::HasSubstr;
using testing::Scaled;
using testing::Unwrap;

// It has every kind of declaration and of value.
constexpr std::string_view kTour = R"(
  (datatype* (Math (Num i64) (Var String) (Add Math Math) (Mul Math Math :cost 5) (Any Math Math List :unextractable))
             (List (Nil) (Cons Math List)))
  (relation seen (Math bool f64 Unit))
  (function fired () i64 :merge (+ old new))
  (function label (Math) String :merge (+ old "," new))
  (function hidden (i64) Math :no-merge :internal-hidden)
  (ruleset tally)
  (unstable-combined-ruleset all tally later)
  (rule ((Add x y)) ((set (fired) 1)) :ruleset tally :name "both<=")
  (fail (birewrite (Mul x y) (Mul y x) :ruleset tally :name "both"))
  (ruleset later)
  (birewrite (Add x y) (Add y x) :ruleset later)
  (let x (Add (Var "é\n") (Num 1)))
  (let $text "text")
  (let $row (seen x true -0.5 ()))
  (rule ((= e (Num n))) ((set (label e) (to-string n)) (Any e x (Cons e (Nil)))) :ruleset later)
  (set (hidden 3) (Mul x (Num 2)))
  (run all 2)
  (push 2)
  (constructor Neg (Math) Math)
  (union (Num 1) (Num 2))
  (union (Neg (Num 1)) (Num 2))
  (subsume (Add (Var "é\n") (Num 1)))
  (push)
  (delete (hidden 3))
  (run all 2))";

constexpr std::string_view kTourReport = R"(
  (run all 2) (print-size) (extract (fired)) (extract x 5) (extract $text) (print-function label) (print-function seen)
  (union (Num 2) (Num 7)) (run all 2) (print-function label) (print-stats)
  (pop 2) (run all 2) (print-function label) (print-function Any) (extract (fired))
  (pop) (function Neg () f64 :no-merge) (set (Neg) 1.5) (run all 2) (print-size))";

std::vector<Source> CommandsOf(std::string_view text) {
  const Source whole = {{"t"}, std::string(text)};
  MemoryBudget budget(UINT64_MAX, "");
  Reader reader = Unwrap(Reader::Open(whole, budget));
  std::vector<Source> commands;
  for (Tree tree; Unwrap(reader.Next(tree));)
    commands.push_back({tree.origin.location(), std::string(tree.origin.text)});
  return commands;
}

void Reload(Workspace& workspace) { ASSERT_OK(Restore(Store(workspace), workspace)); }

TEST(StoredTest, GoesOnAlikeAfterEveryCommand) {
  ExpectReloadingChangesNothing(CommandsOf(absl::StrCat(kTour, kTourReport)), 1);
}

TEST(StoredTest, PrintsWhatOneRequestDoes) {
  const std::string text = absl::StrCat(kTour, absl::StrReplaceAll(kTourReport, {{"(print-stats)", ""}}));
  Workspace workspace;
  std::string printed;
  for (const Source& command : CommandsOf(text)) {
    printed += workspace.Print(command.text);
    Reload(workspace);
  }
  EXPECT_EQ(printed, Workspace().Print(text));
}

TEST(StoredTest, RulesDoNotFireAgain) {
  Workspace workspace;
  workspace.Run("(relation r (i64)) (function n () i64 :merge (+ old new)) (rule ((r x)) ((set (n) x))) (r 1) (run 1)");
  workspace.Run("(r 10)");
  Reload(workspace);
  EXPECT_EQ(workspace.Print("(run 3) (extract (n))"), "11\n");
}

// Which class survives a union decides which rows are new to the rule that counts.
TEST(StoredTest, RandomProgramsGoOnAlike) {
  for (uint32_t seed = 0; seed < Scaled(25, 2) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto leaf = [&] { return absl::StrCat("(L ", random() % 24, ")"); };
    std::string text = R"((datatype T (L i64) (P T T) (W T T T)) (function n () i64 :merge (+ old new))
                          (rule ((P x y)) ((set (n) 1))) (rule ((P x (P y z))) ((W x y z))) (set (n) 0))";
    for (int i = 0; i < 60; ++i) {
      const uint32_t choice = i < 25 ? 0 : random() % 10;
      absl::StrAppend(&text, choice < 3   ? absl::StrCat("(P ", leaf(), " (P ", leaf(), " ", leaf(), "))")
                             : choice < 6 ? absl::StrCat("(union ", leaf(), " ", leaf(), ")")
                             : choice < 7 ? absl::StrCat("(delete (P ", leaf(), " ", leaf(), "))")
                                          : "(run 1) (extract (n))");
    }
    ExpectReloadingChangesNothing(CommandsOf(text), 1 + seed % 3);
  }
}

TEST(StoredTest, KeepsBans) {
  std::string text = "(relation n (i64)) (n 0) (n 100) (n 200) (rule ((n x)) ((n (+ x 1)) (n (+ x 2))))";
  absl::StrAppend(&text, "(relation m (i64)) (m 0) (rule ((m x)) ((m (+ x 1))))");
  for (int i = 0; i < 12; ++i) text += "(run 1)";
  ExpectReloadingChangesNothing(CommandsOf(text), 1, {.back_off = rules::BackOff{2, 2}});
}

TEST(StoredTest, KeepsUploadedRowsOfAnyArityAndLiteralsWithoutDeclarations) {
  ExpectReloadingChangesNothing(CommandsOf(R"((extract (+ "a" "b")) (let $n 4) (push) (datatype T (op0) (op1 T))
                                              (rewrite (op1 x) x) (run 2) (print-size) (pop) (extract $n))"),
                                1, {}, {{7, 0, {}}, {9, 1, {7}}, {11, 1, {7, 9, 9}}, {12, 2, {11}}});
}

TEST(StoredTest, KeepsStatisticsAndThePlacesOfFaults) {
  Workspace workspace;
  workspace.Run(kTour);
  ASSERT_EQ(workspace.Print("\n\n  (relation r (i64))\n  (rule ((r y)) ((r (/ 1 y))))"), "");
  const auto statistics = [&] {
    workspace.Run("(print-stats :file \"s\")");
    return workspace.files["s"];
  };
  const std::string before = statistics();
  Reload(workspace);
  EXPECT_EQ(statistics(), before);
  EXPECT_THAT(before, HasSubstr(R"("updated":true)"));
  EXPECT_EQ(workspace.Print("(r 0) (run 1)"), "t:4:21: the primitive \"/\" failed: (/ 1 y)");
}

TEST(StoredTest, StoringChargesNothingAndASmallRequestChangesFewPages) {
  Workspace workspace;
  std::string text = "(datatype T (L String) (P T T)) (rewrite (P x y) (P y x))";
  for (uint32_t i = 0; i < Scaled(20000, 3000); ++i)
    absl::StrAppend(&text, "(let $g", i, " (P (L \"", i, "\") (L \"\")))");
  workspace.Run(text + "(run 2) (push)");
  MemoryBudget& device_budget = workspace.device->backend().budget();
  Sections before;
  {
    const Reservation all_of_host = testing::LeaveOnly(workspace.host_budget, 0);
    const Reservation all_of_device = testing::LeaveOnly(device_budget, 0);
    before = Store(workspace);
  }
  workspace.Run("(let $new (P $g1 (L \"new\"))) (rule ((L \"x\")) ((L \"y\"))) (run 2)");
  for (const auto& [name, bytes] : Store(workspace)) {
    if (!name.starts_with("egglog.")) continue;
    size_t changed = 0;
    for (size_t at = 0; at < bytes.size(); at += storage::kPageBytes) {
      changed += at >= before[name].size() ||
                 before[name].compare(at, storage::kPageBytes, bytes, at, storage::kPageBytes) != 0;
    }
    EXPECT_LE(changed, name.starts_with("egglog.push.") ? 0 : 3) << name;
  }
}

TEST(StoredTest, RefusesDeclarationsThatDoNotFitTheRows) {
  struct Case {
    std::string section;
    std::string from;
    std::string to;
    std::string message;
  };
  const std::vector<Case> cases = {
      {"declarations", "(A i64)", "(A f64)", "does not follow the declarations"},
      {"declarations", "(A i64)", "(A    )", "does not follow the declarations"},
      {"declarations", "(T) String", "(T) T     ", "cannot have facts with such columns"},
      {"declarations", "(T) String", "( ) String", "has the wrong length"},
      {"declarations", "function f (T) String :no-merge", "relation f (T)                 ", "has the wrong length"},
      {"declarations", "(A i64)", "(Z i64)", "\"Z\" is no op's name"},
      {"declarations", "((B 1))", "((B x))", "there is no variable or global"},
      {"declarations", "(ruleset r)", "(check    )", "no declaration"},
      {"declarations", "(ruleset r)", "(sort r)(x)", "not one expression"},
      {"declarations", "$name\3", "$name\5", "has a value of another type"},
      {"declarations", "$name\3", "$name\77", "has no declared sort"},
      {"declarations", "$name", "a ) (", "not one expression"},
      {"declarations", "$name", "a b c", "is no name"},
      {"strings", "two", "one", "comes twice"},
      {"strings", "two", "tw\xff", "wrong fields"},
      {"strings", "\4\3two", "", "a fact does not follow the declarations"},
      {"strings", "two", "tw", "ends within a record"},
      {"rule_times", "\3\2", "\3\77", "in the future"},
      {"header", "\3\4", "\3\1", "in the future"},
  };
  Workspace workspace;
  ASSERT_EQ(workspace.Print(R"((datatype T (A i64) (B i64)) (function f (T) String :no-merge) (ruleset r) (let $name 5)
                               (set (f (A 1)) "one") (set (f (A 2)) "two") (rule () ((B 1))) (run 1) (push))"),
            "");
  const Sections stored = Store(workspace);
  for (const std::string_view level : {"egglog.", "egglog.push.0."}) {
    for (const Case& test : cases) {
      // A push shares the others with the current level.
      if (level != "egglog." && test.section != "rule_times" && test.section != "header") continue;
      SCOPED_TRACE(absl::StrCat(level, test.section, ": ", test.to));
      Sections sections = stored;
      ASSERT_EQ(absl::StrReplaceAll({{test.from, test.to}}, &sections.at(absl::StrCat(level, test.section))), 1);
      EXPECT_REFUSAL(Restore(sections, workspace), kDataLoss, test.message);
    }
  }
}

TEST(StoredTest, RefusesRowsThatNoProgramMakes) {
  // The rows are false, (A false), 1.5 and (f 1.5), whose value is false.
  const auto restore_after = [](const std::function<void(std::vector<Row>&, Workspace&)>& tamper) {
    Workspace workspace;
    workspace.Run("(datatype T (A bool)) (function f (f64) bool :no-merge)");
    workspace.egraph = testing::Unwrap(WithFactsAsRows(*workspace.device, workspace.egraph, workspace.state));
    workspace.Run("(A false) (set (f 1.5) false) (run 1)");
    std::vector<Row> rows = workspace.device->Download(workspace.egraph.rows);
    tamper(rows, workspace);
    workspace.device->Write<Row>(rows, workspace.egraph.rows.data());
    return CheckRestorable(workspace);
  };
  EXPECT_OK(restore_after([](auto& rows, auto&) { ASSERT_EQ(rows[3].shape, Row::kFunction | 1); }));
  EXPECT_REFUSAL(restore_after([](auto& rows, auto&) { rows[0].bits[0] = 2; }), kDataLoss, "no value");
  EXPECT_REFUSAL(restore_after([](auto& rows, auto&) { rows[2].bits[1] = 0xFFF80001; }), kDataLoss, "no value");
  EXPECT_REFUSAL(restore_after([](auto& rows, auto&) { rows[2].eclass = rows[0].eclass; }), kDataLoss, "not alone");
  EXPECT_REFUSAL(restore_after([](auto& rows, auto&) { rows[1].eclass = rows[0].eclass; }), kDataLoss, "not follow");
  EXPECT_REFUSAL(restore_after([](auto& rows, auto&) { rows[1].shape |= Row::kFunction; }), kDataLoss, "not follow");
  EXPECT_REFUSAL(restore_after([](auto& rows, auto&) { rows[3].shape = 1; }), kDataLoss, "not follow");
  EXPECT_REFUSAL(restore_after([](auto& rows, auto&) { rows[3].op = 9; }), kDataLoss, "not follow");
  EXPECT_REFUSAL(restore_after([](auto& rows, auto&) { rows[3] = rows[1]; }), kDataLoss, "two rows are equal");
  EXPECT_REFUSAL(restore_after([](auto&, auto& workspace) { workspace.egraph.extent.pinned_rows = 5; }), kDataLoss,
                 "out of range");
  EXPECT_REFUSAL(
      restore_after([](auto&, auto& workspace) { workspace.device->FillBytes(workspace.egraph.stamps.data(), 1, 1); }),
      kDataLoss, "time of change");
}

TEST(StoredTest, RefusesFactsThatNoProgramMakes) {
  Workspace workspace;
  ASSERT_EQ(workspace.Print("(datatype T (A) (B)) (relation r (T bool)) (r (A) true) (r (B) true) (r (B) false)"
                            "(delete (r (B) false))"),
            "");
  const auto restore_with = [&](const std::string& section, const std::vector<uint32_t>& words) {
    Sections sections = Store(workspace);
    sections.at("egglog.facts.0." + section).assign(reinterpret_cast<const char*>(words.data()), 4 * words.size());
    Workspace other;
    other.Run("(datatype T (A) (B)) (relation r (T bool))");
    return Restore(sections, other);
  };
  EXPECT_OK(restore_with("tuples", {0, 1, 1, 0, 1, 1}));
  EXPECT_REFUSAL(restore_with("tuples", {7, 1, 7, 0, 7, 1}), kDataLoss, "does not follow");
  EXPECT_REFUSAL(restore_with("tuples", {0, 2, 1, 2, 1, 2}), kDataLoss, "does not follow");
  EXPECT_REFUSAL(restore_with("tuples", {1, 1, 1, 1, 1, 1}), kDataLoss, "the same arguments");
  EXPECT_REFUSAL(restore_with("kills", {3}), kDataLoss, "before it is made");
}

TEST(StoredTest, TimeDoesNotWrapAround) {
  Workspace workspace;
  workspace.Run("(relation r (i64)) (r 0) (rule ((r x)) ((r (+ x 1)))) (run 1)");
  workspace.egraph.extent.epoch = egraph::Epoch(UINT32_MAX - 1);
  Reload(workspace);
  EXPECT_EQ(workspace.Print("(run 1) (print-size r)"), "3\n");
  EXPECT_REFUSAL(workspace.Open()->Run(Workspace::ProgramOf("(run 1)"), {}).status(), kResourceExhausted,
                 "at most 4294967293 iterations");
}

TEST(StoredTest, MutatedSectionsAreRefusedOrHarmless) {
  Workspace workspace;
  ASSERT_EQ(workspace.Print(kTour), "");
  const Sections stored = Store(workspace);
  const Program report = Workspace::ProgramOf(kTourReport);
  std::mt19937 random(1);
  uint32_t accepted = 0;
  const uint32_t rounds = Scaled(1500, 40);
  for (uint32_t round = 0; round < rounds; ++round) {
    Sections sections = stored;
    auto& [name, bytes] = *std::next(sections.begin(), static_cast<ptrdiff_t>(random() % sections.size()));
    SCOPED_TRACE(absl::StrCat("round ", round, ", ", name));
    const size_t at = random() % (bytes.size() + 1);
    if (const uint32_t choice = random() % 8; choice == 0) {
      bytes.resize(at);
    } else if (choice == 1 || at == bytes.size()) {
      bytes += bytes.substr(at / 4 * 4);
    } else if (choice < 4) {
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
    } else {
      bytes[at / 4 * 4] = static_cast<char>(random() % 24);
    }
    const absl::Status status = Restore(sections, workspace);
    ASSERT_TRUE(status.ok() || absl::IsDataLoss(status)) << status;
    if (!status.ok()) continue;
    ++accepted;
    const absl::StatusOr<Outcome> outcome = workspace.Open()->Run(report, {.limits = {.rows = 10000}});
    ASSERT_OK(outcome.status());
    workspace.Keep();
    if (outcome->error.has_value()) continue;
    ASSERT_OK(CheckRestorable(workspace));
  }
  EXPECT_GT(accepted, rounds / 20);
  EXPECT_LT(accepted, rounds - rounds / 5);
}

}  // namespace
}  // namespace knaster::egglog
