// Level by level, as in reach.cc. A level reads `previous`, which is `masks` as the last level left it, and writes
// `masks`. It pushes single words, which are called cells, from a queue, or else every open node pulls whole masks.
// A search is live while it has a frontier, and a node is open while it lacks a live search.
#include "kernels/graph/spread.h"

#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/graph/derived.h"
#include "kernels/graph/edges.h"

namespace knaster::graph {
namespace {

// Work is counted in pulled edges. Nodes count too, so that a level never costs more than a constant times its
// frontier.
constexpr uint64_t kWorkPerPushedEdge = 4;
constexpr uint64_t kWorkPerOpenNode = 4;

// A pull asks whether a node has every live search after this many edges.
constexpr uint64_t kEdgesPerTest = 8;
constexpr uint64_t kPrefetchDistance = 24;

// Plain reads and writes of a whole mask, which the compiler vectorises.
template <uint32_t kWords>
struct Mask {
  KNASTER_HD static Mask Of(const uint64_t* masks, uint64_t node) {
    Mask mask{};
    mask.Add(masks, node);
    return mask;
  }
  KNASTER_HD void Add(const uint64_t* masks, uint64_t node) {
    for (uint32_t i = 0; i < kWords; ++i) words[i] |= masks[node * kWords + i];
  }
  KNASTER_HD void Store(uint64_t* masks, uint64_t node) const {
    for (uint32_t i = 0; i < kWords; ++i) masks[node * kWords + i] = words[i];
  }
  KNASTER_HD bool Covers(const Mask& other) const {
    uint64_t lacking = 0;
    for (uint32_t i = 0; i < kWords; ++i) lacking |= other.words[i] & ~words[i];
    return lacking == 0;
  }

  uint64_t words[kWords];
};

// Looks first, since most bits are there already.
KNASTER_HD void Merge(uint64_t& word, uint64_t bits) {
  if (bits & ~atomic::Load(word)) atomic::Or(word, bits);
}

struct Frontier {
  // Its size, whether it is queued or a set of nodes.
  uint64_t cells;
  uint64_t edges;
  // An estimate of a pull's cost, which only steers.
  uint64_t pull_work;
  uint64_t depth;
  // At least the live searches. It is stale while the frontier is queued.
  uint64_t live[kWideMaskWords];
};

struct BeginSpread {
  KNASTER_HD void operator()() const {
    progress->cells = progress->edges = 0;
    ++progress->depth;
  }

  Frontier* progress;
};

struct ClearLive {
  KNASTER_HD void operator()() const {
    for (uint64_t& word : progress->live) word = 0;
  }

  Frontier* progress;
};

struct CellEdges {
  uint64_t begin;
  uint64_t end;
  uint64_t word;
  uint64_t bits;
};

template <uint32_t kWords>
struct Cells {
  KNASTER_HD uint64_t Node(uint64_t i) const { return queue[i] / kWords; }
  KNASTER_HD CellEdges operator()(uint64_t i) const {
    const NodeEdges row = edges(Node(i));
    return {row.begin, row.end, queue[i] % kWords, previous[queue[i]]};
  }
  KNASTER_HD void Prefetch(int stage, uint64_t i) const {
    if (stage == 1) return knaster::Prefetch(edges.neighbours + edges.offsets[Node(i)]);
    knaster::Prefetch(edges.offsets + Node(i));
    knaster::Prefetch(previous + queue[i]);
  }

  Edges edges;
  const uint64_t* queue;
  const uint64_t* previous;
};

template <uint32_t kWords, bool kAlone>
struct PushCell {
  template <typename Next>
  KNASTER_HD void operator()(const CellEdges& from, uint64_t edge, Next& next) const {
    if (edge + kEdgesPerTest < from.end) Prefetch(masks + uint64_t{edges.neighbours[edge + kEdgesPerTest]} * kWords);
    if (!edges.Passes(edge)) return;
    const uint64_t cell = uint64_t{edges.neighbours[edge]} * kWords + from.word;
    uint64_t before = atomic::Load(masks[cell]);
    if (!(from.bits & ~before)) return;
    if constexpr (kAlone) {
      masks[cell] = before | from.bits;
    } else {
      before = atomic::Or(masks[cell], from.bits);
    }
    // Only the first to change a cell finds it as the last level left it.
    if (before == previous[cell]) next.Put(cell);
  }

  Edges edges;
  uint64_t* masks;
  const uint64_t* previous;
};

template <uint32_t kWords>
struct RecordCell {
  template <typename Degrees>
  KNASTER_HD void operator()(uint64_t i, Degrees& degrees) const {
    previous[queue[i]] = masks[queue[i]];
    degrees.Put(edges.Degree(queue[i] / kWords));
  }

  Edges edges;
  const uint64_t* queue;
  const uint64_t* masks;
  uint64_t* previous;
};

// A level from queue to queue, as a round of rounds.h.
template <uint32_t kWords>
struct PushLevel {
  KNASTER_HD bool HasWork(const Frontier& now) const { return now.edges > 0 && now.depth < max_depth; }
  KNASTER_HD bool IsNarrow(const Frontier& now) const { return now.cells + now.edges <= narrow_limit; }
  KNASTER_HD static uint64_t Cost(const Frontier& /*now*/) { return kPlainRoundCost; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const Frontier& now) const {
    const uint64_t* frontier = now.depth % 2 == 0 ? even_queue : odd_queue;
    uint64_t* next = now.depth % 2 == 0 ? odd_queue : even_queue;
    executor.Once(BeginSpread{progress});
    executor.ForEachInSegments(now.cells, now.edges, Cells<kWords>{edges, frontier, previous},
                               PushCell<kWords, Executor::kOneThread>{edges, masks, previous},
                               Queue<uint64_t>{next, &progress->cells});
    executor.ForEach(Count(now.edges, &progress->cells), RecordCell<kWords>{edges, next, masks, previous},
                     Sum{&progress->edges});
  }

  Edges edges;
  uint64_t narrow_limit;
  uint32_t max_depth;
  Frontier* progress;
  uint64_t* masks;
  uint64_t* previous;
  uint64_t* even_queue;
  uint64_t* odd_queue;
};

// The part of a FilterBits body that narrows a set of nodes.
struct Narrowing {
  KNASTER_HD uint32_t Candidates(uint64_t word) const { return set[word] & BitsInRange(word, node_count); }
  KNASTER_HD void Store(uint64_t word, uint32_t passed) const { set[word] = passed; }

  uint32_t* set;
  uint64_t node_count;
};

// Keeps the nodes that stay open. What a row has past `serial_limit` edges is left for a balanced launch.
template <uint32_t kWords>
struct PullMasks : Narrowing {
  template <typename LongRows, typename Work>
  KNASTER_HD bool Test(uint64_t node, LongRows& long_rows, Work& work) const {
    const NodeEdges row = edges(node);
    if (row.begin == row.end) return false;
    const auto live = Mask<kWords>::Of(progress->live, 0);
    auto mask = Mask<kWords>::Of(masks, node);
    const uint64_t end = Min(row.end, row.begin + serial_limit);
    for (uint64_t edge = row.begin; edge < end && !mask.Covers(live);) {
      for (const uint64_t stop = Min(end, edge + kEdgesPerTest); edge < stop; ++edge) {
        // Past the row's end lie those of the next nodes, which are as likely to be open.
        Prefetch(previous + uint64_t{edges.neighbours[Min(edge + kPrefetchDistance, last_edge)]} * kWords);
        if (edges.Passes(edge)) mask.Add(previous, edges.neighbours[edge]);
      }
    }
    mask.Store(masks, node);
    if (mask.Covers(live)) return false;
    if (end < row.end) long_rows.Put(node);
    work.Put(row.end - row.begin + kWorkPerOpenNode);
    return true;
  }

  Edges edges;
  uint64_t last_edge;
  uint64_t serial_limit;
  const Frontier* progress;
  uint64_t* masks;
  const uint64_t* previous;
};

template <uint32_t kWords>
struct PullEdge {
  KNASTER_HD void operator()(const NodeEdges& row, uint64_t edge) const {
    if (!edges.Passes(edge)) return;
    for (uint32_t i = 0; i < kWords; ++i) {
      Merge(masks[row.node * kWords + i], previous[uint64_t{edges.neighbours[edge]} * kWords + i]);
    }
  }

  Edges edges;
  uint64_t* masks;
  const uint64_t* previous;
};

// Keeps the nodes whose masks have changed, which are the next frontier, and brings `previous` up to date.
template <uint32_t kWords>
struct KeepChanged : Narrowing {
  template <typename CellCount, typename EdgeCount>
  KNASTER_HD bool Test(uint64_t node, CellCount& cell_count, EdgeCount& edge_count) const {
    const auto mask = Mask<kWords>::Of(masks, node);
    const auto before = Mask<kWords>::Of(previous, node);
    if (before.Covers(mask)) return false;
    mask.Store(previous, node);
    uint64_t cells = 0;
    for (uint32_t i = 0; i < kWords; ++i) {
      cells += mask.words[i] != before.words[i];
      Merge(progress->live[i], mask.words[i] & ~before.words[i]);
    }
    cell_count.Put(cells);
    edge_count.Put(cells * edges.Degree(node));
    return true;
  }

  Edges edges;
  Frontier* progress;
  const uint64_t* masks;
  uint64_t* previous;
};

// The node that is likeliest to lie in a large strongly connected component.
template <typename Device>
NodeId FindHub(Device& device, uint64_t nodes, const Edges& out, const Edges& in) {
  return Low(Reduce<Greatest>(device, nodes, [=] KNASTER_KERNEL(uint64_t node, auto& best) {
    best.Put(Pack(Min<uint64_t>(Min(out.Degree(node), in.Degree(node)), UINT32_MAX), node));
  }));
}

// A search that reaches the hub reaches all that the hub does, so two plain searches finish that part for all of them.
// What they give a node needs no passing on, and so goes into `previous` at once.
template <uint32_t kWords, typename Device>
absl::Status CrossHub(Device& device, const Graph& graph, const Route& route, NodeId hub, uint64_t* masks,
                      uint64_t* previous) {
  KNASTER_ASSIGN_OR_RETURN(const Buffer<uint32_t> start, SetOfNodes(device, graph, device.UploadOne(hub), "hub"));
  KNASTER_ASSIGN_OR_RETURN(const Reached before,
                           Reach(device, graph, start.data(), {route.allow_mask, Opposite(route.direction)}));
  Buffer<uint64_t> crossing_mask = device.template Zeros<uint64_t>(kWords);
  uint64_t* crossing = crossing_mask.data();
  const uint32_t* reaches_hub = before.nodes.data();
  const uint64_t crosses = Reduce<AnyBits>(device, graph.node_count, [=] KNASTER_KERNEL(uint64_t node, auto& any) {
    if (!HasBit(reaches_hub, node) || Mask<kWords>{}.Covers(Mask<kWords>::Of(masks, node))) return;
    for (uint32_t i = 0; i < kWords; ++i) Merge(crossing[i], masks[node * kWords + i]);
    any.Put(1);
  });
  if (!crosses) return device.status();

  KNASTER_ASSIGN_OR_RETURN(const Reached after,
                           Reach(device, graph, start.data(), {route.allow_mask, route.direction}));
  const uint32_t* follows_hub = after.nodes.data();
  device.ForEach(graph.node_count, [=] KNASTER_KERNEL(uint64_t node) {
    if (!HasBit(follows_hub, node)) return;
    auto mask = Mask<kWords>::Of(crossing, 0);
    mask.Store(previous, node);
    mask.Add(masks, node);
    mask.Store(masks, node);
  });
  return device.status();
}

// Queues the cells of the frontier's nodes that have a live search.
template <uint32_t kWords, typename Device>
void Enqueue(Device& device, const Buffer<uint32_t>& frontier, const PushLevel<kWords>& level, uint64_t* queue) {
  Frontier* progress = level.progress;
  const uint32_t* nodes = frontier.data();
  const uint64_t* previous = level.previous;
  const Edges edges = level.edges;
  device.Once([=] KNASTER_KERNEL() { progress->cells = progress->edges = 0; });
  device.ForEach(
      frontier.size(),
      [=] KNASTER_KERNEL(uint64_t word, auto& cells, auto& degrees) {
        ForEachBit(word, nodes[word], [&](uint64_t node) {
          for (uint32_t i = 0; i < kWords; ++i) {
            if (!(previous[node * kWords + i] & progress->live[i])) continue;
            cells.Put(node * kWords + i);
            degrees.Put(edges.Degree(node));
          }
        });
      },
      Queue<uint64_t>{queue, &progress->cells}, Sum{&progress->edges});
}

template <uint32_t kWords, typename Device>
void FindLive(Device& device, const PushLevel<kWords>& level, const uint64_t* queue, uint64_t cells) {
  Frontier* progress = level.progress;
  const uint64_t* previous = level.previous;
  device.Once(ClearLive{progress});
  device.ForEach(cells,
                 [=] KNASTER_KERNEL(uint64_t i) { Merge(progress->live[queue[i] % kWords], previous[queue[i]]); });
}

template <uint32_t kWords, typename Device>
void PullLevel(Device& device, const Graph& graph, const PushLevel<kWords>& level, const Edges& in,
               Buffer<uint32_t>& open) {
  Frontier* progress = level.progress;
  const uint64_t limit = device.traits().serial_limit;
  Buffer<NodeId> long_rows = device.template Allocate<NodeId>(graph.edge_count() / limit);
  Buffer<uint64_t> long_row_count = device.template Zeros<uint64_t>(1);
  device.Once(BeginSpread{progress});
  device.FillBytes(&progress->pull_work, 1, 0);
  device.FilterBits(
      open.size(),
      PullMasks<kWords>{
          {open.data(), graph.node_count}, in, graph.edge_count() - 1, limit, progress, level.masks, level.previous},
      Queue<NodeId>{long_rows.data(), long_row_count.data()}, Sum{&progress->pull_work});
  device.ForEachInSegments(Count(long_rows.size(), long_row_count.data()), graph.edge_count(),
                           ListedEdges{in, long_rows.data()}, PullEdge<kWords>{in, level.masks, level.previous});
}

template <uint32_t kWords, typename Device>
absl::Status SpreadWords(Device& device, const Graph& graph, const Route& route, uint64_t* masks) {
  const uint64_t nodes = graph.node_count;
  const Adjacency* pushed_over = AdjacencyOf(device, graph, route.direction);
  const Adjacency* pulled_over = AdjacencyOf(device, graph, Opposite(route.direction));
  Buffer<uint64_t> previous = device.template Zeros<uint64_t>(nodes * kWords);
  Buffer<uint32_t> open = device.template Allocate<uint32_t>(WordsFor(nodes));
  device.FillBytes(open.data(), open.size(), 0xff);
  Buffer<uint32_t> frontier = device.Clone(open);
  Buffer<Frontier> state = device.UploadOne(Frontier{.pull_work = graph.edge_count() + kWorkPerOpenNode * nodes});
  KNASTER_RETURN_IF_ERROR(device.status());

  Frontier* progress = state.data();
  const Edges out(*pushed_over, route.allow_mask);
  const Edges in(*pulled_over, route.allow_mask);
  if (route.max_depth == UINT32_MAX) {
    KNASTER_RETURN_IF_ERROR(
        CrossHub<kWords>(device, graph, route, FindHub(device, nodes, out, in), masks, previous.data()));
  }
  const auto find_frontier = [&] {
    device.Once(ClearLive{progress});
    device.FilterBits(frontier.size(),
                      KeepChanged<kWords>{{frontier.data(), nodes}, out, progress, masks, previous.data()},
                      Sum{&progress->cells}, Sum{&progress->edges});
  };

  find_frontier();
  PushLevel<kWords> push{out, device.traits().narrow_limit, route.max_depth, progress, masks, previous.data()};
  Buffer<uint64_t> queues[2];
  bool queued = false;
  RunRounds(device, push, [&](const Frontier& now) {
    Buffer<uint64_t>& queue = queues[now.depth % 2];
    if (!push.IsNarrow(now) && now.edges * kWorkPerPushedEdge > now.pull_work + open.size()) {
      if (queued) FindLive(device, push, queue.data(), now.cells);
      device.Copy(open.data(), open.size(), frontier.data());
      PullLevel(device, graph, push, in, open);
      find_frontier();
      queued = false;
      return NextRound::kDone;
    }
    if (!queued) {
      device.Grow(queue, 0, Min(now.cells, nodes) * kWords);
      Enqueue(device, frontier, push, queue.data());
      queued = true;
      return NextRound::kDone;
    }
    device.Grow(queue, now.cells, Min(push.narrow_limit, previous.size()));
    device.Grow(queues[1 - now.depth % 2], 0, Min(Max(push.narrow_limit, now.edges), previous.size()));
    push.even_queue = queues[0].data();
    push.odd_queue = queues[1].data();
    return NextRound::kRun;
  });
  return device.status();
}

}  // namespace

template <typename Device>
absl::Status Spread(Device& device, const Graph& graph, const Route& route, uint32_t words, uint64_t* masks) {
  if (graph.edge_count() == 0) return device.status();
  return words == 1 ? SpreadWords<1>(device, graph, route, masks)
                    : SpreadWords<kWideMaskWords>(device, graph, route, masks);
}
KNASTER_INSTANTIATE(Spread);

}  // namespace knaster::graph
