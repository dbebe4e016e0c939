// Rebuilding as in egg (Willsey et al., POPL 2021), in rounds. A step first repairs the merges of the step before: it
// re-enters the rows whose children lost their root, which finds the duplicates. It then runs a round: it collapses
// the duplicates and unites their classes.
//
// A loser never outweighs its winner, so a use is re-entered O(log n) times. The losers' weights also bound every list
// that a step writes, so the host sizes them after one wait. Steps that weigh little run in a Loop, with no wait.
#include "kernels/egraph/edit/rebuild.h"

#include "kernels/device/lone_team.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/edit/rebuild_phases.h"
#include "kernels/egraph/index/indexes.h"

namespace knaster::egraph {
namespace {

// A Loop returns to the host after about this many dependent steps: some tens of milliseconds on a GPU.
constexpr uint64_t kLoopBudget = 1 << 17;
// What a step costs beside the walk of its heaviest loser.
constexpr uint64_t kStepOverhead = 16;
// Up to this many items, one thread without atomics or barriers ends a step sooner than a team.
constexpr uint64_t kLoneItems = 4;
// So many of those steps cover a miss of the cache.
constexpr int kStepsAhead = 4;
// A step that may touch one row in this many can afford a pass over a bitset of all rows.
constexpr uint64_t kRowsPerDenseTouch = 64;

// The lengths of the lists that steps write.
struct Room {
  uint64_t touched, detached, duplicates, pairs, merges, renames, collapsed, inheritances;

  KNASTER_HD bool Covers(const Room& needed) const {
    return touched >= needed.touched && detached >= needed.detached && duplicates >= needed.duplicates &&
           pairs >= needed.pairs && merges >= needed.merges && renames >= needed.renames &&
           collapsed >= needed.collapsed && inheritances >= needed.inheritances;
  }
};

struct Bounds {
  // The most that the next step can write.
  KNASTER_HD Room RoomFor(const Progress& now) const {
    const uint64_t detached = Min(now.lost_weight, rows);
    const uint64_t duplicates = Min(now.duplicates + detached, rows);
    return {now.lost_weight,
            detached,
            duplicates,
            duplicates,
            now.merges + duplicates,
            now.renames + now.merges - now.repaired,
            now.collapsed + duplicates,
            inherits ? now.inheritances + duplicates : 0};
  }

  KNASTER_HD bool HasWork(const Progress& now) const {
    return now.repaired < now.merges || (now.duplicates > 0 && now.rounds < max_rounds);
  }

  KNASTER_HD bool IsNarrow(const Progress& now) const { return now.lost_weight + now.duplicates <= narrow_limit; }

  KNASTER_HD bool IsTiny(const Progress& now) const { return now.lost_weight + now.duplicates <= kLoneItems; }

  KNASTER_HD bool SlotsSuffice(const Progress& now) const {
    return now.slots_used + Min(now.lost_weight, rows) <= slot_room;
  }

  uint64_t rows;
  uint64_t slot_room;
  uint64_t narrow_limit;
  uint64_t max_rounds;
  bool inherits;
};

struct BeginRepair {
  KNASTER_HD void operator()() const {
    progress->repaired = progress->merges;
    progress->loop_cost += kStepOverhead + progress->heaviest_loser + most_children;
    progress->lost_weight = progress->heaviest_loser = progress->touched = progress->detached = 0;
  }
  Progress* progress;
  uint32_t most_children;
};

struct EndRound {
  KNASTER_HD void operator()() const {
    progress->rounds += progress->pairs > 0;
    progress->duplicates = progress->pairs = 0;
  }
  Progress* progress;
};

// A step, for a device or a team to run. `now` is the progress at its start.
struct Stepper {
  KNASTER_HD Queue<RowIndex> TouchedQueue() const { return {touched, &progress->touched}; }

  KNASTER_EITHER_SIDE
  template <typename Executor, typename Touched>
  KNASTER_HD void Absorb(Executor& executor, const Progress& now, bool list_uses, Touched touched_rows) const {
    executor.Once(BeginRepair{progress, most_children});
    executor.ForEach(now.merges - now.repaired,
                     AbsorbLosers<Executor::kOneThread>{table.view, merges + now.repaired, uses, added_uses, list_uses},
                     touched_rows, Queue<Rename>{renames, &progress->renames});
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Unite(Executor& executor, Count count, const uint64_t* root_pairs) const {
    executor.ForEach(count, UnitePairs<Executor::kOneThread>{table.view, root_pairs},
                     Queue<Merge>{merges, &progress->merges}, Sum{&progress->lost_weight},
                     Greatest{&progress->heaviest_loser});
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Step(Executor& executor, const Progress& now) const {
    if (now.repaired < now.merges) Absorb(executor, now, true, TouchedQueue());
    FinishStep(executor, now);
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void FinishStep(Executor& executor, const Progress& now) const {
    const Room most = bounds.RoomFor(now);
    if (now.repaired < now.merges) {
      executor.ForEach(Count(most.touched, &progress->touched), DetachRows<Executor::kOneThread>{table, touched},
                       Queue<RowIndex>{detached, &progress->detached});
      executor.ForEach(Count(most.detached, &progress->detached), InsertRows<Executor::kOneThread>{table, detached, 0},
                       Queue<RowIndex>{duplicates, &progress->duplicates}, Sum{&progress->slots_used});
    }
    if (now.rounds < bounds.max_rounds) {
      executor.ForEach(Count(most.duplicates, &progress->duplicates),
                       CollapseRows<Executor::kOneThread>{table, duplicates, costs},
                       Queue<uint64_t>{pairs, &progress->pairs}, Queue<RowIndex>{collapsed, &progress->collapsed},
                       Queue<Inheritance>{inheritances, &progress->inheritances});
      Unite(executor, Count(most.pairs, &progress->pairs), pairs);
      executor.Once(EndRound{progress});
    }
  }

  KNASTER_HD bool FitsInLoop(const Progress& now) const {
    return now.loop_cost < loop_end && bounds.HasWork(now) && bounds.IsNarrow(now) && bounds.SlotsSuffice(now) &&
           room.Covers(bounds.RoomFor(now));
  }

  // A tiny step has no other item to overlap its probes with. But a merge tends to go on upward through both classes'
  // users, whose slots are known some steps before they are wanted.
  KNASTER_HD void PrefetchChains(ClassIndex loser) const {
    PrefetchSlotAbove(loser);
    PrefetchSlotAbove(table.view.Find(loser));
  }

  KNASTER_HD void PrefetchSlotAbove(ClassIndex eclass) const {
    const View& view = table.view;
    uint32_t slot = Row::kDetached;
    for (int step = 0; step < kStepsAhead && view.UsesBegin(eclass) < view.classes[eclass].uses_end; ++step) {
      const Row& user = view.rows[uses[view.UsesBegin(eclass)]];
      slot = user.slot;
      eclass = user.eclass;
    }
    if (slot < Row::kDetached) Prefetch(table.slots + slot);
  }

  struct TinySteps {
    KNASTER_HD void operator()() const {
      LoneTeam alone;
      for (Progress now; now = *stepper.progress, stepper.bounds.IsTiny(now) && stepper.FitsInLoop(now);) {
        if (now.repaired < now.merges) stepper.PrefetchChains(stepper.merges[now.repaired].loser);
        stepper.Step(alone, now);
      }
    }
    const Stepper& stepper;
  };

  // The body of a Loop.
  KNASTER_EITHER_SIDE
  template <typename Team>
  KNASTER_HD void operator()(Team& team) const {
    for (Progress now; now = *progress, FitsInLoop(now);) {
      bounds.IsTiny(now) ? team.Once(TinySteps{*this}) : Step(team, now);
    }
  }

  HashCons table;
  Bounds bounds;
  Room room;
  uint32_t most_children;
  uint64_t loop_end;
  Progress* progress;
  const RowIndex* uses;
  const AddedUse* added_uses;
  uint64_t* costs;
  RowIndex *touched, *detached, *duplicates, *collapsed;
  uint64_t* pairs;
  Merge* merges;
  Rename* renames;
  Inheritance* inheritances;
};

// Owns the work lists of a rebuild, and makes the room that its steps need.
class Workbench {
 public:
  Workbench(AnyDevice& device, EGraph& egraph, Journal& journal, uint64_t max_rounds)
      : device_(device), egraph_(egraph), journal_(journal), max_rounds_(max_rounds) {}

  Bounds bounds() const {
    const Extent& extent = egraph_.extent;
    return {extent.rows, HashCons(egraph_).Room(), device_.traits().narrow_limit, max_rounds_,
            extent.has_costs || extent.has_subsumed};
  }

  // Each list gets `spare` more than `needed`, so that a Loop can go on for many steps.
  Stepper Prepare(const Room& needed, uint64_t spare = 0) {
    const Progress& now = journal_.seen;
    const auto grow = [&](auto& list, uint64_t keep, uint64_t size) {
      if (size + spare / 2 > list.size()) device_.Grow(list, keep, size + spare);
    };
    grow(touched_, 0, needed.touched);
    grow(detached_, 0, needed.detached);
    grow(pairs_, 0, needed.pairs);
    grow(egraph_.duplicates, now.duplicates, needed.duplicates);
    grow(journal_.merges, now.merges, needed.merges);
    grow(journal_.renames, now.renames, needed.renames);
    grow(journal_.collapsed, now.collapsed, needed.collapsed);
    if (bounds().inherits) grow(journal_.inheritances, now.inheritances, needed.inheritances);
    return {
        .table = HashCons(egraph_),
        .bounds = bounds(),
        .room = {touched_.size(), detached_.size(), egraph_.duplicates.size(), pairs_.size(), journal_.merges.size(),
                 journal_.renames.size(), journal_.collapsed.size(), journal_.inheritances.size()},
        .most_children = egraph_.extent.most_children,
        .loop_end = now.loop_cost + kLoopBudget,
        .progress = journal_.progress.data(),
        .uses = egraph_.uses.data(),
        .added_uses = egraph_.added_uses.data(),
        .costs = egraph_.extent.has_costs ? egraph_.costs.data() : nullptr,
        .touched = touched_.data(),
        .detached = detached_.data(),
        .duplicates = egraph_.duplicates.data(),
        .collapsed = journal_.collapsed.data(),
        .pairs = pairs_.data(),
        .merges = journal_.merges.data(),
        .renames = journal_.renames.data(),
        .inheritances = journal_.inheritances.data()};
  }

 private:
  AnyDevice& device_;
  EGraph& egraph_;
  Journal& journal_;
  uint64_t max_rounds_;
  Buffer<RowIndex> touched_;
  Buffer<RowIndex> detached_;
  Buffer<uint64_t> pairs_;
};

// Re-entering every row is the quicker way when most are touched, or when one thread would list too many of them.
bool RehashIsQuicker(const BackendTraits& traits, const Progress& now, uint64_t rows) {
  return now.lost_weight > rows ||
         (now.heaviest_loser > traits.narrow_limit && now.heaviest_loser * traits.speedup > rows);
}

// Lists the touched rows through a bitset, once each and nearly in order. The later phases then stream through the
// rows, and mostly through their classes too.
template <typename Device>
void DenseStep(Device& device, const Stepper& stepper, const Progress& now) {
  Buffer<uint32_t> marks = device.template Zeros<uint32_t>(WordsFor(stepper.bounds.rows));
  uint32_t* touched = marks.data();
  WithBitSink(device, touched, marks.size(), now.lost_weight,
              [&](SetBits sink) { stepper.Absorb(device, now, true, sink); });
  device.ForEach(
      Count::Heavy(marks.size(), kWordWeight),
      [=] KNASTER_KERNEL(uint64_t word, auto& rows) {
        ForEachBit(word, touched[word], [&](uint64_t row) { rows.Put(row); });
      },
      stepper.TouchedQueue());
  stepper.FinishStep(device, now);
}

template <typename Device>
void RunSteps(Device& device, EGraph& egraph, Journal& journal, Workbench& bench) {
  while (device.ok() && bench.bounds().HasWork(journal.seen)) {
    const Progress now = journal.seen;
    const Bounds bounds = bench.bounds();
    if (!bounds.SlotsSuffice(now) || (!bounds.IsNarrow(now) && RehashIsQuicker(device.traits(), now, bounds.rows))) {
      Room needed{};
      needed.renames = bounds.RoomFor(now).renames;
      const Stepper stepper = bench.Prepare(needed);
      stepper.Absorb(device, now, false, stepper.TouchedQueue());
      Rehash(device, egraph, journal);
      continue;
    }
    if (bounds.IsNarrow(now)) {
      device.Loop(bench.Prepare(bounds.RoomFor(now), Min(bounds.rows, Max<uint64_t>(bounds.narrow_limit, 4096))));
    } else if (now.lost_weight > bounds.rows / kRowsPerDenseTouch) {
      DenseStep(device, bench.Prepare(bounds.RoomFor(now)), now);
    } else {
      bench.Prepare(bounds.RoomFor(now)).Step(device, now);
    }
    journal.seen = device.Read(journal.progress.data());
  }
}

}  // namespace

template <typename Device>
void Rebuild(Device& device, EGraph& egraph, Journal& journal, const Buffer<ClassIndex>& left,
             const Buffer<ClassIndex>& right, uint64_t max_rounds) {
  Workbench bench(device, egraph, journal, max_rounds);
  if (!left.empty()) {
    Room needed{};
    needed.pairs = left.size();
    needed.merges = journal.seen.merges + left.size();
    const Stepper stepper = bench.Prepare(needed);
    uint64_t* pairs = stepper.pairs;
    const ClassIndex* lefts = left.data();
    const ClassIndex* rights = right.data();
    device.ForEach(left.size(), [=] KNASTER_KERNEL(uint64_t i) { pairs[i] = Pack(lefts[i], rights[i]); });
    stepper.Unite(device, left.size(), pairs);
    journal.seen = device.Read(journal.progress.data());
  }
  RunSteps(device, egraph, journal, bench);
}
KNASTER_INSTANTIATE(Rebuild);

template <typename Device>
bool CollapseIfConverged(Device& device, EGraph& egraph, Journal& journal) {
  const HashCons table(egraph);
  const RowIndex* duplicates = egraph.duplicates.data();
  const uint64_t equivalence = FindFirst(device, journal.seen.duplicates, [=] KNASTER_KERNEL(uint64_t i) {
    const View& view = table.view;
    return view.Find(view.rows[duplicates[i]].eclass) != view.Find(view.rows[table.FirstCopy(duplicates[i])].eclass);
  });
  if (equivalence != kNotFound) return false;
  Workbench bench(device, egraph, journal, UINT64_MAX);
  RunSteps(device, egraph, journal, bench);
  return true;
}
KNASTER_INSTANTIATE(CollapseIfConverged);

}  // namespace knaster::egraph
