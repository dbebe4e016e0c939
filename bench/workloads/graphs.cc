#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

constexpr uint64_t kEdgesPerNode = 16;
constexpr size_t kSources = 5;
constexpr size_t kBatchSources = 512;

using Edge = std::pair<uint32_t, uint32_t>;

struct Csr {
  std::vector<uint64_t> offsets;
  std::vector<uint32_t> targets;
};

// Sorts each row and closes the gaps that its repeats leave.
void DropRepeats(Csr& graph) {
  const auto targets = graph.targets.begin();
  auto row = targets, kept = targets;
  for (size_t node = 1; node < graph.offsets.size(); ++node) {
    const auto next_row = targets + static_cast<ptrdiff_t>(graph.offsets[node]);
    std::sort(row, next_row);
    for (const auto end = std::unique(row, next_row); row != end; ++row) *kept++ = *row;
    graph.offsets[node] = kept - targets;
    row = next_row;
  }
  graph.targets.erase(kept, graph.targets.end());
}

Csr Undirected(uint32_t nodes, std::vector<Edge> edges) {
  std::erase_if(edges, [](Edge edge) { return edge.first == edge.second; });
  Csr graph{std::vector<uint64_t>(size_t{nodes} + 1), std::vector<uint32_t>(2 * edges.size())};
  for (auto [a, b] : edges) {
    ++graph.offsets[a];
    ++graph.offsets[b];
  }
  // Each offset starts at the end of its row, and is counted down to the beginning.
  std::partial_sum(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin());
  for (auto [a, b] : edges) {
    graph.targets[--graph.offsets[a]] = b;
    graph.targets[--graph.offsets[b]] = a;
  }
  DropRepeats(graph);
  return graph;
}

std::vector<uint32_t> Depths(const Csr& graph, uint32_t source) {
  std::vector<uint32_t> depths(graph.offsets.size() - 1, kUnreached);
  std::vector<uint32_t> queue = {source};
  depths[source] = 0;
  for (size_t head = 0; head < queue.size(); ++head) {
    const uint32_t node = queue[head];
    for (uint64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
      const uint32_t target = graph.targets[edge];
      if (depths[target] != kUnreached) continue;
      depths[target] = depths[node] + 1;
      queue.push_back(target);
    }
  }
  return depths;
}

// Up to half the nodes of a Kronecker graph are isolated, and nearly all others lie in one component.
bool ReachesLargeComponent(const std::vector<uint32_t>& depths) {
  return depths.size() - std::ranges::count(depths, kUnreached) >= depths.size() / 4;
}

void WriteSearches(uint32_t nodes, std::vector<Edge> edges, Random& random, const Folder& folder) {
  const Csr graph = Undirected(nodes, std::move(edges));
  std::vector<uint32_t> sources;
  std::vector<Digest> answers;
  while (sources.size() < kSources) {
    const uint32_t source = random.Below(nodes);
    const std::vector<uint32_t> depths = Depths(graph, source);
    if (!ReachesLargeComponent(depths)) continue;
    sources.push_back(source);
    answers.push_back(Digest().Add(depths));
  }
  folder.Write("offsets", graph.offsets);
  folder.Write("targets", graph.targets);
  folder.Write("sources", sources);
  folder.WriteExpected(answers);
}

// Descends into a quadrant of the adjacency matrix at each bit, with the chances 57%, 19%, 19% and 5%.
Edge DrawKroneckerEdge(uint32_t scale, Random& random) {
  constexpr uint32_t kDrawBits = 16, kDraws = 1 << kDrawBits;
  Edge edge;
  uint64_t bits = 0;
  for (uint32_t level = 0; level < scale; ++level, bits >>= kDrawBits) {
    if (level % (64 / kDrawBits) == 0) bits = random.Bits();
    const uint32_t percent = bits % kDraws * 100 / kDraws;
    const uint32_t quadrant = (percent >= 57) + (percent >= 76) + (percent >= 95);
    edge = {2 * edge.first + quadrant / 2, 2 * edge.second + quadrant % 2};
  }
  return edge;
}

uint32_t NodesAtScale(uint32_t scale) {
  QCHECK_LT(scale, 32u) << "node ids have 32 bits";
  return uint32_t{1} << scale;
}

std::vector<Edge> DrawKroneckerEdges(uint32_t scale, Random& random) {
  const uint32_t nodes = NodesAtScale(scale);
  std::vector<uint32_t> shuffled(nodes);
  std::iota(shuffled.begin(), shuffled.end(), 0);
  for (uint32_t i = 1; i < nodes; ++i) std::swap(shuffled[i], shuffled[random.Below(i + 1)]);
  std::vector<Edge> edges(kEdgesPerNode * nodes);
  for (Edge& edge : edges) edge = DrawKroneckerEdge(scale, random);
  for (Edge& edge : edges) edge = {shuffled[edge.first], shuffled[edge.second]};
  return edges;
}

}  // namespace

void WriteKroneckerGraph(uint32_t scale, Random& random, const Folder& folder) {
  WriteSearches(NodesAtScale(scale), DrawKroneckerEdges(scale, random), random, folder);
}

void WriteKroneckerBatch(uint32_t scale, Random& random, const Folder& folder) {
  const uint32_t nodes = NodesAtScale(scale);
  const Csr graph = Undirected(nodes, DrawKroneckerEdges(scale, random));
  std::vector<uint32_t> depths;
  do {
    depths = Depths(graph, random.Below(nodes));
  } while (!ReachesLargeComponent(depths));
  std::vector<uint32_t> component((size_t{nodes} + 31) / 32);
  for (uint32_t node = 0; node < nodes; ++node)
    component[node / 32] |= uint32_t{depths[node] != kUnreached} << node % 32;

  // The graph is undirected, so each source reaches just its component.
  std::vector<uint32_t> sources;
  Digest answer;
  while (sources.size() < kBatchSources) {
    const uint32_t source = random.Below(nodes);
    if (depths[source] == kUnreached) continue;
    sources.push_back(source);
    answer.Add(component);
  }
  folder.Write("offsets", graph.offsets);
  folder.Write("targets", graph.targets);
  folder.Write("sources", sources);
  folder.WriteExpected({answer});
}

void WriteUniformGraph(uint32_t scale, Random& random, const Folder& folder) {
  const uint32_t nodes = NodesAtScale(scale);
  std::vector<Edge> edges(kEdgesPerNode * nodes);
  for (Edge& edge : edges) edge = {random.Below(nodes), random.Below(nodes)};
  WriteSearches(nodes, std::move(edges), random, folder);
}

void WriteGridGraph(uint32_t side, Random& random, const Folder& folder) {
  const uint32_t nodes = side * side;
  std::vector<Edge> edges;
  for (uint32_t node = 0; node < nodes; ++node) {
    if (node % side + 1 < side) edges.emplace_back(node, node + 1);
    if (node + side < nodes) edges.emplace_back(node, node + side);
  }
  WriteSearches(nodes, std::move(edges), random, folder);
}

}  // namespace knaster::bench
