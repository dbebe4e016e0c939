#include "client/formats/numbered_edges.h"

#include <array>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/huge_pages.h"

namespace knaster::formats {

void EdgeShare::RefuseRange(std::string_view line, uint64_t source, uint64_t target, uint64_t nodes) {
  findings.Refuse(line.begin(),
                  absl::StrCat("entry (", source, ", ", target, ") is out of range: ids run from 1 to ", nodes));
}

void EdgeShare::Reserve(size_t edges) {
  ReserveHugePages(sources, edges);
  ReserveHugePages(targets, edges);
}

// The first share has reserved room for about all of them.
EdgeShare JoinShares(std::span<EdgeShare> shares) {
  EdgeShare all = std::move(shares[0]);
  for (const EdgeShare& share : shares.subspan(1)) {
    all.entries += share.entries;
    all.findings.Append(share.findings);
  }
  InParallel(shares.size() > 1 ? 2 : 0, [&](size_t i) {
    const auto column = i == 0 ? &EdgeShare::sources : &EdgeShare::targets;
    for (EdgeShare& share : shares.subspan(1)) {
      const std::vector<uint32_t> ids = std::move(share.*column);
      (all.*column).insert((all.*column).end(), ids.begin(), ids.end());
    }
  });
  return all;
}

absl::Status CheckNodeCount(const Input& input, std::string_view line, uint64_t nodes) {
  if (nodes <= std::numeric_limits<uint32_t>::max()) return absl::OkStatus();
  return input.ErrorAt(line.begin(), absl::StrCat(nodes, " nodes are more than 32-bit ids can number"));
}

GraphFile NumberedGraph(EdgeShare edges, uint64_t nodes, bool undirected) {
  return {.graph = {.node_count = nodes,
                    .sources = std::move(edges.sources),
                    .targets = std::move(edges.targets),
                    .first_node_number = 1},
          .undirected = undirected};
}

void WriteNumberedEdges(const client::GraphView& graph, std::string_view before, std::string_view after,
                        Output& output) {
  WriteEdges(graph, output, [&](uint32_t source, size_t edge, std::string& text) {
    std::array<char, 32> ids;
    char* end = PutNumber(source + 1, ids.data());
    *end++ = ' ';
    end = PutNumber(graph.targets[edge] + 1, end);
    text.append(before).append(ids.data(), end - ids.data()).append(after);
  });
}

}  // namespace knaster::formats
