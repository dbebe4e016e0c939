#include <bit>
#include <cstdlib>

#include "base/status_macros.h"
#include "client/formats/edge_list.h"
#include "client/formats/table.h"

namespace knaster::formats {
namespace {

absl::StatusOr<std::vector<std::string>> AsFields(absl::Span<const std::string> names, char separator) {
  std::vector<std::string> fields;
  fields.reserve(names.size());
  for (const std::string& name : names) {
    if (name.empty() || name.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      return absl::FailedPreconditionError(absl::StrCat("an edge list cannot hold the name ", Quoted(name)));
    }
    fields.push_back(AsField(name, separator));
  }
  return fields;
}

// Spells the parts of an edge as fields.
struct Spelling {
  std::string Node(uint64_t node) const { return nodes.empty() ? absl::StrCat(node + first_node_number) : nodes[node]; }

  std::string Kind(uint32_t mask, int32_t site) const {
    const size_t bit = std::countr_zero(mask);
    if (std::has_single_bit(mask) && bit < kinds.size()) return kinds[bit];
    if (site == 0) return absl::StrCat(mask);
    return site > 0 ? "call" : "ret";
  }

  std::string Site(int32_t site) const {
    const uint64_t number = std::abs(int64_t{site});
    return number <= sites.size() ? sites[number - 1] : absl::StrCat(number);
  }

  uint32_t first_node_number = 0;
  std::vector<std::string> nodes;
  std::vector<std::string> kinds;
  std::vector<std::string> sites;
};

}  // namespace

absl::Status WriteEdgeList(const client::GraphView& graph, char separator, Output& output) {
  Spelling spelling{.first_node_number = graph.first_node_number};
  KNASTER_ASSIGN_OR_RETURN(spelling.nodes, AsFields(graph.node_names, separator));
  KNASTER_ASSIGN_OR_RETURN(spelling.sites, AsFields(graph.site_names, separator));
  if (!graph.kinds.empty()) {
    KNASTER_ASSIGN_OR_RETURN(spelling.kinds, AsFields(graph.kind_names, separator));
  }
  const std::string gap(1, separator);
  if (graph.targets.empty()) output.Write("# no edges\n");
  for (uint64_t node = 0; node + 1 < graph.offsets.size(); ++node) {
    const std::string from = spelling.Node(node);
    for (uint64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
      const std::string to = spelling.Node(graph.targets[edge]);
      // A first edge that could be taken for a header needs a real one above it.
      if (edge == 0 && (IsHeaderWord(from) || IsHeaderWord(to))) output.Write("from", gap, "to\n");
      output.Write(from, gap, to);
      const int32_t site = graph.sites.empty() ? 0 : graph.sites[edge];
      if (!graph.kinds.empty() || site != 0) {
        output.Write(gap, spelling.Kind(graph.kinds.empty() ? 1 : graph.kinds[edge], site));
      }
      if (site != 0) output.Write(gap, spelling.Site(site));
      output.Write("\n");
    }
  }
  return absl::OkStatus();
}

}  // namespace knaster::formats
