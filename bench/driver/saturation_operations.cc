#include <unistd.h>

#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "bench/driver/operations.h"
#include "client/formats/egglog_program.h"

namespace knaster::bench {
namespace {

// Rules are cached by the declarations before them, so a new first one makes each pass compile them as a peer does.
std::string NewDeclaration(int pass) { return absl::StrCat("(sort Benchmark", getpid(), "Pass", pass, ") "); }

client::RunEgglogResult TimeProgram(const Run& run, const std::string& program, int pass) {
  const std::string text = NewDeclaration(pass) + program;
  client::RunEgglogResult result =
      Timed("seconds", [&] { return run.client.RunEgglog(kImage, text, {.egraph = client::EGraphView()}); });
  QCHECK_EQ(result.statistics.cache_hits, 0u) << "the cache should have been cold";
  run.ReportDeviceTime(result.statistics);
  return result;
}

// Appends the nodes of text such as "(Add ?a X1)", and returns the place of its root.
uint32_t Parse(std::string_view text, std::vector<client::TermNode>& nodes) {
  std::vector<client::TermNode> open = {{}};
  const std::string spaced = absl::StrReplaceAll(text, {{")", " )"}});
  for (const std::string_view word : absl::StrSplit(spaced, ' ')) {
    if (word.starts_with('(')) {
      open.push_back({client::Op{std::string(word.substr(1))}});
      continue;
    }
    if (word == ")") {
      nodes.push_back(std::move(open.back()));
      open.pop_back();
    } else if (word.starts_with('?')) {
      nodes.push_back({client::PatternVariable{std::string(word)}});
    } else {
      nodes.push_back({client::Op{std::string(word)}});
    }
    open.back().children.push_back(nodes.size() - 1);
  }
  return nodes.size() - 1;
}

std::vector<std::string> LinesOf(const Run& run, std::string_view file) {
  return absl::StrSplit(run.workload.ReadText(file), '\n', absl::SkipEmpty());
}

double SumOfLines(std::string_view text) {
  double sum = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    double number = 0;
    QCHECK(absl::SimpleAtod(line, &number)) << line;
    sum += number;
  }
  return sum;
}

}  // namespace

void SaturateBatch(const Run& run) {
  std::vector<client::Rule> rules;
  for (const std::string& line : LinesOf(run, "rewrites")) {
    const std::pair<std::string_view, std::string_view> sides = absl::StrSplit(line, '\t');
    client::Rule& rule = rules.emplace_back();
    rule.query.terms = {Parse(sides.first, rule.nodes)};
    rule.unions = {{rule.query.terms[0], Parse(sides.second, rule.nodes)}};
  }
  std::vector<client::BatchProblem> problems;
  for (const std::string& line : LinesOf(run, "terms")) {
    client::Terms& terms = problems.emplace_back().terms;
    terms.roots = {Parse(line, terms.nodes)};
  }
  run.Repeat([&](int /*pass*/) {
    const auto batch = Timed("seconds", [&] { return run.client.SaturateBatch("", problems, rules); });
    run.ReportDeviceTime(batch.statistics);
    Digest answer;
    for (const auto& [status, summary, extraction] : batch.results) {
      QCHECK_OK(status);
      answer.AddCount(summary.rows).AddCount(summary.classes).AddCount(extraction.terms.children_len.size());
    }
    ReportAnswer(0, answer);
  });
  run.ReportDevicePeak();
}

void Saturate(const Run& run) {
  const std::string program = run.workload.ReadText("program.egg");
  run.Repeat([&](int pass) {
    const client::SaturationSummary summary = TimeProgram(run, program, pass).summary;
    ReportAnswer(0, Digest().AddCount(summary.rows).AddCount(summary.classes));
    run.ReportImageBytes();
    OrExit(run.client.DeleteImage(kImage));
  });
  run.ReportDevicePeak();
}

void RunProgram(const Run& run) {
  const std::string program = run.workload.ReadText("program.egg");
  const std::string question = run.workload.ReadText("question.egg");
  run.Repeat([&](int pass) {
    TimeProgram(run, program, pass);
    ReportAnswer(0, Digest().Add(OrExit(run.client.RunEgglog(kImage, question)).output));
    OrExit(run.client.DeleteImage(kImage));
  });
  run.ReportDevicePeak();
}

void RunOnFacts(const Run& run) {
  const std::string folder = run.workload.path().string();
  const std::string question = run.workload.ReadText("question.egg");
  run.Repeat([&](int pass) {
    const client::RunEgglogResult result = Timed("seconds", [&] {
      client::EgglogProgram program = OrExit(formats::ReadEgglogProgram({folder + "/program.egg"}, folder)).program;
      program.sources.at(0).text.insert(0, NewDeclaration(pass));
      return run.client.RunEgglog(kImage, program, {.egraph = client::EGraphView()});
    });
    QCHECK_EQ(result.statistics.cache_hits, 0u) << "the cache should have been cold";
    run.ReportDeviceTime(result.statistics);
    const std::string sizes = OrExit(run.client.RunEgglog(kImage, question)).output;
    ReportAnswer(0, Digest().Add(sizes));
    Report("facts", SumOfLines(sizes));
    OrExit(run.client.DeleteImage(kImage));
  });
  run.ReportDevicePeak();
}

void SmallCalls(const Run& run, bool durable) {
  constexpr size_t kCallsARound = 7;
  const std::string program = run.workload.ReadText("program.egg");
  Timed("load_seconds", [&] {
    return run.client.RunEgglog(kImage, program,
                                {.egraph = client::EGraphView(), .change = {.retention = {.durable = durable}}});
  });
  Digest printed;
  size_t calls = 0;
  double round_seconds = 0;
  for (const std::string& line : LinesOf(run, "calls")) {
    const std::pair<std::string, std::string> call = absl::StrSplit(line, '\t');
    const auto& [kind, text] = call;
    Timed("an empty call", [&] { return run.client.GetInfo(); });
    const Stopwatch stopwatch;
    if (kind == "search") {
      QCHECK_EQ(OrExit(run.client.Search(client::Resident{std::string(kImage)}, text)).matches, 2u) << text;
    } else {
      printed.Add(OrExit(run.client.RunEgglog(kImage, text)).output);
    }
    const double seconds = stopwatch.Seconds();
    Report(kind, seconds);
    round_seconds += seconds;
    if (++calls % kCallsARound == 0) Report("seconds", std::exchange(round_seconds, 0) / kCallsARound);
  }
  ReportAnswer(0, printed);
  run.ReportDevicePeak();
}

}  // namespace knaster::bench
