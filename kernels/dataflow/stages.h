// The stages of a round of tabulation, for a device or a team to run.
#pragma once

#include "kernels/dataflow/walker.h"
#include "kernels/device/launch.h"

namespace knaster::dataflow {

// A walk takes about as long as this many items of another stage.
inline constexpr uint64_t kItemsPerWalk = 64;
inline constexpr uint64_t kItemsPerAnswer = 4;

// Items that one thread takes in a row, so that they share its outboxes.
static constexpr uint64_t kGroupSize = kForGpu ? 1 : 32;

// Each group takes a path of its own, and a warp runs its lanes' paths one after another. So while a GPU has threads to
// spare, only one lane in 2^shift gets a group.
template <typename Body>
struct Spaced {
  template <typename... Writers>
  KNASTER_HD void operator()(uint64_t i, Writers&... writers) const {
    if (i >> shift << shift == i) body(i >> shift, writers...);
  }

  Body body;
  uint32_t shift;
};

inline constexpr uint32_t kWarpShift = 5;

KNASTER_HD uint32_t ShiftFor(uint64_t groups, uint64_t threads) {
  uint32_t shift = 0;
  while (kForGpu && shift < kWarpShift && groups << (shift + 1) <= threads) ++shift;
  return shift;
}

// Calls `body(group, writers...)` for the groups of `items`, each of which weighs `weight`.
KNASTER_EITHER_SIDE
template <typename Executor, typename Body, typename... Sinks>
KNASTER_HD void ForEachGroup(Executor& executor, uint64_t threads, uint64_t items, uint32_t weight, const Body& body,
                             Sinks... sinks) {
  const uint64_t groups = DivideUp(items, kGroupSize);
  const uint32_t shift = ShiftFor(groups, threads);
  executor.ForEach(Count::Heavy(groups << shift, kGroupSize * weight), Spaced<Body>{body, shift}, sinks...);
}

KNASTER_HD Segment ItemsOfGroup(uint64_t group, uint64_t count) {
  return {group * kGroupSize, Min(count, (group + 1) * kGroupSize)};
}

struct Post {
  template <typename Walks>
  KNASTER_HD void operator()(uint64_t i, Walks& walks) const {
    Delivery& delivery = space.received[i];
    Plane& plane = space.PlanesOf(delivery.context)[delivery.word];
    delivery.next = atomic::Exchange(plane.inbox, i);
    if (delivery.next != kNone) return;
    const bool first = plane.cells == kNoCells;
    if (first) {
      uint64_t& used = delivery.context & kRoot ? space.progress->root_cells : space.progress->extent.cells;
      plane.cells = atomic::Add(used, space.ProcedureOf(delivery.context).node_count);
    }
    walks.Put(Walk{delivery.context, delivery.word, first, 0});
  }

  Workspace space;
};

struct WalkPlanes {
  template <typename Visits>
  KNASTER_HD void operator()(uint64_t group, Visits& visits) const {
    // Once half of the room is taken, the walks end early. The rest is for what they then leave.
    Outbox<Delivery> deliveries(space.sent, &space.progress->sent, room / 2, room);
    Outbox<Link> links(space.links, &space.progress->links, first_link + room / 2, first_link + room);
    const Segment items = ItemsOfGroup(group, count);
    for (uint64_t i = items.begin; i < items.end; ++i) {
      visits.Put(Walker(space, space.walks[order != nullptr ? Low(order[i]) : i], deliveries, links).Run());
    }
    deliveries.Flush();
    links.Flush();
  }

  Workspace space;
  // Null, or the walks' numbers in the low halves.
  const uint64_t* order;
  uint64_t count;
  uint64_t first_link;
  uint64_t room;
};

// Ids of contexts differ from run to run, and show in no result.
struct MakeContext {
  KNASTER_HD void operator()(uint64_t i) const {
    constexpr uint32_t kClaimed = kNone - 1;
    const Link& link = space.links[first_link + i];
    const CallSite& call = space.arrays.calls[link.call];
    uint32_t& id = space.context_of[call.first_fact + link.callee];
    if (atomic::Load(id) != kNone || atomic::CompareExchange(id, kNone, kClaimed) != kNone) return;
    Extent& extent = space.progress->extent;
    const uint32_t made = Low(atomic::Add(extent.contexts, 1));
    space.contexts[made] = {atomic::Add(extent.planes, call.words), call.callee, link.callee};
    space.first_links[made - space.first_context] = kNone;
    atomic::Store(id, made);
  }

  Workspace space;
  uint64_t first_link;
};

struct Subscribe {
  KNASTER_HD void operator()(uint64_t i) const {
    Link& link = space.links[first_link + i];
    link.callee = space.context_of[space.arrays.calls[link.call].first_fact + link.callee];
    // A finished context gains nothing, and so needs no list of its callers.
    if (link.callee < space.first_context) return;
    link.next = atomic::Exchange(space.first_links[link.callee - space.first_context], first_link + i);
  }

  Workspace space;
  uint64_t first_link;
};

// Over the new contexts and the walks. It can be run again when what it sends does not fit.
struct Answer {
  KNASTER_HD void operator()(uint64_t group) const {
    Outbox<Delivery> out(space.sent, &space.progress->sent, room, room);
    const Segment items = ItemsOfGroup(group, context_count + walk_count);
    for (uint64_t i = items.begin; i < items.end; ++i) {
      if (i < context_count) {
        Begin(Low(first_context + i), out);
      } else {
        ReturnGain(space.walks[i - context_count], out);
      }
    }
    out.Flush();
  }

  KNASTER_HD void Begin(uint32_t id, Outbox<Delivery>& out) const {
    const Context context = space.contexts[id];
    const uint32_t words = space.arrays.procedures[context.procedure].words();
    for (uint32_t word = 0; word < words; ++word) space.planes[context.first_plane + word] = Plane{};
    const ListsView<uint32_t>& entries = space.arrays.entries;
    for (const uint32_t* entry = entries.begin(context.procedure); entry < entries.end(context.procedure); ++entry) {
      out.Put({id, context.fact / kWordBits, *entry, BitOf(context.fact), kNone});
    }
  }

  KNASTER_HD void ReturnGain(const Walk& walk, Outbox<Delivery>& out) const {
    if (walk.returning == 0) return;
    if (!(walk.context & kRoot)) {
      for (uint32_t at = space.first_links[walk.context - space.first_context]; at != kNone;
           at = space.links[at].next) {
        Return(space.links[at].caller, space.arrays.calls[space.links[at].call], walk.word, walk.returning, out);
      }
    } else if (space.unbalanced_returns) {
      const ListsView<uint32_t>& callers = space.arrays.callers;
      for (const uint32_t* at = callers.begin(walk.context ^ kRoot); at < callers.end(walk.context ^ kRoot); ++at) {
        const CallSite& call = space.arrays.calls[*at];
        Return(kRoot | call.caller, call, walk.word, walk.returning, out);
      }
    }
  }

  KNASTER_HD void Return(uint32_t caller, const CallSite& call, uint32_t word, uint32_t bits,
                         Outbox<Delivery>& out) const {
    space.Return(call, word, bits, [&](uint32_t to_word, uint32_t to_bits) {
      const Plane& plane = space.PlanesOf(caller)[to_word];
      if (plane.cells != kNoCells) to_bits &= ~space.CellsOf(caller, plane)[call.return_node];
      if (to_bits != 0) out.Put({caller, to_word, call.return_node, to_bits, kNone});
    });
  }

  Workspace space;
  uint64_t first_context;
  uint64_t context_count;
  uint64_t walk_count;
  uint64_t room;
};

struct EndStage {
  // Walks that end early send their inboxes on, and those must fit into the second half of the room.
  static constexpr uint64_t kRoomPerItem = 3;

  KNASTER_HD void operator()() const {
    SolverState& now = *progress;
    if (!was_narrow_walk) now.visits = 0;
    if (now.stage == Stage::kWalk) {
      now.sent_by_walks = now.sent;
      now.lost = Max(now.sent, now.links - now.first_new_link) > now.room;
      now.room = Max(now.room, kRoomPerItem * (now.links - now.first_new_link));
    } else if (now.stage == Stage::kAnswer) {
      now.room = Max(now.room, kRoomPerItem * now.sent);
      if (now.sent > queue_size) {
        now.sent = now.sent_by_walks;
        return;
      }
      now.received = now.sent;
      now.sent = now.walks = 0;
      now.first_new_context = now.extent.contexts;
      now.first_new_link = now.links;
      now.stage = now.received == 0 ? Stage::kDone : Stage::kPost;
      ++now.round;
      return;
    }
    now.stage = now.lost ? Stage::kDone : static_cast<Stage>(static_cast<int>(now.stage) + 1);
  }

  SolverState* progress;
  uint64_t queue_size;
  bool was_narrow_walk;
};

}  // namespace knaster::dataflow
