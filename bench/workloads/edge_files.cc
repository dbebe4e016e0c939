#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

struct EdgeFileShape {
  std::string_view file;
  std::string_view header;
  char separator;
  uint32_t edges_per_node;
  // Whether a few nodes are the targets of most edges.
  bool skewed;
  std::string (*name_of)(uint32_t node, uint64_t bits);
};

// The nodes that node 0 reaches, as `knaster reach` prints them.
std::string ReachedText(const std::vector<std::string>& names, const std::vector<uint32_t>& ends) {
  std::vector<std::vector<uint32_t>> targets(names.size());
  for (size_t i = 0; i < ends.size(); i += 2) targets[ends[i]].push_back(ends[i + 1]);
  std::vector<uint32_t> depths(names.size(), kUnreached);
  std::vector<uint32_t> queue = {0};
  depths[0] = 0;
  for (size_t head = 0; head < queue.size(); ++head) {
    for (const uint32_t target : targets[queue[head]]) {
      if (depths[target] != kUnreached) continue;
      depths[target] = depths[queue[head]] + 1;
      queue.push_back(target);
    }
  }
  std::string text;
  for (const uint32_t node : ends) {
    if (depths[node] != kUnreached)
      absl::StrAppend(&text, names[node], "\t", std::exchange(depths[node], kUnreached), "\n");
  }
  return text;
}

void WriteEdgeFile(const EdgeFileShape& shape, uint32_t edges, Random& random, const Folder& folder) {
  constexpr uint32_t kEdgesOfMain = 8;
  const uint32_t nodes = edges / shape.edges_per_node + 1;
  std::vector<std::string> names = {"main"};
  while (names.size() < nodes) names.push_back(shape.name_of(names.size(), random.Bits()));
  std::vector<uint32_t> ends;
  std::string text(shape.header);
  for (uint32_t edge = 0; edge < edges; ++edge) {
    const uint32_t source = edge < kEdgesOfMain ? 0 : random.Below(nodes);
    const uint32_t target = random.Below(shape.skewed ? random.Below(nodes) + 1 : nodes);
    ends.insert(ends.end(), {source, target});
    absl::StrAppend(&text, names[source], std::string(1, shape.separator), names[target], "\n");
  }
  folder.WriteText(shape.file, text);
  const std::string answer = ReachedText(names, ends);
  folder.WriteExpected({Digest().Add(std::vector<char>(answer.begin(), answer.end()))});
}

}  // namespace

void WriteSymbolEdges(uint32_t edges, Random& random, const Folder& folder) {
  const auto name_of = [](uint32_t node, uint64_t bits) {
    return absl::StrFormat("lib%u::Class%u::method_%x(%s)", bits % 97, node / 16, node,
                           bits >> 32 & 1 ? "int, char*" : "");
  };
  WriteEdgeFile({"edges.tsv", "", '\t', 4, true, name_of}, edges, random, folder);
}

void WriteShortNameEdges(uint32_t edges, Random& random, const Folder& folder) {
  const auto name_of = [](uint32_t node, uint64_t) { return absl::StrCat("n", node); };
  WriteEdgeFile({"edges.csv", "from,to\n", ',', 10, false, name_of}, edges, random, folder);
}

}  // namespace knaster::bench
