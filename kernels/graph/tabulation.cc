// The tabulation of Reps, Horwitz and Sagiv, in rounds. A cell of a hash table says which contexts of a block reach a
// node by a balanced path. A round takes the bits that cells have gained, and passes them over plain edges and over the
// summaries so far. Bits that arrive at a near port wait there for later summaries.
//
// Nobody knows beforehand how much a round adds. Passing bits on twice does no harm, so a round that runs out of room
// is repeated once the host has made more.
#include "kernels/graph/tabulation.h"

#include <bit>

#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/device/probe.h"
#include "kernels/device/rounds.h"
#include "kernels/graph/contexts.h"
#include "kernels/graph/derived.h"
#include "kernels/graph/edges.h"
#include "kernels/graph/summaries.h"

namespace knaster::graph {
namespace {

// A table that was at most half full when the round began counts as full at a run of this many cells.
constexpr uint64_t kMostProbes = 128;
// Slots and links are numbered in 32 bits.
constexpr uint64_t kMostItems = uint64_t{1} << 31;

// The cost of passing bits over as many edges as a narrow round may have cells.
constexpr uint64_t kFullRoundCost = kLoopBudget / 64;

struct Cell {
  // Pack(block + 1, node), or 0.
  uint64_t key;
  uint32_t contexts;
  // Those that a round has taken. The cell is queued when they differ.
  uint32_t taken;
};

struct Arrival {
  NodeId node;
  uint32_t block;
  uint32_t contexts;
};

// These two form a list for each near port, which ends at kNone.
struct Waiter {
  uint32_t block;
  uint32_t contexts;
  uint32_t next;
};

struct Summary {
  uint32_t near;
  NodeId far_node;
  uint32_t next;
};

enum Shortage : uint8_t { kOfCells = 1, kOfSummaries = 2 };

struct Worklist {
  uint64_t cells;
  uint64_t queued;
  uint64_t arrivals;
  uint64_t arrival_edges;
  uint64_t waiters;
  // The summaries that are in their lists, and those after them that the last round found.
  uint64_t listed;
  uint64_t fresh;
  // Whether the arrivals have been taken from the queue, and are yet to be passed on.
  uint64_t must_pass_on;
  // Every delivery reads it, so it keeps off the cache line of the counters.
  uint64_t padding[7];
  uint64_t shortage;
};

// What the steps of a round read and write.
struct Arrays {
  // The slot of a key, which gets one if need be, or kNone.
  template <typename NewCells>
  KNASTER_HD uint32_t SlotOf(uint64_t key, uint64_t most_probes, NewCells& new_cells) const {
    uint64_t probes = 0;
    const uint32_t last = Probe(HomeSlot(Scramble(key), Low(slot_count)), Low(slot_count), [&](uint32_t slot) {
      uint64_t found = atomic::Load(cells[slot].key);
      if (found == 0) found = atomic::CompareExchange(cells[slot].key, 0, key);
      if (found == 0) new_cells.Put(1);
      return found == 0 || found == key || ++probes == most_probes;
    });
    return probes == most_probes ? kNone : last;
  }

  template <typename Next, typename NewCells>
  KNASTER_HD void Deliver(Arrival arrival, Next& next, NewCells& new_cells, uint64_t most_probes = kMostProbes) const {
    const uint64_t prospect = prospects[Prospects::CellOf(arrival.node, arrival.block, prospect_words)];
    if (!(prospect & Prospects::BitFor(arrival.block)) || IsShort()) return;
    const uint32_t slot = SlotOf(Pack(arrival.block + 1, arrival.node), most_probes, new_cells);
    if (slot == kNone) return Lack(kOfCells);
    Cell& cell = cells[slot];
    if (!(arrival.contexts & ~atomic::Load(cell.contexts))) return;
    if (atomic::Or(cell.contexts, arrival.contexts) == cell.taken) next.Put(slot);
  }

  KNASTER_HD bool IsShort() const { return atomic::Load(progress->shortage) != 0; }
  KNASTER_HD void Lack(Shortage shortage) const { atomic::Or(progress->shortage, shortage); }
  KNASTER_HD bool IsNearPort(NodeId node) const { return node - first_near < near_count; }

  Edges edges;
  const uint64_t* prospects;
  uint32_t prospect_words;
  // Of the near keys by context, and of the far keys by node.
  const uint32_t* near_offsets;
  const uint32_t* far_offsets;
  const uint64_t* near_keys;
  const uint64_t* far_keys;
  uint64_t first_near;
  uint64_t near_count;
  uint64_t first_far;
  uint32_t* first_waiter;
  uint32_t* first_summary;
  Worklist* progress;

  // These grow. The queue has room for every slot.
  Cell* cells;
  uint64_t slot_count;
  uint32_t* queue;
  Arrival* arrivals;
  uint64_t arrival_room;
  Waiter* waiters;
  uint64_t waiter_room;
  Summary* summaries;
  uint64_t summary_room;
};

struct Seed : Arrays {
  template <typename Next, typename NewCells>
  KNASTER_HD void operator()(uint64_t context, Next& next, NewCells& new_cells) const {
    Deliver({High(near_keys[near_offsets[context]]), Low(context / kWordBits), BitOf(context)}, next, new_cells,
            slot_count);
  }
};

struct Rehash : Arrays {
  template <typename Next, typename NewCells>
  KNASTER_HD void operator()(uint64_t i, Next& next, NewCells& new_cells) const {
    const Cell old = old_cells[i];
    if (old.key == 0) return;
    const uint32_t slot = SlotOf(old.key, slot_count, new_cells);
    cells[slot].contexts = old.contexts;
    cells[slot].taken = old.taken;
    if (old.contexts != old.taken) next.Put(slot);
  }

  const Cell* old_cells;
};

struct ListSummary {
  KNASTER_HD void operator()(uint64_t i) const {
    Summary& summary = summaries[listed + i];
    summary.next = atomic::Exchange(first_summary[summary.near], listed + i);
  }

  Summary* summaries;
  uint32_t* first_summary;
  uint64_t listed;
};

struct BeginTaking {
  KNASTER_HD void operator()() const {
    progress->listed += progress->fresh;
    progress->arrivals = progress->queued;
    progress->fresh = progress->queued = progress->arrival_edges = 0;
    progress->must_pass_on = 1;
  }

  Worklist* progress;
};

struct TakeCell : Arrays {
  template <typename Degrees>
  KNASTER_HD void operator()(uint64_t i, Degrees& degrees) const {
    Cell& cell = cells[queue[i]];
    const Arrival arrival{Low(cell.key), High(cell.key) - 1, cell.contexts & ~cell.taken};
    arrivals[i] = arrival;
    cell.taken = cell.contexts;
    degrees.Put(edges.Degree(arrival.node));
    if (!IsNearPort(arrival.node)) return;
    const uint32_t at = atomic::Add(progress->waiters, 1);
    waiters[at] = {arrival.block, arrival.contexts, atomic::Exchange(first_waiter[arrival.node - first_near], at)};
  }
};

struct ArrivalEdges {
  struct Row {
    uint64_t begin;
    uint64_t end;
    uint32_t block;
    uint32_t contexts;
  };

  KNASTER_HD Row operator()(uint64_t i) const {
    const NodeEdges row = edges(arrivals[i].node);
    return {row.begin, row.end, arrivals[i].block, arrivals[i].contexts};
  }

  Edges edges;
  const Arrival* arrivals;
};

struct FollowEdge : Arrays {
  template <typename Next, typename NewCells>
  KNASTER_HD void operator()(const ArrivalEdges::Row& row, uint64_t edge, Next& next, NewCells& new_cells) const {
    if (edges.Passes(edge)) Deliver({edges.neighbours[edge], row.block, row.contexts}, next, new_cells);
  }
};

// Follows the summaries of a near port, or makes those that end at the far ports of a node. A context arrives at a node
// only once, so each summary is new.
struct FollowOrMakeSummaries : Arrays {
  template <typename Next, typename NewCells>
  KNASTER_HD void operator()(uint64_t i, Next& next, NewCells& new_cells) const {
    const Arrival arrival = arrivals[i];
    if (IsNearPort(arrival.node)) {
      for (uint32_t at = first_summary[arrival.node - first_near]; at != kNone && !IsShort(); at = summaries[at].next) {
        Deliver({summaries[at].far_node, arrival.block, arrival.contexts}, next, new_cells);
      }
    }
    const Segment far{far_offsets[arrival.node], far_offsets[uint64_t{arrival.node} + 1]};
    if (far.begin == far.end) return;
    for (uint32_t bits = arrival.contexts; bits != 0; bits &= bits - 1) {
      const uint64_t context = uint64_t{arrival.block} * kWordBits + LowestBit(bits);
      JoinBySite({near_offsets[context], near_offsets[context + 1]}, far);
    }
  }

  // Walks the shorter run of keys, and searches the longer.
  KNASTER_HD void JoinBySite(Segment near, Segment far) const {
    const bool walks_near = near.end - near.begin <= far.end - far.begin;
    const Segment walked = walks_near ? near : far;
    const Segment searched = walks_near ? far : near;
    const uint64_t* walked_keys = walks_near ? near_keys : far_keys;
    const uint64_t* searched_keys = walks_near ? far_keys : near_keys;
    for (uint64_t i = walked.begin; i < walked.end && !IsShort(); ++i) {
      const uint64_t key = Pack(High(searched_keys[searched.begin]), Low(walked_keys[i]));
      const uint64_t j =
          searched.begin + LowerBound(searched_keys + searched.begin, searched.end - searched.begin, key);
      if (j == searched.end || searched_keys[j] != key) continue;
      const uint64_t at = progress->listed + atomic::Add(progress->fresh, 1);
      if (at >= summary_room) return Lack(kOfSummaries);
      summaries[at] = {Low(walks_near ? i : j), Low(first_far + (walks_near ? j : i)), kNone};
    }
  }
};

struct EndArrivals {
  KNASTER_HD void operator()() const {
    progress->must_pass_on = 0;
    if (progress->shortage != 0) progress->fresh = 0;
  }

  Worklist* progress;
};

struct ResumeWaiters : Arrays {
  template <typename Next, typename NewCells>
  KNASTER_HD void operator()(uint64_t i, Next& next, NewCells& new_cells) const {
    const Summary summary = summaries[progress->listed + i];
    for (uint32_t at = first_waiter[summary.near]; at != kNone && !IsShort(); at = waiters[at].next) {
      Deliver({summary.far_node, waiters[at].block, waiters[at].contexts}, next, new_cells);
    }
  }
};

// Each half of a round is a round of rounds.h, since the second needs the counts of the first.
struct Round : Arrays {
  KNASTER_HD static bool HasWork(const Worklist& now) {
    return now.queued > 0 || now.must_pass_on || now.shortage != 0;
  }

  KNASTER_HD bool IsNarrow(const Worklist& now) const {
    if (now.must_pass_on) return now.arrivals <= narrow_limit;
    return now.shortage == 0 && now.queued <= narrow_limit && HasRoomFor(now);
  }

  KNASTER_HD uint64_t Cost(const Worklist& now) const {
    const uint64_t work = now.must_pass_on ? now.arrivals + now.arrival_edges : 0;
    // Most rounds of a deep graph are tiny, and are spared the division.
    constexpr uint64_t kLeast = kPlainRoundCost / 2;
    return work * kFullRoundCost <= kLeast * narrow_limit ? kLeast : work * kFullRoundCost / narrow_limit;
  }

  KNASTER_HD bool HasRoomFor(const Worklist& now) const {
    return 2 * now.cells <= slot_count && now.queued <= arrival_room && now.waiters + now.queued <= waiter_room;
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Take(Executor& executor, const Worklist& now) const {
    executor.ForEach(now.fresh, ListSummary{summaries, first_summary, now.listed});
    executor.Once(BeginTaking{progress});
    executor.ForEach(now.queued, TakeCell{*this}, Sum{&progress->arrival_edges});
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void PassOn(Executor& executor, const Worklist& now) const {
    const Queue<uint32_t> next{queue, &progress->queued};
    const Sum new_cells{&progress->cells};
    executor.ForEachInSegments(now.arrivals, now.arrival_edges, ArrivalEdges{edges, arrivals}, FollowEdge{*this}, next,
                               new_cells);
    executor.ForEach(now.arrivals, FollowOrMakeSummaries{*this}, next, new_cells);
    executor.Once(EndArrivals{progress});
    executor.ForEach(Count(summary_room - now.listed, &progress->fresh), ResumeWaiters{*this}, next, new_cells);
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const Worklist& now) const {
    if (now.must_pass_on) {
      PassOn(executor, now);
    } else {
      Take(executor, now);
    }
  }

  uint64_t narrow_limit;
};

// Owns the arrays that grow.
template <typename Device>
class Storage {
 public:
  Storage(Device& device, Arrays& arrays) : device_(device), arrays_(arrays) {}

  void GrowCells(uint64_t slots) {
    if (!Fits(slots)) return;
    queue_ = {};
    const Buffer<Cell> old = std::exchange(cells_, device_.template Zeros<Cell>(slots));
    queue_ = device_.template Allocate<uint32_t>(slots);
    arrays_.cells = cells_.data();
    arrays_.slot_count = slots;
    arrays_.queue = queue_.data();
    Worklist* progress = arrays_.progress;
    device_.FillBytes(&progress->cells, 1, 0);
    device_.FillBytes(&progress->queued, 1, 0);
    device_.ForEach(old.size(), Rehash{arrays_, old.data()}, Queue<uint32_t>{queue_.data(), &progress->queued},
                    Sum{&progress->cells});
  }

  void GrowSummaries(uint64_t keep, uint64_t room) {
    Grow(summaries_, keep, room, arrays_.summaries, arrays_.summary_room);
  }

  // Between rounds.
  void MakeRoomFor(const Worklist& now) {
    if (2 * now.cells > arrays_.slot_count) GrowCells(2 * arrays_.slot_count);
    Grow(arrivals_, 0, now.queued, arrays_.arrivals, arrays_.arrival_room);
    Grow(waiters_, now.waiters, now.waiters + now.queued, arrays_.waiters, arrays_.waiter_room);
  }

  // Within a round, which is then repeated.
  void Relieve(const Worklist& now) {
    if (now.shortage & kOfCells) GrowCells(2 * arrays_.slot_count);
    if (now.shortage & kOfSummaries) GrowSummaries(now.listed, 2 * arrays_.summary_room);
    device_.FillBytes(&arrays_.progress->fresh, 1, 0);
    device_.FillBytes(&arrays_.progress->shortage, 1, 0);
  }

 private:
  bool Fits(uint64_t items) {
    if (items > kMostItems) device_.Fail(absl::ResourceExhaustedError("a table would have more than 2^31 entries"));
    return device_.ok();
  }

  template <typename T>
  void Grow(Buffer<T>& buffer, uint64_t keep, uint64_t size, T*& items, uint64_t& room) {
    if (Fits(size)) device_.Grow(buffer, keep, size);
    items = buffer.data();
    room = buffer.size();
  }

  Device& device_;
  Arrays& arrays_;
  Buffer<Cell> cells_;
  Buffer<uint32_t> queue_;
  Buffer<Arrival> arrivals_;
  Buffer<Waiter> waiters_;
  Buffer<Summary> summaries_;
};

}  // namespace

template <typename Device>
absl::StatusOr<Buffer<uint64_t>> FindSummaries(Device& device, const Graph& linked, const Tabulation& tabulation) {
  const uint64_t near_count = tabulation.near.keys.size();
  const uint64_t far_count = tabulation.far.keys.size();
  if (near_count == 0 || far_count == 0) return Buffer<uint64_t>();
  KNASTER_ASSIGN_OR_RETURN(const Contexts contexts, FindContexts(device, linked, tabulation));
  const uint64_t* far_keys = tabulation.far.keys.data();
  const Buffer<uint32_t> far_offsets =
      Tabulate<uint32_t>(device, linked.node_count + 1,
                         [=] KNASTER_KERNEL(uint64_t node) { return LowerBound(far_keys, far_count, Pack(node, 0)); });
  Buffer<uint32_t> list_heads = device.template Allocate<uint32_t>(2 * near_count);
  device.FillBytes(list_heads.data(), list_heads.size(), 0xff);
  Buffer<Worklist> state = device.template Zeros<Worklist>(1);
  const Adjacency* adjacency = AdjacencyOf(device, linked, tabulation.direction);
  KNASTER_RETURN_IF_ERROR(device.status());

  Worklist* progress = state.data();
  const uint64_t first_near = tabulation.near.first_node;
  Round round{{.edges = Edges(*adjacency, kPlainKind),
               .prospects = contexts.prospects.masks.data(),
               .prospect_words = contexts.prospects.words,
               .near_offsets = contexts.port_offsets.data(),
               .far_offsets = far_offsets.data(),
               .near_keys = tabulation.near.keys.data(),
               .far_keys = far_keys,
               .first_near = first_near,
               .near_count = near_count,
               .first_far = tabulation.far.first_node,
               .first_waiter = list_heads.data(),
               .first_summary = list_heads.data() + near_count,
               .progress = progress},
              device.traits().narrow_limit};
  Storage<Device> storage(device, round);
  storage.GrowCells(std::bit_ceil(4 * contexts.count()));
  storage.GrowSummaries(0, near_count);
  device.ForEach(contexts.count(), Seed{round}, Queue<uint32_t>{round.queue, &progress->queued}, Sum{&progress->cells});
  const Worklist last = RunRounds(device, round, [&](const Worklist& now) {
    if (now.shortage != 0) {
      storage.Relieve(now);
      round.PassOn(device, now);
      return NextRound::kDone;
    }
    if (now.must_pass_on || round.HasRoomFor(now)) return NextRound::kRun;
    storage.MakeRoomFor(now);
    return NextRound::kDone;
  });
  const Summary* summaries = round.summaries;
  Buffer<uint64_t> pairs = Tabulate<uint64_t>(device, last.listed + last.fresh, [=] KNASTER_KERNEL(uint64_t i) {
    return Pack(first_near + summaries[i].near, summaries[i].far_node);
  });
  KNASTER_RETURN_IF_ERROR(device.status());
  return pairs;
}
KNASTER_INSTANTIATE(FindSummaries);

}  // namespace knaster::graph
