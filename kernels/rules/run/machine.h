// The interpreter of code.h. A launch takes each of a batch of frames as far as it can go alone: to its end, to a scan
// with several rows, or to something that it must wait for. Frames only read the rows that were there before, and
// record their effects for later, so no result depends on their order.
#pragma once

#include "kernels/rules/run/arithmetic.h"
#include "kernels/rules/run/machine_state.h"
#include "kernels/rules/run/store.h"
#include "kernels/rules/run/tiers.h"

namespace knaster::rules {

// Sinks: the waiting frames, the yields, the losers, the sets, and each rule's matches and rows examined.
struct Machine {
  // Instructions before a frame lets the host look for a stop. Where a frame pauses decides the order of new rows, so
  // every device must count them alike.
  static constexpr int kTurn = 1 << 14;
  static constexpr uint32_t kScratchWords = 32;

  enum class Halt : uint8_t { kRunning, kEnded, kEffect, kYielded, kNeedsRow, kNeedsHost, kOutOfTurn };

  struct State {
    uint32_t* frame;
    const Instruction* at;
    uint64_t hash;
    uint32_t slot;
    RowIndex row;
    uint32_t number;
    // The part of its turn that the frame has used before Advance.
    uint16_t spent;
    Halt halt;
    // Whether a scan took `row` from the settled tier.
    bool settled;
    bool matched;
  };

  // A frame that has come to a scan with several rows, each of which gets a frame of its own.
  struct Parent {
    const uint32_t* frame;
    const Instruction* scan;
    uint32_t words;
    Candidates candidates;
    // What turns a frame's number into its place among the candidates.
    uint32_t shift;
    Epoch settled_until;
    bool has_enough;
  };

  template <typename... Writers>
  KNASTER_HD void operator()(uint64_t i, Writers&... writers) const {
    State state{};
    alignas(4 * sizeof(uint32_t)) uint32_t scratch[kScratchWords];
    if (origin.owners == nullptr) {
      Resume(i, state);
    } else {
      Branch(ParentOf(origin.owners[i]), i, UsesScratch() ? scratch : frames[i], state);
    }
    if (Finish(state, writers...) && UsesScratch()) CopyWords(scratch, frames.stride, frames[i]);
  }

  // Most new frames end within their launch. Those that begin in the thread's own scratch then cost the memory nothing.
  KNASTER_HD bool UsesScratch() const { return origin.owners != nullptr && frames.stride <= kScratchWords; }

  // Returns whether the frame will be needed again.
  template <typename Waiting, typename Yields, typename Losers, typename Sets, typename Matches, typename Examined>
  KNASTER_HD bool Finish(State& state, Waiting& waiting, Yields& yields, Losers& losers, Sets& sets, Matches& matches,
                         Examined& examined) const {
    uint32_t* frame = state.frame;
    const uint32_t rule = frame[kRuleWord] & ~kFresh;
    while (state.halt == Halt::kRunning || state.halt == Halt::kEffect) {
      if (state.halt == Halt::kRunning) {
        state.halt = Advance(state);
        continue;
      }
      const Instruction& effect = *state.at;
      if (effect.code == Code::kUnion && IsPlacement(effect, state)) {
        sets.Put({state.row, Assignment::kPlacement, frame[effect.result]});
      } else if (effect.code == Code::kUnion) {
        unions.Unite(frame[effect.result], frame[effect.extra], losers);
      } else if (effect.code == Code::kSet) {
        sets.Put({frame[effect.result], rules[rule].first_set + effect.target, frame[effect.extra]});
      } else {
        frame[kAddressWord] = AddressOf(state.at);
        yields.Put(Pack(state.number, effect.code == Code::kScan ? state.slot : 0));
        state.halt = Halt::kYielded;
        break;
      }
      state.at = effect.Next();
      state.halt = state.at->code == Code::kEnd ? Halt::kEnded : Halt::kRunning;
    }
    if (state.matched) matches.Put(rule);
    if (origin.owners != nullptr) examined.Put(rule);
    if (state.halt == Halt::kEnded || state.halt == Halt::kYielded) return state.halt == Halt::kYielded;
    frame[kAddressWord] = AddressOf(state.at);
    if (state.halt == Halt::kNeedsHost) atomic::Add(counters->host_calls, 1);
    waiting.Put(state.number | (state.halt == Halt::kNeedsHost   ? kWaitsForHost
                                : state.halt == Halt::kOutOfTurn ? kWaitsForTurn
                                                                 : 0));
    return true;
  }

  KNASTER_HD bool MayBeDeleted(RowIndex row) const { return deletes != 0 && (deletes >> store[row].op % 64 & 1); }

  KNASTER_HD bool IsPlacement(const Instruction& unite, const State& state) const {
    return unite.target != 0 && MayBeDeleted(state.row) && state.row < visible_rows;
  }

  KNASTER_HD uint32_t AddressOf(const Instruction* at) const {
    return reinterpret_cast<const uint32_t*>(at) - frames.code;
  }

  // Starts a frame that is ready in its place.
  KNASTER_HD void Resume(uint64_t i, State& state) const {
    state.number = origin.waiting != nullptr ? origin.waiting[i] & ~kWaitReasons : i;
    state.frame = frames[state.number];
    state.at = frames.At(state.number);
    state.halt = Halt::kRunning;
    state.spent = 0;
    state.matched = false;
    if (origin.waiting == nullptr || (origin.waiting[i] & kWaitReasons)) return;
    state.row = origin.made_rows[i];
    TakeMade(*state.at, state);
    state.at = state.at->Next();
  }

  KNASTER_HD Parent ParentOf(uint32_t owner) const {
    const uint32_t* frame = origin.parents[High(origin.yields[owner])];
    const Instruction* scan = InstructionAt(frames.code, frame[kAddressWord]);
    const uint32_t* spare = frame + scan->result;
    const uint32_t rule = frame[kRuleWord] & ~kFresh;
    return {frame,
            scan,
            scan->result,
            {spare[0], spare[1], spare[2]},
            Low(origin.first - origin.offsets[owner]),
            index.settled_until[scan->target],
            counts != nullptr && atomic::Load(counts[rule]) > rules[rule].enough};
  }

  // Starts frame i as a copy of its parent, at the kBind of its own row.
  KNASTER_HD void Branch(const Parent& parent, uint32_t i, uint32_t* frame, State& state) const {
    state.number = i;
    state.frame = frame;
    state.at = parent.scan->Next();
    state.spent = 0;
    state.matched = false;
    CopyWords(parent.frame, parent.words, state.frame);
    const bool picked = Pick(state, parent.candidates, i + parent.shift, parent.settled_until);
    state.halt = picked && !parent.has_enough ? Halt::kRunning : Halt::kEnded;
  }

  // In fours, of which frames are made, since a call to memcpy costs more than most frames.
  KNASTER_HD static void CopyWords(const uint32_t* source, uint32_t count, uint32_t* target) {
    struct alignas(4 * sizeof(uint32_t)) Four {
      uint32_t words[4];
    };
    for (uint32_t i = 0; i < count; i += 4) {
      *reinterpret_cast<Four*>(target + i) = *reinterpret_cast<const Four*>(source + i);
    }
  }

  // Takes one of a scan's rows, for its kBind.
  KNASTER_HD bool Pick(State& state, const Candidates& candidates, uint32_t which, Epoch settled_until) const {
    state.settled = which < candidates.settled_count;
    if (!state.settled) which -= candidates.settled_count;
    const uint64_t* entry = state.settled ? index.settled.entries + candidates.settled_begin + which
                                          : index.recent.entries + candidates.recent_begin + which;
    state.row = Low(*entry);
    state.slot = settled_until;
    store.table.view.PrefetchRow(state.row);
    Prefetch(store.stamps + state.row);
    // Two patterns of one row may have the same hash.
    return which == 0 || entry[-1] != *entry;
  }

  // Whether a query may match the row, given its age and its flags.
  template <typename Step>
  KNASTER_HD bool Admits(const Step& step, RowIndex row, uint32_t* frame) const {
    if ((atomic::Glance(store[row].shape) & Row::kSubsumed) && !(step.flags & Instruction::kSeesSubsumed)) return false;
    const bool asks_age = step.flags & (Instruction::kNewRow | Instruction::kOldRow);
    if ((frame[kRuleWord] & kFresh) && !asks_age) return true;
    // Without a branch, which a CPU could not predict.
    const bool is_new = store.stamps[row] > rules[frame[kRuleWord] & ~kFresh].since;
    frame[kRuleWord] |= uint32_t{is_new} * kFresh;
    return !asks_age || is_new == ((step.flags & Instruction::kNewRow) != 0);
  }

  KNASTER_HD static bool TakeColumn(uint32_t* frame, uint32_t operand, ClassIndex value) {
    if (operand & kCompared) return frame[operand & ~kCompared] == value;
    frame[operand] = value;
    return true;
  }

  template <typename Step>
  KNASTER_HD Halt Bind(const Step& bind, const State& state) const {
    const egraph::View& view = store.table.view;
    const RowIndex at = state.row;
    const Row& row = store[at];
    uint32_t* frame = state.frame;
    if ((store.stamps[at] <= state.slot) != state.settled) return Halt::kEnded;
    if (row.op != bind.target || view.Arity(at) != bind.count || !view.IsLive(at)) return Halt::kEnded;
    if (!Admits(bind, at, frame)) return Halt::kEnded;
    const ClassIndex* children = bind.count <= Row::kInlineChildren ? row.children : view.Children(at);
    for (uint32_t i = 0, count = bind.count; i < count; ++i) {
      if (!TakeColumn(frame, bind.Operands()[i], children[i])) return Halt::kEnded;
    }
    return TakeColumn(frame, bind.result, row.eclass) ? Halt::kRunning : Halt::kEnded;
  }

  KNASTER_HD static uint32_t HashOfScan(const Instruction& scan, const uint32_t* frame) {
    return PatternHash(scan.target, scan.count, [&](uint32_t i) { return frame[scan.Operands()[i]]; });
  }

  // Goes on if `hash` has one row. If it has more, `slot` says how many.
  KNASTER_HD Halt Scan(const Instruction& scan, State& state) const {
    const Epoch settled_until = index.settled_until[scan.target];
    const Epoch since = scan.flags & Instruction::kNewRow ? rules[state.frame[kRuleWord] & ~kFresh].since : 0;
    Candidates found{};
    if (since < settled_until) found.settled_count = index.settled.Find(state.hash, found.settled_begin);
    state.slot = found.settled_count + index.recent.Find(state.hash, found.recent_begin);
    if (state.slot <= 1) return state.slot == 1 && Pick(state, found, 0, settled_until) ? Halt::kRunning : Halt::kEnded;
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

  KNASTER_HD Halt Match(State& state) const {
    state.matched = state.frame[kRuleWord] & kFresh;
    return state.matched && counts == nullptr ? Halt::kRunning : Halt::kEnded;
  }

  // Passes over a union that would change nothing.
  KNASTER_HD Halt Compare(const Instruction& unite, const State& state) const {
    const ClassIndex a = state.frame[unite.result], b = state.frame[unite.extra];
    if (a == b && !IsPlacement(unite, state)) return Halt::kRunning;
    Prefetch(unions.parents + a);
    Prefetch(unions.parents + b);
    return Halt::kEffect;
  }

  template <typename Step>
  KNASTER_HD void TakeMade(const Step& make, const State& state) const {
    state.frame[make.result] = make.flags & Instruction::kGivesRow ? state.row : store.Root(store[state.row].eclass);
  }

  // Ends a lookup, whose row is kNone if there is none.
  template <typename Step>
  KNASTER_HD Halt UseRow(const Step& lookup, State& state) const {
    uint32_t* frame = state.frame;
    if (lookup.code == Code::kMake) {
      if (state.row == kNone) {
        if (!alone) return Halt::kNeedsRow;
        state.row = MakeAlone({state.at, frame}, state.hash);
      }
      TakeMade(lookup, state);
      return Halt::kRunning;
    }
    const bool is_literal = lookup.HasLiteralKey();
    const bool found = state.row < (is_literal ? kNone : visible_rows);
    if (lookup.code == Code::kDelete) {
      if (found) Flag(state.row, kToDelete);
      return Halt::kRunning;
    }
    if (!found) return lookup.code == Code::kRead ? Fail(frame, lookup.extra) : Halt::kEnded;
    if (lookup.code == Code::kFind && !is_literal && !Admits(lookup, state.row, frame)) return Halt::kEnded;
    return TakeColumn(frame, lookup.result, store.Root(store[state.row].eclass)) ? Halt::kRunning : Halt::kEnded;
  }

  KNASTER_HD RowIndex MakeAlone(Key key, uint64_t hash) const {
    Growth& growth = counters->growth;
    store.Make(key, store.Enter(store.rows + growth.rows, hash), growth.rows, growth.classes, counters->wide_rank);
    CountRow(*key.lookup, growth);
    return store.rows + growth.rows - 1;
  }

  // Runs until a sink is needed.
  KNASTER_HD Halt Advance(State& state) const {
    int left = kTurn - state.spent;
    for (state.spent = 0;; --left) {
      const Instruction& step = *state.at;
      const Instruction* next = step.Next();
      // These two need the row of the instruction before, which a frame that waits would lose.
      if (left <= 0 && step.code != Code::kBind && step.code != Code::kUnion) return Halt::kOutOfTurn;
      Halt halt = Halt::kEnded;
      if (step.IsLookup()) {
        const Key key{&step, state.frame};
        state.hash = key.Hash();
        state.row = store.LookUp(key, state.hash, egraph::HomeSlot(state.hash, store.table.size));
        halt = UseRow(step, state);
      } else if (step.code == Code::kScan) {
        state.hash = HashOfScan(step, state.frame);
        halt = Scan(step, state);
      } else if (step.code == Code::kBind) {
        halt = Bind(step, state);
      } else if (step.code == Code::kMatch) {
        halt = Match(state);
      } else if (step.code == Code::kUnion) {
        halt = Compare(step, state);
      } else if (step.code != Code::kEnd) {
        halt = Perform(step, state.frame, next);
      }
      if (halt != Halt::kRunning) return halt;
      state.at = next;
    }
  }

  // The instructions that need no state but the frame.
  KNASTER_HD Halt Perform(const Instruction& step, uint32_t* frame, const Instruction*& next) const {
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
          atomic::Min(counters->first_changed, frame[kMergeRow]);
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

}  // namespace knaster::rules
