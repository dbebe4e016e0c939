// The interpreter of code.h. A launch takes each of a batch of frames as far as it can go alone: to its end, to a scan
// with several rows, or to something that it must wait for. Frames only read the rows that were there before, and
// record their effects for later, so no result depends on their order.
#pragma once

#include "kernels/saturation/arithmetic.h"
#include "kernels/saturation/machine_state.h"
#include "kernels/saturation/store.h"
#include "kernels/saturation/tiers.h"

namespace knaster::saturation {

// Sinks: the waiting frames, the yields, the losers, the sets, and each rule's matches and rows examined.
struct Machine {
  // Enough for three lookups after a scan to overlap their cache misses with those of other frames.
  static constexpr int kStages = 8;
  // Instructions before a frame lets the host look for a stop.
  static constexpr int kTurn = 1 << 14;

  enum class Halt : uint8_t { kRunning, kEnded, kEffect, kNeedsRow, kNeedsHost, kOutOfTurn };
  // How far the current instruction has got.
  enum class Phase : uint8_t { kStart, kHashed, kProbed, kFound, kSettledRow, kRecentRow };

  struct State {
    uint32_t* frame;
    const Instruction* at;
    uint64_t hash;
    uint32_t slot;
    RowIndex row;
    uint32_t number;
    Halt halt;
    Phase phase;
    bool matched;
  };

  KNASTER_HD void Prepare(int stage, uint64_t i, State& state) const {
    if (stage == 0) return Begin(i, state);
#ifndef __CUDA_ARCH__
    if (state.halt == Halt::kRunning) state.halt = Advance<true>(state);
#endif
  }

  template <typename Waiting, typename Yields, typename Losers, typename Sets, typename Matches, typename Examined>
  KNASTER_HD void operator()(State& state, Waiting& waiting, Yields& yields, Losers& losers, Sets& sets,
                             Matches& matches, Examined& examined) const {
    uint32_t* frame = state.frame;
    const uint32_t rule = frame[kRuleWord] & ~kFresh;
    while (state.halt == Halt::kRunning || state.halt == Halt::kEffect) {
      if (state.halt == Halt::kRunning) {
        state.halt = Advance<false>(state);
        continue;
      }
      const Instruction& effect = *state.at;
      if (effect.code == Code::kUnion && IsPlacement(state)) {
        sets.Put({state.row, Assignment::kPlacement, frame[effect.result]});
      } else if (effect.code == Code::kUnion) {
        unions.Unite(frame[effect.result], frame[effect.extra], losers);
      } else if (effect.code == Code::kSet) {
        sets.Put({frame[effect.result], rules[rule].first_set + effect.target, frame[effect.extra]});
      } else {
        frame[kAddressWord] = AddressOf(state.at);
        yields.Put(Pack(state.number, effect.code == Code::kScan ? state.slot : 0));
        state.halt = Halt::kEnded;
        break;
      }
      state.at = effect.Next();
      state.halt = state.at->code == Code::kEnd ? Halt::kEnded : Halt::kRunning;
    }
    if (state.matched) matches.Put(rule);
    if (origin.owners != nullptr) examined.Put(rule);
    if (state.halt == Halt::kEnded) return;
    frame[kAddressWord] = AddressOf(state.at);
    if (state.halt == Halt::kNeedsHost) atomic::Add(counters->host_calls, 1);
    waiting.Put(state.number | (state.halt == Halt::kNeedsHost   ? kWaitsForHost
                                : state.halt == Halt::kOutOfTurn ? kWaitsForTurn
                                                                 : 0));
  }

  KNASTER_HD bool MayBeDeleted(RowIndex row) const { return deletes != 0 && (deletes >> store[row].op % 64 & 1); }

  // At a kUnion.
  KNASTER_HD bool IsPlacement(const State& state) const {
    return state.at->target != 0 && MayBeDeleted(state.row) && state.row < visible_rows;
  }

  KNASTER_HD uint32_t AddressOf(const Instruction* at) const {
    return reinterpret_cast<const uint32_t*>(at) - frames.code;
  }

  KNASTER_HD void Begin(uint64_t i, State& state) const {
    state.number = origin.waiting != nullptr ? origin.waiting[i] & ~kWaitReasons : i;
    state.frame = frames[state.number];
    state.halt = Halt::kRunning;
    state.phase = Phase::kStart;
    state.matched = false;
    if (origin.owners == nullptr) {
      state.at = frames.At(state.number);
      if (origin.waiting == nullptr || (origin.waiting[i] & kWaitReasons)) return;
      state.row = origin.made_rows[i];
      state.phase = Phase::kFound;
      return;
    }
    const uint32_t owner = origin.owners[i];
    const uint32_t* parent = origin.parents[High(origin.yields[owner])];
    state.at = InstructionAt(frames.code, parent[kAddressWord]);
    const uint32_t used = state.at->result;
    CopyWords(parent, used, state.frame);
    const uint32_t rule = parent[kRuleWord] & ~kFresh;
    const Candidates candidates{parent[used], parent[used + 1], parent[used + 2]};
    if (!Pick(state, candidates, origin.first + i - origin.offsets[owner]) ||
        (counts != nullptr && atomic::Load(counts[rule]) > rules[rule].enough)) {
      state.halt = Halt::kEnded;
    }
  }

  // In fours, which a frame has room for, since a call to memcpy costs more than most frames.
  KNASTER_HD static void CopyWords(const uint32_t* source, uint32_t count, uint32_t* target) {
    for (uint32_t i = 0; i < count; i += 4) {
      const uint32_t four[] = {source[i], source[i + 1], source[i + 2], source[i + 3]};
      for (uint32_t j = 0; j < 4; ++j) target[i + j] = four[j];
    }
  }

  // Takes one of a scan's rows, and moves on to its kBind.
  KNASTER_HD bool Pick(State& state, const Candidates& candidates, uint32_t which) const {
    const bool settled = which < candidates.settled_count;
    if (!settled) which -= candidates.settled_count;
    const uint64_t* entry = settled ? index.settled.entries + candidates.settled_begin + which
                                    : index.recent.entries + candidates.recent_begin + which;
    state.row = Low(*entry);
    state.slot = index.settled_until[state.at->target];
    state.phase = settled ? Phase::kSettledRow : Phase::kRecentRow;
    state.at = state.at->Next();
    store.table.view.PrefetchRow(state.row);
    Prefetch(store.stamps + state.row);
    // Two patterns of one row may have the same hash.
    return which == 0 || entry[-1] != *entry;
  }

  // Whether a query may match the row, given its age and its flags.
  KNASTER_HD bool Admits(const Instruction& step, RowIndex row, uint32_t* frame) const {
    if ((atomic::Load(store[row].shape) & Row::kSubsumed) && !(step.flags & Instruction::kSeesSubsumed)) return false;
    if ((frame[kRuleWord] & kFresh) && !(step.flags & (Instruction::kNewRow | Instruction::kOldRow))) return true;
    const bool is_new = store.stamps[row] > rules[frame[kRuleWord] & ~kFresh].since;
    if (is_new) frame[kRuleWord] |= kFresh;
    return !(step.flags & (is_new ? Instruction::kOldRow : Instruction::kNewRow));
  }

  KNASTER_HD static bool TakeColumn(uint32_t* frame, uint32_t operand, ClassIndex value) {
    if (operand & kCompared) return frame[operand & ~kCompared] == value;
    frame[operand] = value;
    return true;
  }

  KNASTER_HD bool Bind(const State& state) const {
    const Instruction& bind = *state.at;
    const egraph::View& view = store.table.view;
    const Row& row = store[state.row];
    if ((store.stamps[state.row] <= state.slot) != (state.phase == Phase::kSettledRow)) return false;
    if (row.op != bind.target || view.Arity(state.row) != bind.count || !view.IsLive(state.row)) return false;
    if (!Admits(bind, state.row, state.frame)) return false;
    const ClassIndex* children = view.Children(state.row);
    for (uint32_t i = 0, count = bind.count; i < count; ++i) {
      if (!TakeColumn(state.frame, bind.Operands()[i], children[i])) return false;
    }
    return TakeColumn(state.frame, bind.result, row.eclass);
  }

  // Leaves the state at a kBind if there is one row. Otherwise `slot` says how many there are.
  KNASTER_HD Halt Scan(State& state) const {
    const Instruction& scan = *state.at;
    const Epoch since = scan.flags & Instruction::kNewRow ? rules[state.frame[kRuleWord] & ~kFresh].since : 0;
    Candidates found{};
    if (since < index.settled_until[scan.target])
      found.settled_count = index.settled.Find(state.hash, found.settled_begin);
    state.slot = found.settled_count + index.recent.Find(state.hash, found.recent_begin);
    if (state.slot <= 1) return state.slot == 1 && Pick(state, found, 0) ? Halt::kRunning : Halt::kEnded;
    uint32_t* spare = state.frame + scan.result;
    spare[0] = found.settled_begin;
    spare[1] = found.settled_count;
    spare[2] = found.recent_begin;
    return Halt::kEffect;
  }

  KNASTER_HD Halt Fail(const uint32_t* frame, uint32_t site) const {
    atomic::Min(counters->fault, Pack(frame[kRuleWord] & ~kFresh, site));
    return Halt::kEnded;
  }

  KNASTER_HD void Flag(RowIndex row, uint32_t flag) const {
    uint32_t& shape = store[row].shape;
    if (!(atomic::Load(shape) & flag) && !(atomic::Or(shape, flag) & (kToDelete | kToSubsume))) {
      marks[atomic::Add(counters->marks, 1)] = row;
    }
  }

  // Ends a lookup, whose row is kNone if there is none.
  KNASTER_HD Halt UseRow(State& state) const {
    const Instruction& lookup = *state.at;
    uint32_t* frame = state.frame;
    if (lookup.code == Code::kMake) {
      if (state.row == kNone) {
        if (!alone) return Halt::kNeedsRow;
        state.row = MakeAlone({&lookup, frame}, state.hash);
      }
      frame[lookup.result] = lookup.flags & Instruction::kGivesRow ? state.row : store.Root(store[state.row].eclass);
      return Halt::kRunning;
    }
    const bool is_literal = lookup.flags & Instruction::kLiteralKey;
    const bool found = state.row < (is_literal ? kNone : visible_rows);
    if (lookup.code == Code::kDelete) {
      if (found) Flag(state.row, kToDelete);
      return Halt::kRunning;
    }
    if (!found) return lookup.code == Code::kRead ? Fail(frame, lookup.extra) : Halt::kEnded;
    if (lookup.code == Code::kFind && !is_literal && !Admits(lookup, state.row, frame)) return Halt::kEnded;
    return TakeColumn(frame, lookup.result, store.Root(store[state.row].eclass)) ? Halt::kRunning : Halt::kEnded;
  }

  KNASTER_OUT_OF_LINE RowIndex MakeAlone(Key key, uint64_t hash) const {
    Growth& growth = counters->growth;
    store.Make(key, store.Enter(store.rows + growth.rows, hash), growth.rows, growth.classes, counters->wide_rank);
    CountRow(*key.lookup, growth);
    return store.rows + growth.rows - 1;
  }

  // Runs until a sink is needed. With `kPrefetching` it also returns, still running, whenever it would wait for memory.
  template <bool kPrefetching>
  KNASTER_HD Halt Advance(State& state) const {
    uint32_t* frame = state.frame;
    const HashCons& table = store.table;
    for (int left = kTurn;; --left) {
      const Instruction& step = *state.at;
      // These two need the row of the instruction before, which a frame that waits would lose.
      if (!kPrefetching && left <= 0 && step.code != Code::kBind && step.code != Code::kUnion) return Halt::kOutOfTurn;
      if (kPrefetching && left <= 0) return Halt::kRunning;
      if (step.code >= Code::kFind && step.code <= Code::kDelete) {
        const Key key{&step, frame};
        if (state.phase == Phase::kStart) {
          state.hash = key.Hash();
          state.slot = egraph::HomeSlot(state.hash, table.size);
          if constexpr (kPrefetching) {
            Prefetch(table.slots + state.slot);
            state.phase = Phase::kHashed;
            return Halt::kRunning;
          }
        }
        if (kPrefetching && state.phase == Phase::kHashed) {
          uint32_t entry = 0;
          state.slot = table.Skip(state.slot, state.hash, entry);
          if (entry != HashCons::kEmpty) {
            table.view.PrefetchRow(table.RowOf(entry));
            state.phase = Phase::kProbed;
            return Halt::kRunning;
          }
        }
        if (state.phase != Phase::kFound) state.row = store.LookUp(key, state.hash, state.slot);
        if (const Halt halt = UseRow(state); halt != Halt::kRunning) return halt;
      } else if (step.code == Code::kBind) {
        if (!Bind(state)) return Halt::kEnded;
      } else if (step.code == Code::kUnion) {
        if (frame[step.result] != frame[step.extra] || IsPlacement(state)) {
          Prefetch(unions.parents + frame[step.result]);
          Prefetch(unions.parents + frame[step.extra]);
          return Halt::kEffect;
        }
      } else if (step.code == Code::kEnd) {
        return Halt::kEnded;
      } else if (step.code == Code::kMatch) {
        state.matched = frame[kRuleWord] & kFresh;
        if (!state.matched || counts != nullptr) return Halt::kEnded;
      } else if (step.code == Code::kScan) {
        if (state.phase == Phase::kStart) {
          state.hash = PatternHash(step.target, step.count, [&](uint32_t i) { return frame[step.Operands()[i]]; });
        }
        if (kPrefetching && state.phase != Phase::kProbed) return PrefetchScan(state);
        if (const Halt halt = Scan(state); kPrefetching || halt != Halt::kRunning) return halt;
        continue;
      } else {
        const Instruction* next = step.Next();
        if (const Halt halt = Perform(step, frame, next); halt != Halt::kRunning) return halt;
        state.at = next;
        continue;
      }
      state.phase = Phase::kStart;
      state.at = step.Next();
    }
  }

  KNASTER_HD Halt PrefetchScan(State& state) const {
    if (state.phase == Phase::kStart) {
      index.settled.PrefetchBucket(state.hash);
      index.recent.PrefetchBucket(state.hash);
    } else {
      index.settled.PrefetchEntries(state.hash);
      index.recent.PrefetchEntries(state.hash);
    }
    state.phase = state.phase == Phase::kStart ? Phase::kHashed : Phase::kProbed;
    return Halt::kRunning;
  }

  // The instructions that need no state but the frame.
  KNASTER_OUT_OF_LINE Halt Perform(const Instruction& step, uint32_t* frame, const Instruction*& next) const {
    const auto operand = [&](uint32_t i) { return i < step.count ? ValueOf(frame, step.Operands()[i]) : 0; };
    switch (step.code) {
      case Code::kConstant:
        SetValue(frame, step.result, Pack(step.extra, step.target));
        break;
      case Code::kGlobal:
        frame[step.result] = store.Root(store.roots[step.target]);
        break;
      case Code::kLoad:
        SetValue(frame, step.result, store.literals[frame[step.target]]);
        break;
      case Code::kMove:
        SetValue(frame, step.result, operand(0));
        break;
      case Code::kPrimitive: {
        const Computed computed = Compute(static_cast<Primitive>(step.target), operand(0), operand(1));
        if (!computed.defined) return step.flags & Instruction::kFaults ? Fail(frame, step.extra) : Halt::kEnded;
        SetValue(frame, step.result, computed.bits);
        break;
      }
      case Code::kHostCall:
        return Halt::kNeedsHost;
      case Code::kCompare:
        return operand(0) == operand(1) ? Halt::kRunning : Halt::kEnded;
      case Code::kJump:
        if (operand(0) == operand(1)) next = step.Skip(step.target);
        break;
      case Code::kSet: {
        const RowIndex row = frame[step.result];
        const bool is_idle = (step.flags & Instruction::kIdempotent) && !MayBeDeleted(row) && row < visible_rows &&
                             store.Root(store[row].eclass) == frame[step.extra];
        return is_idle ? Halt::kRunning : Halt::kEffect;
      }
      case Code::kSubsume:
        Flag(frame[step.result], kToSubsume);
        break;
      case Code::kFault:
        return Fail(frame, step.extra);
      case Code::kDefineGlobal:
        store.roots[step.target] = frame[step.result];
        ++counters->growth.roots;
        break;
      case Code::kNextValue:
        if (frame[kMergeAt] == frame[kMergeEnd]) {
          next = step.Skip(step.target);
        } else {
          frame[step.result] = merge_values[frame[kMergeAt]++];
        }
        break;
      case Code::kStore:
        if (store.Root(store[frame[kMergeRow]].eclass) != frame[step.result]) {
          store.Assign(frame[kMergeRow], frame[step.result]);
          atomic::Max(counters->changed, 1);
        }
        return Halt::kEnded;
      default:
        return Halt::kEffect;
    }
    return Halt::kRunning;
  }

  Store store;
  Frames frames;
  Origin origin;
  IndexView index;
  const RuleFacts* rules = nullptr;
  const ClassIndex* merge_values = nullptr;
  PendingUnions unions;
  RowIndex* marks = nullptr;
  Counters* counters = nullptr;
  // Each rule's matches so far, if the launch only counts them.
  const uint64_t* counts = nullptr;
  // Queries and reads see only the rows below this.
  RowIndex visible_rows = 0;
  // Whether there is one frame, which makes its rows itself.
  bool alone = false;
  // As in Needs.
  uint64_t deletes = 0;
};

}  // namespace knaster::saturation
