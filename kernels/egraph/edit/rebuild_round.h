// Rebuilding as in egg (Willsey et al., POPL 2021), with two kinds of round in turn. One collapses the duplicates and
// unites their classes. The other repairs those merges: it enters again the rows whose children lost their leader,
// which finds the next duplicates. No row is rewritten; Refresh does that once, at the end.
//
// A loser never outweighs its winner, so a row is entered again O(log n) times. The losers' weights also bound every
// list that a round writes. The rows to enter come from the lists of uses or, after a wide change, from a pass over all
// rows, which a few rounds can afford better than building the lists.
#pragma once

#include "kernels/device/lone_team.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/egraph/edit/rebuild_steps.h"

namespace knaster::egraph {

// What a round costs beside the walk of its heaviest loser.
inline constexpr uint64_t kRoundOverhead = 8;
// Up to this many items, one thread without atomics or barriers ends a round sooner than a team.
inline constexpr uint64_t kLoneItems = 8;
// So many of those rounds cover a miss of the cache.
inline constexpr int kMergesAhead = 4;
// A round that may touch one row in this many can afford a pass over a bitset of all rows.
inline constexpr uint64_t kRowsPerDenseTouch = 64;

struct RebuildCounts {
  KNASTER_HD uint64_t unrepaired() const { return merges - repaired; }

  // Lengths of lists.
  uint64_t pairs;
  uint64_t merges;
  uint64_t duplicates;
  uint64_t altered;
  uint64_t touched;
  uint64_t detached;
  uint64_t nodes;
  uint64_t journal;
  uint64_t slots_used;
  // The merges from here on are not yet repaired. Their losers weigh this much in all, and the heaviest this much.
  uint64_t repaired;
  uint64_t lost_weight;
  uint64_t heaviest_loser;
  // Of the whole rebuild.
  uint64_t all_lost_weight;
  uint64_t collapsed;
  uint64_t rounds;
  uint64_t passes;
};

// The lengths that the lists may reach.
struct RebuildRoom {
  KNASTER_HD bool Covers(const RebuildRoom& needed) const {
    return touched >= needed.touched && duplicates >= needed.duplicates && pairs >= needed.pairs &&
           merges >= needed.merges && altered >= needed.altered && nodes >= needed.nodes && journal >= needed.journal;
  }

  uint64_t touched, duplicates, pairs, merges, altered, nodes, journal;
};

// How a repair finds the rows to enter again.
enum class Finder : uint8_t { kLists, kPass, kNone };

struct RebuildRound {
  KNASTER_HD bool HasWork(const RebuildCounts& now) const {
    return now.unrepaired() + now.pairs > 0 || (now.duplicates > 0 && now.rounds < max_rounds);
  }

  KNASTER_HD uint64_t Width(const RebuildCounts& now) const {
    if (now.unrepaired() == 0) return now.pairs + now.duplicates;
    return finder == Finder::kLists ? now.lost_weight : Max(rows, classes);
  }

  KNASTER_HD uint64_t Cost(const RebuildCounts& now) const {
    // Tiny rounds come many at a time.
    if (Width(now) <= kLoneItems) return kLoopBudget / 2;
    return kRoundOverhead + now.heaviest_loser + most_children + Width(now) / 256;
  }

  KNASTER_HD bool SlotsSuffice(const RebuildCounts& now) const {
    return now.slots_used + Min(now.lost_weight, live_rows) <= hash_cons.Room();
  }

  KNASTER_HD RebuildRoom RoomFor(const RebuildCounts& now) const {
    if (const uint64_t losers = now.unrepaired(); losers > 0) {
      const uint64_t most = finder == Finder::kNone ? 0 : Min(now.lost_weight, rows);
      return {.touched = finder == Finder::kLists ? now.lost_weight : most,
              .duplicates = Min(now.duplicates + most, rows),
              .nodes = uses.heads != nullptr && !splices ? now.nodes + losers : 0,
              .journal = journal.floor.empty() ? 0 : now.journal + 2 * losers};
    }
    const uint64_t collapsing = now.pairs > 0 ? 0 : now.duplicates;
    return {.pairs = collapsing,
            .merges = now.merges + now.pairs + collapsing,
            .altered = lists_altered ? now.altered + collapsing : 0,
            .journal = journal.floor.empty() ? 0 : now.journal + collapsing * entries_per_collapse};
  }

  KNASTER_HD bool IsNarrow(const RebuildCounts& now) const {
    return Width(now) <= narrow_limit && now.passes < most_passes && SlotsSuffice(now) && room.Covers(RoomFor(now));
  }

  KNASTER_HD bool IsTiny(const RebuildCounts& now) const {
    return HasWork(now) && Width(now) <= kLoneItems && IsNarrow(now);
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const RebuildCounts& now) const {
    if constexpr (!std::is_base_of_v<AnyDevice, Executor>) {
      if (Width(now) <= kLoneItems) return executor.Once(TinyRounds{*this});
    }
    Step(executor, now);
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Step(Executor& executor, const RebuildCounts& now) const {
    now.unrepaired() > 0 ? Repair(executor, now.repaired, now.unrepaired(), now.nodes, now.lost_weight)
                         : CollapseAndUnite(executor, now.pairs, now.duplicates);
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void CollapseAndUnite(Executor& executor, uint64_t pair_count, uint64_t duplicate_count) const {
    constexpr bool kAlone = Executor::kOneThread;
    const uint64_t collapsing = pair_count > 0 ? 0 : duplicate_count;
    if (collapsing > 0) {
      if (costs != nullptr)
        executor.ForEach(collapsing, RecordCosts{hash_cons, journal, duplicates, costs}, journal.sink);
      executor.ForEach(
          collapsing,
          CollapseRows<kAlone>{hash_cons, journal, duplicates, costs, lists_altered, stamped_rows, is_recorded},
          Queue<uint64_t>{pairs, &progress->pairs}, Queue<RowIndex>{altered, &progress->altered}, journal.sink);
    }
    executor.ForEach(Count(pair_count + collapsing, &progress->pairs), UnitePairs<kAlone>{hash_cons.view, pairs},
                     Queue<Merge>{merges, &progress->merges}, Sum{&progress->lost_weight},
                     Greatest{&progress->heaviest_loser});
    executor.Once(EndUnion{progress, journal.sink.size, collapsing});
  }

  struct EndUnion {
    KNASTER_HD void operator()() const {
      progress->rounds += collapsed > 0 && progress->pairs > 0;
      progress->collapsed += collapsed;
      progress->duplicates -= collapsed;
      progress->pairs = 0;
      progress->journal = *journal_size;
    }

    RebuildCounts* progress;
    const uint64_t* journal_size;
    uint64_t collapsed;
  };

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Repair(Executor& executor, uint64_t first, uint64_t count, uint64_t first_node,
                         uint64_t lost_weight) const {
    constexpr bool kAlone = Executor::kOneThread;
    const View& view = hash_cons.view;
    Merge* losers = merges + first;
    const Queue<RowIndex> touched_rows{touched, &progress->touched};
    const Queue<RowIndex> detached_rows{detached, &progress->detached};
    AbsorbLosers<kAlone> absorb{view,    journal,    losers, uses, first_node, finder == Finder::kLists,
                                splices, is_recorded};
    if constexpr (std::is_base_of_v<AnyDevice, Executor>) {
      AbsorbWide(executor, count, absorb, lost_weight, touched_rows);
    } else {
      executor.ForEach(count, absorb, touched_rows, journal.sink);
    }
    if (finder == Finder::kPass) {
      const uint64_t words = WordsFor(classes);
      executor.ForEach(words, ClearWords{class_bits});
      executor.ForEach(count, MarkLosers<kAlone>{losers, class_bits});
      executor.ForEach(Count::Heavy(words, kWordBits), MarkMovedClasses{view, classes, class_bits, class_bits + words});
      executor.ForEach(rows, DetachMovedRows<kAlone>{hash_cons, class_bits + words}, detached_rows);
    }
    if (finder == Finder::kLists) {
      executor.ForEach(Count(lost_weight, &progress->touched), DetachRows<kAlone>{hash_cons, touched}, detached_rows);
    }
    if (finder != Finder::kNone) {
      executor.ForEach(Count(Min(lost_weight, rows), &progress->detached), EnterRows<kAlone>{hash_cons, detached, 0},
                       Queue<RowIndex>{duplicates, &progress->duplicates}, Sum{&progress->slots_used});
    }
    executor.Once(EndRepair{progress, journal.sink.size, finder == Finder::kPass, splices});
  }

  // Many touched rows are listed through a bitset, once each and nearly in order. The later steps then stream through
  // the rows, and mostly through their classes too.
  template <typename Device>
  void AbsorbWide(Device& device, uint64_t count, const AbsorbLosers<false>& absorb, uint64_t lost_weight,
                  Queue<RowIndex> touched_rows) const {
    if (!absorb.walks || lost_weight <= rows / kRowsPerDenseTouch) {
      return device.ForEach(count, absorb, touched_rows, journal.sink);
    }
    Buffer<uint32_t> bits = device.template Zeros<uint32_t>(WordsFor(rows));
    WithBitSink(device, bits.data(), bits.size(), lost_weight,
                [&](SetBits sink) { device.ForEach(count, absorb, sink, journal.sink); });
    device.ForEach(Count::Heavy(bits.size(), kWordWeight), ListRows{bits.data()}, touched_rows);
  }

  struct ListRows {
    template <typename Rows>
    KNASTER_HD void operator()(uint64_t word, Rows& rows) const {
      ForEachBit(word, bits[word], [&](uint64_t row) { rows.Put(RowIndex(row)); });
    }
    const uint32_t* bits;
  };

  struct ClearWords {
    KNASTER_HD void operator()(uint64_t i) const { words[i] = 0; }
    uint32_t* words;
  };

  template <bool kAlone>
  struct MarkLosers {
    KNASTER_HD void operator()(uint64_t i) const { ClaimBit<kAlone>(bits, losers[i].loser); }
    const Merge* losers;
    uint32_t* bits;
  };

  struct EndRepair {
    KNASTER_HD void operator()() const {
      if (!has_spliced) progress->nodes += progress->unrepaired();
      progress->repaired = progress->merges;
      progress->all_lost_weight += progress->lost_weight;
      progress->lost_weight = progress->heaviest_loser = progress->touched = progress->detached = 0;
      progress->passes += was_pass;
      progress->journal = *journal_size;
    }

    RebuildCounts* progress;
    const uint64_t* journal_size;
    bool was_pass;
    bool has_spliced;
  };

  // A tiny round has no other item to overlap its probes with. But a merge tends to go on upward through both classes'
  // users, whose slots are known some rounds before they are wanted.
  KNASTER_HD void PrefetchSlotAbove(ClassIndex eclass) const {
    uint32_t slot = Row::kDetached;
    for (int i = 0; i < kMergesAhead && uses.SortedBegin(eclass) < uses.heads[eclass].sorted_end; ++i) {
      const Row& user = hash_cons.view.rows[uses.sorted[uses.SortedBegin(eclass)]];
      slot = user.slot;
      eclass = user.eclass;
    }
    if (slot != Row::kDetached) Prefetch(hash_cons.slots + slot);
  }

  struct TinyRounds {
    KNASTER_HD void operator()() const {
      LoneTeam alone;
      // The counts stay in registers meanwhile.
      RebuildCounts counts = *round.progress;
      RebuildRound own = round;
      own.progress = &counts;
      const uint64_t most = kLoopBudget / 2 / (kRoundOverhead + own.most_children);
      for (uint64_t done = 0; done <= most && own.IsTiny(counts); ++done) {
        if (counts.unrepaired() == 0) {
          own.CollapseAndUnite(alone, counts.pairs, counts.duplicates);
          continue;
        }
        if (!kForGpu && own.finder == Finder::kLists) {
          own.PrefetchSlotAbove(own.merges[counts.repaired].loser);
          own.PrefetchSlotAbove(own.hash_cons.view.Find(own.merges[counts.repaired].loser));
        }
        own.Repair(alone, counts.repaired, counts.unrepaired(), counts.nodes, counts.lost_weight);
      }
      *round.progress = counts;
    }

    const RebuildRound& round;
  };

  HashCons hash_cons;
  Journal journal;
  ListView uses;
  RebuildCounts* progress;
  RebuildRoom room;
  uint64_t rows, live_rows, classes, most_children, entries_per_collapse;
  uint64_t narrow_limit, max_rounds, most_passes;
  Finder finder;
  // Whether the lists take a merge by Splice.
  bool splices;
  // For one wide round: the journal has its deaths or its merges already.
  bool is_recorded;
  bool lists_altered;
  uint64_t stamped_rows;
  uint64_t* costs;
  RowIndex *touched, *detached, *duplicates, *altered;
  uint64_t* pairs;
  Merge* merges;
  uint32_t* class_bits;
};

}  // namespace knaster::egraph
