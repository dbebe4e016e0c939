// Matching and applying, as the rounds of device/rounds.h: written once, for a grid, a block or one thread.
//
// The matches form a tree, which is searched depth first, a batch of frames at a time. A batch whose frames branch
// becomes a layer, from which the next batches take their rows. So the matches come in one order, whatever the size of
// a batch. Those that lack a row queue up in that order, and each full group of them makes its rows before any later
// frame goes on. Only the size of a group therefore shows in a result, and that is the same on every device.
//
// A frame that waits beside one that branches must keep its place, so it is copied down a layer as its own only child.
#pragma once

#include "kernels/device/in_order.h"
#include "kernels/device/rounds.h"
#include "kernels/rules/run/machine.h"
#include "kernels/rules/run/make_rows.h"
#ifndef __CUDACC__
#include "kernels/rules/run/cpu/lockstep.h"
#endif

namespace knaster::rules {

struct Exploration : FrameCounts, Position {
  enum class Next : uint8_t { kBatch, kResume, kCollect, kMake, kNothing };

  Next next = Next::kBatch;
  // Whether the frames that run are those of the queue.
  uint32_t in_group = 0;
  // The frames of the last or the next launch that began with a batch or with the waiting frames of a group.
  uint64_t width = 0;
  uint64_t frames_run = 0;
  uint64_t queued = 0;
  // Which of the two lists of waiting frames, and of paused ones, is in use.
  uint32_t waiting_list = 0;
  uint32_t paused_list = 0;
  // Matches of a search.
  uint64_t found = 0;
};

// The lengths that the buffers must have.
struct ExploreRoom {
  KNASTER_HD bool Covers(const ExploreRoom& needed) const {
    return lanes >= needed.lanes && arena >= needed.arena && queue >= needed.queue && losers >= needed.losers &&
           sets >= needed.sets && placements >= needed.placements && removals >= needed.removals &&
           facts >= needed.facts && found >= needed.found && rows >= needed.rows && classes >= needed.classes &&
           wide_children >= needed.wide_children && slots >= needed.slots;
  }

  uint64_t lanes = 0, arena = 0, queue = 0, losers = 0, sets = 0, placements = 0, removals = 0, facts = 0, found = 0;
  uint64_t rows = 0, classes = 0, wide_children = 0, slots = 0;
};

// Scratch with an item for each frame of a batch or a group.
struct Lanes {
  KNASTER_HD static uint64_t WordsFor(uint64_t lanes) { return 4 * lanes + 2; }

  KNASTER_HD uint32_t* Column(uint32_t i) const { return reinterpret_cast<uint32_t*>(words + size + 2) + i * size; }
  KNASTER_HD uint32_t* fan_outs() const { return Column(2); }
  KNASTER_HD uint32_t* paused(uint32_t which) const { return Column(which); }
  // No frame is paused while rows are made.
  KNASTER_HD uint64_t* wide_ranks() const { return reinterpret_cast<uint64_t*>(Column(0)); }
  // A group has no owners or rows, and a batch nothing that waits.
  KNASTER_HD uint32_t* waiting(uint32_t which) const { return Column(3 + which); }
  KNASTER_HD uint32_t* owners() const { return Column(3); }
  KNASTER_HD RowIndex* rows() const { return reinterpret_cast<RowIndex*>(Column(4)); }
  KNASTER_HD uint32_t* slots() const { return Column(5); }
  KNASTER_HD uint64_t* ranks() const { return words; }

  uint64_t* words;
  uint64_t size;
};

struct ExploreRound {
  using Next = Exploration::Next;

  KNASTER_HD static bool HasWork(const Exploration& now) { return now.next != Next::kNothing; }
  KNASTER_HD static uint64_t Cost(const Exploration& now) { return 64 + now.width; }
  KNASTER_HD bool IsNarrow(const Exploration& now) const {
    return now.width <= narrow_limit && now.host_calls == 0 && room.Covers(RoomFor(now));
  }

  KNASTER_HD uint64_t RowsAllowed(const Exploration& now) const {
    return most_rows - Min(now.sizes.rows - now.sizes.literals, most_rows);
  }

  KNASTER_HD Making MakingFor(const Exploration& now) const {
    if (now.refused > 0 || !adds_rows) return Making::kRefused;
    const bool is_sole = now.in_group ? now.width == 1 : seed_count == 1 && needs.scans == 0 && !defers;
    return is_sole && RowsAllowed(now) >= needs.growth.rows ? Making::kAtOnce : Making::kWaits;
  }

  // The most that the next round adds to the arrays.
  KNASTER_HD Growth GrowthOf(const Exploration& now) const {
    if (now.next == Next::kCollect) return {};
    if (MakingFor(now) == Making::kAtOnce) return needs.growth;
    const uint64_t rows = now.next == Next::kMake ? now.width : 0;
    const uint64_t arity = needs.growth.most_children;
    return {rows, needs.growth.classes > 0 ? rows : 0, needs.growth.literals > 0 ? rows : 0, rows * arity,
            arity > Row::kInlineChildren ? rows * arity : 0};
  }

  KNASTER_HD ExploreRoom RoomFor(const Exploration& now) const {
    ExploreRoom needed{.lanes = now.width};
    const uint64_t stride = needs.words;
    if (!now.in_group) needed.arena = now.top.end + now.width * (stride + 3) + Layer::kWords + 8;
    if (now.next == Next::kCollect) {
      const uint64_t leaves = now.in_group || High(now.survivors) > 0 ? 0 : Low(now.survivors);
      if (is_search) needed.found = Min(now.found + leaves, most_found) * found_width;
      if (!is_search && leaves > 0) needed.queue = Min(now.queued + leaves, group) * stride;
      return needed;
    }
    const uint64_t frames = now.next == Next::kResume ? now.paused : now.width;
    const Growth growth = GrowthOf(now);
    needed.losers = Min(now.losers + frames * needs.unions, now.sizes.classes + growth.classes);
    needed.sets = now.sets + frames * needs.sets;
    needed.placements = needs.deletes != 0 ? now.placements + frames * needs.unions : 0;
    needed.removals = now.removals + frames * needs.removals;
    needed.facts = (now.facts + frames * needs.facts) * needs.fact_words;
    if (growth.rows == 0) return needed;
    needed.rows = now.sizes.rows + growth.rows;
    needed.classes = now.sizes.classes + growth.classes;
    needed.wide_children = now.sizes.wide_children + growth.wide_children;
    needed.slots = Max(now.sizes.rows, now.slots_used) + growth.rows + 1;
    return needed;
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const Exploration& now) const {
    if (now.next == Next::kCollect) return now.in_group ? CollectGroup(executor, now) : CollectBatch(executor, now);
    Machine<Executor::kOneThread> machine{parts};
    machine.frames.words = now.in_group ? queue : arena + now.top.end;
    machine.making = MakingFor(now);
    machine.fan_outs = lanes.fan_outs();
    machine.counts = progress;
    if (now.next == Next::kResume) {
      machine.origin.numbers = lanes.paused(now.paused_list);
      executor.Once([*this] KNASTER_KERNEL() { progress->paused = progress->host_calls = 0; });
    } else {
      machine.origin = now.next == Next::kMake ? MakeRows(executor, now) : BeginBatch(executor, now);
    }
    Interpret(executor, machine, now.next == Next::kResume ? now.paused : now.width,
              Queue<uint32_t>{lanes.paused(1 - now.paused_list), &progress->paused}, Sum{&progress->survivors},
              Queue<ClassIndex>{parts.effects.losers, &progress->losers},
              Queue<Assignment>{parts.effects.sets, &progress->sets}, Sum{&progress->matches}, Tally{rule_matches},
              Tally{rule_rows});
    executor.Once([*this] KNASTER_KERNEL() { EndLaunch(); });
  }

  KNASTER_EITHER_SIDE
  template <typename Executor, typename... Sinks>
  KNASTER_HD static void Interpret(Executor& executor, const Machine<Executor::kOneThread>& machine, uint64_t count,
                                   Sinks... sinks) {
#ifdef __CUDACC__
    executor.ForEach(count, machine, sinks...);
#else
    // A frame takes as long as several ordinary items.
    constexpr uint32_t kWeight = 4;
    executor.ForEachRange(
        Count::Heavy(count, kWeight),
        [&](uint64_t begin, uint64_t end, auto&&... writers) { Lockstep(machine).Run(begin, end, writers...); },
        sinks...);
#endif
  }

  KNASTER_HD uint64_t* FirstChildren(const Layer& layer) const {
    return reinterpret_cast<uint64_t*>(arena + layer.lists + Layer::kWords);
  }
  KNASTER_HD uint32_t* Survivors(const Layer& layer) const {
    return reinterpret_cast<uint32_t*>(FirstChildren(layer) + layer.survivors + 1);
  }
  KNASTER_HD Frames FramesAt(uint32_t* words) const { return {parts.frames.code, words, needs.words}; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD Origin BeginBatch(Executor& executor, const Exploration& now) const {
    if (now.depth == 0) {
      executor.ForEach(now.width, CopySeeds{seeds + now.seeds_taken * seed_words, seed_words, FramesAt(arena)});
      return {};
    }
    const Frames parents = FramesAt(arena + now.top.frames);
    const PickRows pick{parents,        Survivors(now.top), FirstChildren(now.top), now.top.survivors,
                        now.top.taken,  now.width,          parts.sources,          parts.runs,
                        lanes.owners(), lanes.rows()};
    executor.ForEach(Count::Heavy(DivideUp(now.width, PickRows::kChildren), PickRows::kChildren / 8), pick);
    return {.owners = lanes.owners(), .parents = parents, .rows = lanes.rows()};
  }

  struct CopySeeds {
    KNASTER_HD void operator()(uint64_t i) const {
      for (uint32_t word = 0; word < words; ++word) frames[i][word] = seeds[i * words + word];
    }

    const uint32_t* seeds;
    uint32_t words;
    Frames frames;
  };

  // Finds the parent and the row of each child of a batch. Neighbours share the searches.
  struct PickRows {
    static constexpr uint32_t kChildren = kForGpu ? 8 : 256;

    KNASTER_HD void operator()(uint64_t item) const {
      uint64_t i = item * kChildren;
      const uint64_t end = Min(i + kChildren, count);
      for (uint64_t at = LowerBound(first_children, survivor_count, taken + i + 1) - 1; i < end; ++at) {
        const uint64_t stop = Min(end, first_children[at + 1] - taken);
        Pick(survivors[at], taken + i - first_children[at], i, stop);
        i = stop;
      }
    }

    KNASTER_HD void Pick(uint32_t owner, uint64_t skipped, uint64_t begin, uint64_t end) const {
      for (uint64_t i = begin; i < end; ++i) owners[i] = owner;
      const Instruction& step = *parents.At(owner);
      if (step.code != Code::kScan) return;
      const auto scan = step.As<ScanFields>();
      Candidates candidates;
      memcpy(&candidates, parents[owner] + scan.live_words, sizeof candidates);
      if (candidates.run == Candidates::kRange) {
        for (uint64_t i = begin; i < end; ++i) rows[i] = RowIndex(candidates.first_entry + skipped + i - begin);
        return;
      }
      if (candidates.run == kNone) {
        const egraph::Source source = sources[scan.source];
        egraph::RunMerger merger(runs + source.first_run, source.runs, candidates.hash, skipped);
        for (uint64_t i = begin; i < end; ++i) rows[i] = merger.Next();
        return;
      }
      const uint64_t* entry = runs[candidates.run].entries + candidates.first_entry + skipped;
      uint32_t previous = skipped == 0 ? kNone : Low(entry[-1]);
      for (uint64_t i = begin; i < end; previous = Low(*entry++)) {
        rows[i++] = Low(*entry) == previous ? kNoRow : RowIndex(Low(*entry));
      }
    }

    Frames parents;
    const uint32_t* survivors;
    const uint64_t* first_children;
    uint64_t survivor_count;
    uint64_t taken;
    uint64_t count;
    const egraph::Source* sources;
    const egraph::RunView* runs;
    uint32_t* owners;
    RowIndex* rows;
  };

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD Origin MakeRows(Executor& executor, const Exploration& now) const {
    constexpr bool kAlone = Executor::kOneThread;
    uint32_t* waiting = lanes.waiting(now.waiting_list);
    if (now.width == now.queued) executor.ForEach(now.width, CountUp{waiting});
    if (MakingFor(now) != Making::kWaits) return {.numbers = waiting};
    const Claims claims{
        parts.hash_cons,     FramesAt(queue),        waiting,
        Low(now.sizes.rows), Low(now.sizes.classes), Low(now.sizes.wide_children),
        lanes.slots(),       lanes.ranks(),          needs.growth.wide_children > 0 ? lanes.wide_ranks() : nullptr};
    Growth* sizes = &progress->sizes;
    executor.ForEach(now.width + 1, PresumeMakers{claims, now.width});
    executor.ForEach(now.width, ClaimRows<kAlone>{claims}, Sum{&progress->slots_used});
    executor.ExclusiveScan(claims.ranks, now.width + 1);
    if (claims.wide_ranks != nullptr) executor.ExclusiveScan(claims.wide_ranks, now.width);
    executor.ForEach(now.width, WriteClaimedRows{claims, parts.writer, RowsAllowed(now)}, Sum{&sizes->rows},
                     Sum{&sizes->classes}, Sum{&sizes->literals}, Sum{&sizes->children}, Sum{&sizes->wide_children},
                     Greatest{&sizes->most_children}, Sum{&progress->refused});
    return {.numbers = waiting, .slots = claims.slots};
  }

  struct CountUp {
    KNASTER_HD void operator()(uint64_t i) const { numbers[i] = i; }
    uint32_t* numbers;
  };

  struct StillWaiting {
    KNASTER_HD bool Holds(uint64_t i) const { return fan_outs[before[i]] != 0; }
    KNASTER_HD void Take(uint64_t i, uint64_t rank) const { after[rank] = before[i]; }

    const uint32_t* fan_outs;
    const uint32_t* before;
    uint32_t* after;
  };

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void CollectGroup(Executor& executor, const Exploration& now) const {
    SelectInOrder(executor, now.width, lanes.ranks(),
                  StillWaiting{lanes.fan_outs(), lanes.waiting(now.waiting_list), lanes.waiting(1 - now.waiting_list)});
    executor.Once([*this] KNASTER_KERNEL() {
      progress->width = atomic::Replace(progress->survivors, 0);
      progress->waiting_list ^= 1;
      progress->next = Next::kMake;
    });
  }

  struct Surviving {
    KNASTER_HD bool Holds(uint64_t i) const { return fan_outs[i] != 0; }
    KNASTER_HD void Take(uint64_t i, uint64_t rank) const {
      numbers[rank] = i;
      children[rank] = fan_outs[i];
      if (rank + 1 == count) children[count] = 0;
    }

    const uint32_t* fan_outs;
    uint32_t* numbers;
    uint64_t* children;
    uint64_t count;
  };

  // The survivors become a layer. If none of them branches, as many as fit leave it at once, for the queue or the
  // matches.
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void CollectBatch(Executor& executor, const Exploration& now) const {
    Layer layer{.frames = now.top.end, .lists = now.top.end + now.width * needs.words, .survivors = Low(now.survivors)};
    layer.end = DivideUp(layer.lists + Layer::kWords + 3 * layer.survivors + 2, 4) * 4;
    if (High(now.survivors) == 0)
      layer.taken = Min(layer.survivors, is_search ? most_found - now.found : group - now.queued);
    uint32_t* numbers = Survivors(layer);
    SelectInOrder(executor, now.width, lanes.ranks(),
                  Surviving{lanes.fan_outs(), numbers, FirstChildren(layer), layer.survivors});
    if (layer.taken < layer.survivors) executor.ExclusiveScan(FirstChildren(layer), layer.survivors + 1);
    const Frames frames = FramesAt(arena + layer.frames);
    if (is_search) {
      executor.ForEach(layer.taken * found_width, WriteMatches{parts.hash_cons.view, frames, numbers, found_width,
                                                               found + now.found * found_width});
    } else if (layer.taken > 0) {
      executor.ForEach(layer.taken, Enqueue{frames, numbers, FramesAt(queue + now.queued * needs.words)});
    }
    executor.Once([*this, layer] KNASTER_KERNEL() { EndBatch(layer); });
  }

  struct WriteMatches {
    KNASTER_HD void operator()(uint64_t i) const {
      const uint32_t number = numbers[i / width];
      const Register operand = frames.At(number)->Operands()[i % width];
      const uint64_t value = ValueOf(frames[number], operand);
      values[i] = operand & kWide ? value : view.Representative(ClassIndex(value));
    }

    egraph::View view;
    Frames frames;
    const uint32_t* numbers;
    uint64_t width;
    uint64_t* values;
  };

  struct Enqueue {
    KNASTER_HD void operator()(uint64_t i) const { CopyWords(from[numbers[i]], from.stride, to[i]); }

    Frames from;
    const uint32_t* numbers;
    Frames to;
  };

  // The rest run on one thread, and say what the next round is.
  KNASTER_HD void EndLaunch() const {
    Exploration& state = *progress;
    if (state.next == Next::kBatch) {
      (state.depth == 0 ? state.seeds_taken : state.top.taken) += state.width;
      state.frames_run += state.width;
    }
    state.paused_list ^= 1;
    state.next = state.paused > 0 ? Next::kResume : Next::kCollect;
    if (state.paused > 0 || state.survivors > 0) return;
    if (state.in_group) state.in_group = state.queued = 0;
    PlanNext(state);
  }

  KNASTER_HD void EndBatch(Layer layer) const {
    Exploration& state = *progress;
    (is_search ? state.found : state.queued) += layer.taken;
    state.survivors = 0;
    if (layer.taken < layer.survivors) {
      layer.total = FirstChildren(layer)[layer.survivors];
      memcpy(arena + layer.lists, &state.top, sizeof(Layer));
      state.top = layer;
      ++state.depth;
    }
    PlanNext(state);
  }

  KNASTER_HD void PlanNext(Exploration& state) const {
    for (; state.depth > 0 && state.top.taken == state.top.total; --state.depth) {
      memcpy(static_cast<void*>(&state.top), arena + state.top.lists, sizeof(Layer));
    }
    const uint64_t left = state.depth == 0 ? seed_count - state.seeds_taken : state.top.total - state.top.taken;
    if (!defers && (state.queued == group || (left == 0 && state.queued > 0))) {
      state.next = Next::kMake;
      state.in_group = 1;
      state.width = state.queued;
      return;
    }
    const bool has_enough =
        is_search ? state.found == most_found : state.refused > 0 && state.matches > most_cut_matches;
    state.next = left == 0 || has_enough || state.queued == group ? Next::kNothing : Next::kBatch;
    // A search for a few matches begins with small batches.
    state.width = Min(Min(left, batch), is_search ? Max(Max<uint64_t>(most_found, 64), state.frames_run) : batch);
  }

  MachineParts parts;
  Exploration* progress;
  Needs needs;
  // The first words of each frame that is no copy of another.
  const uint32_t* seeds;
  uint64_t seed_count;
  uint32_t seed_words;
  bool adds_rows;
  bool is_search;
  // The queue is then not a group, but all that Job::most_deferred allows.
  bool defers;
  // A batch is no larger than a group.
  uint64_t batch, group, narrow_limit;
  // Dead rows count here, and literals do not.
  uint64_t most_rows;
  // Once a row has been refused, the work ends at so many matches.
  uint64_t most_cut_matches;
  uint64_t most_found, found_width;
  ExploreRoom room;
  Lanes lanes;
  uint32_t *arena, *queue;
  uint64_t *found, *rule_matches, *rule_rows;
};

}  // namespace knaster::rules
