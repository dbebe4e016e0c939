#include "client/formats/dimacs.h"

#include <algorithm>
#include <atomic>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/numbered_edges.h"

namespace knaster::formats {
namespace {

constexpr std::string_view kGraphProblems[] = {"sp",  "edge", "edges", "col", "max", "min",
                                               "asn", "tw",   "td",    "ds",  "cep"};
constexpr std::string_view kOtherProblems[] = {"cnf", "wcnf"};

struct ProblemLine {
  std::string_view line;
  std::string problem;
  uint64_t nodes = 0;
  uint64_t edges = 0;
  bool ok = false;
};

// The letter that says what a line is, in lower case. A comment or a blank line gives 'c', and a bare edge 0.
char TakeLineType(Words& words) {
  const std::string_view rest = words.rest();
  if (rest.empty() || rest.starts_with('#') || rest.starts_with('%')) return 'c';
  if (absl::ascii_isdigit(rest[0])) return 0;
  const std::string_view word = words.Take();
  return word.size() == 1 ? absl::ascii_tolower(word[0]) : '?';
}

ProblemLine ReadProblemLine(Lines& lines) {
  while (const std::optional<std::string_view> line = lines.Next()) {
    Words words(*line);
    const char type = TakeLineType(words);
    if (type == 'c') continue;
    ProblemLine found{.line = *line, .problem = absl::AsciiStrToLower(words.Take())};
    found.ok = type == 'p' && words.TakeNumber(found.nodes) && words.TakeNumber(found.edges);
    return found;
  }
  return {.line = lines.rest()};
}

}  // namespace

bool HasDimacsBanner(const Input& input) {
  Lines lines(input.text());
  const ProblemLine header = ReadProblemLine(lines);
  return header.ok &&
         std::ranges::count(kGraphProblems, header.problem) + std::ranges::count(kOtherProblems, header.problem) > 0;
}

absl::StatusOr<GraphFile> ReadDimacs(const Input& input) {
  Lines lines(input.text());
  const ProblemLine header = ReadProblemLine(lines);
  if (!header.ok) {
    KNASTER_RETURN_IF_ERROR(input.CheckText(header.line, header.line.begin()));
    return input.ErrorAt(header.line.begin(),
                         "expected DIMACS's line \"p PROBLEM NODES EDGES\"; for an edge list, pass --format edges");
  }
  if (std::ranges::count(kOtherProblems, header.problem) > 0) {
    return input.ErrorAt(header.line.begin(), "this is a DIMACS formula, not a graph");
  }
  KNASTER_RETURN_IF_ERROR(CheckNodeCount(input, header.line, header.nodes));
  std::atomic<bool> has_arcs = false;
  EdgeShare edges =
      ReadEdgeLines(lines.rest(), header.problem == "sp" ? 1 : 2, [&](std::string_view line, EdgeShare& share) {
        Words words(line);
        const char type = TakeLineType(words);
        if (type == 'c' || type == 'n') return;
        uint64_t source = 0;
        uint64_t target = 0;
        if ((type != 'a' && type != 'e' && type != 0) || !words.TakeNumber(source) || !words.TakeNumber(target)) {
          return share.findings.Refuse(line.begin(),
                                       absl::StrCat("expected \"a U V\" or \"e U V\", but found ", Quoted(line)));
        }
        if (type == 'a' && !has_arcs.load(std::memory_order_relaxed)) has_arcs = true;
        share.Add(line, source, target, header.nodes, /*both_ways=*/type != 'a');
      });
  KNASTER_RETURN_IF_ERROR(edges.findings.Report(input, {}));
  // Some files for colouring count each edge twice.
  const bool counts_twice = (header.problem == "col" || header.problem == "edge") && 2 * edges.entries == header.edges;
  if (edges.entries != header.edges && !counts_twice) {
    return input.ErrorAt(header.line.begin(),
                         absl::StrCat("this line announces ", header.edges, " edges, but there are ", edges.entries,
                                      edges.entries < header.edges ? ", so the file is truncated" : ""));
  }
  return NumberedGraph(std::move(edges), header.nodes, !has_arcs);
}

void WriteDimacs(const client::GraphView& graph, Output& output) {
  output.Write("p sp ", NodeCountOfCsr(graph), " ", graph.targets.size(), "\n");
  WriteNumberedEdges(graph, "a ", " 1\n", output);
}

}  // namespace knaster::formats
