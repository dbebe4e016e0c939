#include "client/formats/metis.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "base/huge_pages.h"
#include "base/status_macros.h"
#include "client/formats/numbered_edges.h"

namespace knaster::formats {
namespace {

constexpr char kOrEdgeList[] = "; if this is an edge list and no METIS graph, pass --format edges";

struct MetisHeader {
  std::string_view line;
  uint64_t nodes = 0;
  uint64_t edges = 0;
  // How many numbers begin a node's line, and whether one follows each neighbour.
  uint64_t node_values = 0;
  bool has_edge_weights = false;
};

std::optional<MetisHeader> ReadMetisHeader(Lines& lines) {
  std::optional<std::string_view> line = lines.Next();
  while (line.has_value() && (Words(*line).rest().empty() || Words(*line).rest().starts_with('%'))) line = lines.Next();
  if (!line.has_value()) return std::nullopt;
  MetisHeader header{.line = *line};
  Words words(*line);
  uint64_t format = 0;
  uint64_t weights = 1;
  if (!words.TakeNumber(header.nodes) || !words.TakeNumber(header.edges)) return std::nullopt;
  if (words.TakeNumber(format)) words.TakeNumber(weights);
  // Its three digits say whether nodes have sizes, nodes have weights, and edges have weights.
  if (!words.rest().empty() || format > 111 || format % 100 > 11 || format % 10 > 1) return std::nullopt;
  header.node_values = format / 100 + format / 10 % 10 * std::min<uint64_t>(weights, UINT32_MAX);
  header.has_edge_weights = format % 10 == 1;
  return header;
}

// A share's sources are the number of neighbours on each of its lines.
void ReadNeighbours(const MetisHeader& header, std::string_view line, EdgeShare& share) {
  Words words(line);
  if (words.rest().starts_with('%')) return;
  for (uint64_t i = 0; i < header.node_values && !words.rest().empty(); ++i) words.Take();
  const size_t before = share.targets.size();
  while (!words.rest().empty()) {
    const std::string_view word = words.rest();
    uint64_t neighbour = 0;
    if (!words.TakeNumber(neighbour) || neighbour - 1 >= header.nodes) {
      return share.findings.Refuse(line.begin(), absl::StrCat(Quoted(Words(word).Take()), " is not a node from 1 to ",
                                                              header.nodes, kOrEdgeList));
    }
    if (header.has_edge_weights && words.Take().empty()) {
      return share.findings.Refuse(line.begin(), absl::StrCat("the last neighbour has no weight", kOrEdgeList));
    }
    share.targets.push_back(neighbour - 1);
  }
  share.sources.push_back(share.targets.size() - before);
}

// The finaliser of SplitMix64.
uint64_t Mixed(uint64_t key) {
  key += 0x9E3779B97F4A7C15;
  key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9;
  key = (key ^ key >> 27) * 0x94D049BB133111EB;
  return key ^ key >> 31;
}

// The hash of each edge cancels that of its reverse, so no sorting is needed.
bool IsSymmetricWithoutLoops(const client::GraphView& graph) {
  std::atomic<uint64_t> total = 0;
  InRanges(NodeCountOfCsr(graph), [&](size_t begin, size_t end) {
    uint64_t sum = 0;
    for (uint64_t node = begin; node < end; ++node) {
      for (uint64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
        const uint64_t other = graph.targets[edge];
        const uint64_t hash = Mixed(std::min(node, other) << 32 | std::max(node, other));
        sum += node <= other ? hash : -hash;
      }
    }
    total += sum;
  });
  return total == 0;
}

}  // namespace

bool HasMetisHeader(const Input& input) {
  Lines lines(input.text());
  return ReadMetisHeader(lines).has_value();
}

bool IsMetis(const Input& input) {
  Lines lines(input.text());
  const std::optional<MetisHeader> header = ReadMetisHeader(lines);
  if (!header.has_value() || header->edges == 0) return false;
  // The sizes spare nearly every edge list a second reading.
  constexpr double kMostBytesPerNumber = 24;
  const double numbers = static_cast<double>(header->nodes) * static_cast<double>(header->node_values + 1) +
                         4 * static_cast<double>(header->edges);
  const size_t bytes = lines.rest().size();
  if (header->edges > bytes / 4 + 1 || static_cast<double>(bytes) > kMostBytesPerNumber * numbers) return false;
  const size_t line_count = CountLines(lines.rest());
  return line_count >= header->nodes && line_count / 2 <= header->nodes && ReadMetis(input).ok();
}

absl::StatusOr<GraphFile> ReadMetis(const Input& input) {
  Lines lines(input.text());
  const std::optional<MetisHeader> found = ReadMetisHeader(lines);
  if (!found.has_value()) {
    return input.ErrorAt(input.text().begin(),
                         absl::StrCat("expected a first line \"NODES EDGES [FORMAT [WEIGHTS]]\"", kOrEdgeList));
  }
  const MetisHeader& header = *found;
  const auto refuse = [&](const auto&... cause) {
    return input.ErrorAt(header.line.begin(), absl::StrCat(cause..., kOrEdgeList));
  };
  KNASTER_RETURN_IF_ERROR(CheckNodeCount(input, header.line, header.nodes));
  const size_t degree = std::min<uint64_t>(header.edges / (header.nodes + 1), 32) * 2 + 2;
  EdgeShare read = ReadEdgeLines(lines.rest(), degree,
                                 [&](std::string_view line, EdgeShare& share) { ReadNeighbours(header, line, share); });
  KNASTER_RETURN_IF_ERROR(read.findings.Report(input, {}));

  // A last node without neighbours has a blank line, which cannot be told from the blank lines that end many a file.
  std::vector<uint32_t>& degrees = read.sources;
  while (degrees.size() > header.nodes && degrees.back() == 0) degrees.pop_back();
  if (degrees.size() + 1 == header.nodes) degrees.push_back(0);
  if (degrees.size() != header.nodes) {
    return refuse("this line announces ", header.nodes, " nodes, but ", degrees.size(), " lines follow");
  }
  if (read.targets.size() % 2 != 0 || read.targets.size() / 2 != header.edges) {
    return refuse("this line announces ", header.edges,
                  " edges, each of which stands at both ends, but the nodes have ", read.targets.size(), " neighbours");
  }
  GraphFile file{.graph = {.targets = std::move(read.targets), .first_node_number = 1}, .undirected = true};
  std::vector<uint64_t>& offsets = file.graph.offsets;
  ReserveHugePages(offsets, degrees.size() + 1);
  offsets.push_back(0);
  for (const uint32_t count : degrees) offsets.push_back(offsets.back() + count);
  if (!IsSymmetricWithoutLoops(file.graph)) return refuse("a node lists itself, or one that does not list it");
  return file;
}

absl::Status WriteMetis(const client::GraphView& graph, Output& output) {
  if (!IsSymmetricWithoutLoops(graph)) {
    return absl::FailedPreconditionError(
        "METIS holds only an undirected graph without loops; choose another format, such as .mtx");
  }
  output.Write(NodeCountOfCsr(graph), " ", graph.targets.size() / 2, "\n");
  WriteInParallel(NodeCountOfCsr(graph), output, [&](size_t begin, size_t end, std::string& text) {
    for (size_t node = begin; node < end; ++node) {
      for (uint64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
        absl::StrAppend(&text, edge == graph.offsets[node] ? "" : " ", graph.targets[edge] + 1);
      }
      text += '\n';
    }
  });
  return absl::OkStatus();
}

}  // namespace knaster::formats
