// The interpreter of code.h. A launch takes each of a batch of frames as far as it can go alone: to its end, to a scan
// with several rows, or to something that it must wait for. Frames only read the rows that were there before, and
// record their effects for later, so no result depends on their order. No class is merged meanwhile.
#pragma once

#include "kernels/rules/run/arithmetic.h"
#include "kernels/rules/run/fact_steps.h"
#include "kernels/rules/run/frames.h"

namespace knaster::rules {

// What a frame does about a row that it wants to make.
enum class Making : uint8_t {
  kWaits,
  // It is the only frame, and there is room.
  kAtOnce,
  // It ends, since no row may be added.
  kRefused,
};

// All but how a launch runs.
struct MachineParts {
  HashCons hash_cons;
  egraph::RowWriter writer;
  ClassIndex* roots = nullptr;
  // Null while all rows are of the first epoch.
  const Epoch* stamps = nullptr;
  // Queries and reads see only the rows below this.
  uint32_t visible_rows = 0;
  // As in Needs.
  uint64_t deletes = 0;

  const egraph::Source* sources = nullptr;
  const egraph::RunView* runs = nullptr;
  const KnownFacts* tables = nullptr;
  const RuleSettings* rules = nullptr;
  // Unless it is null: at the address of each instruction the candidates that it has got, if it is a bind, and in the
  // next word the frames that have ended there.
  uint64_t* step_tallies = nullptr;
  // Each rule's matches so far, if the launch only counts them.
  const uint64_t* counted_matches = nullptr;
  Substitutes substitutes;
  // For merges: the sorted values, and by task the result.
  const ClassIndex* merge_values = nullptr;
  ClassIndex* merged = nullptr;
  // For a block: its values, and then for each whether it is a class.
  uint64_t* returned = nullptr;
  EffectLists effects;

  Frames frames;
  Origin origin;
  Making making = Making::kWaits;
  // By frame: into how many it branches, or 1 if it waits for a row or has a match to emit, or 0 if it has ended.
  uint32_t* fan_outs = nullptr;
  FrameCounts* counts = nullptr;
};

// Sinks: the paused frames, the survivors, the losers, the sets, all matches, and each rule's matches and rows
// examined.
template <bool kAlone>
struct Machine : MachineParts {
  // Instructions before a frame lets the host look for a stop.
  static constexpr int kTurn = 1 << 14;
  static constexpr uint32_t kScratchWords = 32;

  enum class Halt : uint8_t { kRunning, kEnded, kEffect, kGoesOn, kNeedsHost, kOutOfTurn };

  struct State {
    uint32_t* frame;
    const Instruction* at;
    uint64_t hash;
    // What a scan has found for its kBind, or a lookup expects to find.
    RowIndex row;
    uint32_t fan_out;
    uint32_t number;
    Halt halt;
    bool matched;
  };

  struct Parent {
    const uint32_t* frame;
    // Where its copies begin, and the words that they need.
    const Instruction* start;
    uint32_t words;
    bool branches;
    bool has_enough;
  };

  template <typename... Writers>
  KNASTER_HD void operator()(uint64_t i, Writers&... writers) const {
    State state{};
    alignas(4 * sizeof(uint32_t)) uint32_t scratch[kScratchWords];
    if (origin.owners == nullptr) {
      Resume(i, state);
      TakeAwaitedRow(state);
    } else {
      Branch(ParentOf(origin.owners[i]), i, UsesScratch() ? scratch : frames[i], state);
    }
    if (Finish(state, writers...) && UsesScratch()) CopyWords(scratch, frames.stride, frames[i]);
  }

  // Most new frames end within their launch. Those that begin in the thread's own scratch then cost the memory nothing.
  KNASTER_HD bool UsesScratch() const { return origin.owners != nullptr && frames.stride <= kScratchWords; }

  // Returns whether the frame will be needed again.
  template <typename Paused, typename Sums, typename Losers, typename Sets, typename Tallies>
  KNASTER_HD bool Finish(State& state, Paused& paused, Sums& survivors, Losers& losers, Sets& sets, Sums& all_matches,
                         Tallies& matches, Tallies& examined) const {
    uint32_t* frame = state.frame;
    const uint32_t rule = frame[kRuleWord] & ~kFresh;
    for (int turn = kTurn; state.halt == Halt::kRunning || state.halt == Halt::kEffect;) {
      state.halt = state.halt == Halt::kRunning ? Advance(state, turn) : Record(state, losers, sets);
    }
    if (state.matched) {
      matches.Put(rule);
      all_matches.Put(1);
    }
    if (origin.owners != nullptr) examined.Put(rule);
    fan_outs[state.number] = state.halt == Halt::kGoesOn ? state.fan_out : 0;
    if (state.halt == Halt::kEnded) {
      if (step_tallies != nullptr && !state.matched) TallyStep(*state.at, 1);
      return false;
    }
    frame[kAddressWord] = reinterpret_cast<const uint32_t*>(state.at) - frames.code;
    if (state.halt == Halt::kGoesOn) {
      survivors.Put(Pack(state.fan_out > 1, 1));
    } else {
      if (state.halt == Halt::kNeedsHost) atomic::Add<kAlone>(counts->host_calls, 1);
      paused.Put(state.number);
    }
    return true;
  }

  KNASTER_HD void TallyStep(const Instruction& step, uint32_t word) const {
    atomic::Add<kAlone>(step_tallies[reinterpret_cast<const uint32_t*>(&step) - frames.code + word], 1);
  }

  // Takes a frame past a union or a set.
  template <typename Losers, typename Sets>
  KNASTER_HD Halt Record(State& state, Losers& losers, Sets& sets) const {
    const uint32_t* frame = state.frame;
    const Instruction& effect = *state.at;
    if (effect.code == Code::kSet) {
      const auto set = effect.As<SetFields>();
      const uint32_t order =
          effect.count > 0 ? frame[effect.Operands()[0]] : rules[frame[kRuleWord] & ~kFresh].first_set + set.number;
      sets.Put({RowBeside(frame, set.call), order, ClassIn(frame, set.value)});
    } else if (const auto pair = effect.As<PairFields>(); IsPlacement(effect, frame)) {
      effects.placements[atomic::Add<kAlone>(counts->placements, 1)] = {RowBeside(frame, pair.right), 0,
                                                                        ClassIn(frame, pair.left)};
    } else {
      Unite<kAlone>(effects.pending, ClassIn(frame, pair.left), ClassIn(frame, pair.right),
                    [&](ClassIndex loser, ClassIndex /*winner*/) { losers.Put(loser); });
    }
    state.at = effect.Next();
    return state.at->code == Code::kEnd ? Halt::kEnded : Halt::kRunning;
  }

  KNASTER_HD bool MayBeDeleted(RowIndex row) const {
    return deletes != 0 && row < visible_rows && (deletes >> hash_cons.view.rows[row].op % 64 & 1);
  }
  KNASTER_HD bool IsPlacement(const Instruction& unite, const uint32_t* frame) const {
    return unite.code == Code::kPlace && MayBeDeleted(RowBeside(frame, unite.As<PairFields>().right));
  }

  // Starts a frame that is in its place. TakeAwaitedRow must follow.
  KNASTER_HD void Resume(uint64_t i, State& state) const {
    state.number = origin.numbers != nullptr ? origin.numbers[i] : i;
    state.frame = frames[state.number];
    state.at = frames.At(state.number);
    state.halt = Halt::kRunning;
    state.matched = false;
    state.row = origin.slots != nullptr ? AwaitedRow(origin.slots[i]) : kNoRow;
    if (state.row != kNoRow) Prefetch(&hash_cons.view.rows[state.row].eclass);
  }

  KNASTER_HD RowIndex AwaitedRow(uint32_t slot) const {
    if (slot & Origin::kMadeRow) return RowIndex(slot & ~Origin::kMadeRow);
    return hash_cons.slots[slot] < HashCons::kErased ? hash_cons.RowOf(hash_cons.slots[slot]) : kNoRow;
  }

  KNASTER_HD void TakeAwaitedRow(State& state) const {
    if (origin.slots == nullptr) return;
    if (state.row == kNoRow) {
      state.halt = Halt::kEnded;
      return;
    }
    TakeMade(RowStep<>(*state.at), state);
    state.at = state.at->Next();
  }

  KNASTER_HD Parent ParentOf(uint32_t owner) const {
    const uint32_t* frame = origin.parents[owner];
    const Instruction* at = origin.parents.At(owner);
    if (at->code != Code::kScan) return {frame, at, frames.stride, false, false};
    const uint32_t rule = frame[kRuleWord] & ~kFresh;
    return {frame, at->Next(), at->As<ScanFields>().live_words, true,
            counted_matches != nullptr && atomic::Load(counted_matches[rule]) > rules[rule].enough};
  }

  // Starts frame i as a copy of its parent.
  KNASTER_HD void Branch(const Parent& parent, uint32_t i, uint32_t* frame, State& state) const {
    state.number = i;
    state.frame = frame;
    state.at = parent.start;
    state.matched = false;
    CopyWords(parent.frame, parent.words, frame);
    state.halt = parent.has_enough ? Halt::kEnded
                 : parent.branches ? Pick(*parent.start, origin.rows[i], state)
                                   : Halt::kRunning;
  }

  // Takes one of a scan's rows or facts, for its bind. A run may have rows that an undo has dropped.
  KNASTER_HD Halt Pick(const Instruction& bind, RowIndex row, State& state) const {
    if (step_tallies != nullptr) TallyStep(bind, 0);
    state.row = row;
    if (bind.code == Code::kBindFact) return Halt::kRunning;
    if (row >= visible_rows) return Halt::kEnded;
    hash_cons.view.PrefetchRow(row);
    if (!(state.frame[kRuleWord] & kFresh) || (bind.flags & (Instruction::kNewRow | Instruction::kOldRow))) {
      Prefetch(stamps + row);
    }
    return Halt::kRunning;
  }

  // Whether a query may match the row, given its age and its flags.
  template <typename Step>
  KNASTER_HD bool Admits(const Step& step, RowIndex row, uint32_t* frame) const {
    const uint32_t hidden = Row::kDead | Row::kLiteral | (step.flags & Instruction::kSeesSubsumed ? 0 : Row::kSubsumed);
    if (hash_cons.view.Has(row, hidden)) return false;
    const bool asks_age = step.flags & (Instruction::kNewRow | Instruction::kOldRow);
    if ((frame[kRuleWord] & kFresh) && !asks_age) return true;
    // Without a branch, which a CPU could not predict.
    const bool is_new = stamps[row] > rules[frame[kRuleWord] & ~kFresh].since;
    frame[kRuleWord] |= uint32_t{is_new} * kFresh;
    return !asks_age || is_new == ((step.flags & Instruction::kNewRow) != 0);
  }

  KNASTER_HD bool TakeColumn(uint32_t* frame, Register operand, ClassIndex column) const {
    const ClassIndex value = hash_cons.view.Resolve(column);
    if (operand & kCompared) return frame[operand & ~kCompared] == value;
    frame[operand] = value;
    return true;
  }

  template <typename Step>
  KNASTER_HD Halt Bind(const Step& bind, const State& state) const {
    const egraph::View& view = hash_cons.view;
    const Row& row = view.rows[state.row];
    uint32_t* frame = state.frame;
    const uint32_t arity = bind.Arity();
    if (row.op != bind.fields.op || view.Arity(state.row) != arity || !Admits(bind, state.row, frame))
      return Halt::kEnded;
    const ClassIndex* children = arity <= Row::kInlineChildren ? row.children : view.Children(state.row);
    for (uint32_t i = 0; i < arity; ++i) {
      if (!TakeColumn(frame, bind.Operand(i), children[i])) return Halt::kEnded;
    }
    return TakeColumn(frame, bind.fields.result, row.eclass) ? Halt::kRunning : Halt::kEnded;
  }

  KNASTER_HD static uint32_t HashOfScan(const Instruction& scan, const egraph::Source& source, const uint32_t* frame) {
    return egraph::PatternHash(source.salt, scan.count, [&](uint32_t i) { return ValueOf(frame, scan.Operands()[i]); });
  }

  // Goes on if `hash` has one entry. With more, the frame is to branch.
  KNASTER_HD Halt Scan(const Instruction& scan, const egraph::Source& source, State& state) const {
    Candidates found{Candidates::kRange, {source.first}};
    uint32_t count = source.count;
    for (uint32_t run = source.first_run; run < source.first_run + source.runs; ++run) {
      const egraph::EntryRange range = runs[run].Find(state.hash);
      if (range.size == 0) continue;
      found =
          count == 0 ? Candidates{run, {Low(range.begin - runs[run].entries)}} : Candidates{kNone, {Low(state.hash)}};
      count += range.size;
    }
    if (count == 0) return Halt::kEnded;
    if (count == 1) {
      return Pick(*scan.Next(),
                  RowIndex(source.runs == 0 ? source.first : Low(runs[found.run].entries[found.first_entry])), state);
    }
    memcpy(state.frame + scan.As<ScanFields>().live_words, &found, sizeof found);
    state.fan_out = count;
    return Halt::kGoesOn;
  }

  KNASTER_HD static Halt Wait(State& state) {
    state.fan_out = 1;
    return Halt::kGoesOn;
  }

  KNASTER_HD Halt Fail(const uint32_t* frame, uint32_t fault_point) const {
    atomic::Min<kAlone>(counts->fault, Pack(frame[kRuleWord] & ~kFresh, fault_point));
    return Halt::kEnded;
  }

  KNASTER_HD void Flag(RowIndex row, uint32_t flag) const {
    uint32_t& shape = hash_cons.view.rows[row].shape;
    if (!(atomic::Load<kAlone>(shape) & flag) &&
        !(atomic::Or<kAlone>(shape, flag) & (Row::kToDelete | Row::kToSubsume))) {
      effects.removals[atomic::Add<kAlone>(counts->removals, 1)] = row;
    }
  }

  KNASTER_HD Halt Match(State& state) const {
    state.matched = state.frame[kRuleWord] & kFresh;
    return state.matched && counted_matches == nullptr ? Halt::kRunning : Halt::kEnded;
  }

  // Passes over a union that would change nothing.
  KNASTER_HD Halt Compare(const Instruction& unite, const State& state) const {
    const auto pair = unite.As<PairFields>();
    const ClassIndex a = ClassIn(state.frame, pair.left), b = ClassIn(state.frame, pair.right);
    if (a == b && !IsPlacement(unite, state.frame)) return Halt::kRunning;
    Prefetch(&effects.pending.Parent(a));
    Prefetch(&effects.pending.Parent(b));
    return Halt::kEffect;
  }

  // Whether Substitute must come before the lookup.
  template <typename Step>
  KNASTER_HD bool TakesSubstitutes(const Step& lookup) const {
    return substitutes.count > 0 && lookup.code == Code::kMake;
  }

  template <typename Step>
  KNASTER_HD void Substitute(const Step& make, uint32_t* frame) const {
    for (uint32_t i = 0; i < make.Arity(); ++i)
      frame[make.Operand(i)] = substitutes.Of(ClassIn(frame, make.Operand(i)));
    const Register into = make.at->template As<MakeFields>().into;
    if (into != kNoRegister) frame[into] = substitutes.Of(ClassIn(frame, into));
  }

  template <typename Step>
  KNASTER_HD void TakeMade(const Step& make, const State& state) const {
    state.frame[make.fields.result] = substitutes.Of(hash_cons.view.Resolve(hash_cons.view.rows[state.row].eclass));
    if (make.flags & Instruction::kKeepsRow) state.frame[make.fields.result + 1] = state.row;
  }

  // Ends a lookup, whose row is kNoRow if there is none.
  template <typename Step>
  KNASTER_HD Halt UseRow(const Step& lookup, State& state) const {
    uint32_t* frame = state.frame;
    if (lookup.code == Code::kMake) {
      if (state.row == kNoRow) {
        if (making != Making::kAtOnce) return making == Making::kWaits ? Wait(state) : Halt::kEnded;
        state.row = MakeAtOnce({RowStep<>(*lookup.at), frame}, state.hash);
      }
      TakeMade(lookup, state);
      return Halt::kRunning;
    }
    const bool found = state.row < visible_rows;
    if (lookup.code == Code::kDelete) {
      if (found) Flag(state.row, Row::kToDelete);
      return Halt::kRunning;
    }
    if (!found)
      return lookup.code == Code::kRead ? Fail(frame, lookup.at->template As<ReadFields>().fault_point) : Halt::kEnded;
    if (lookup.code == Code::kFind && !lookup.IsLiteral() && !Admits(lookup, state.row, frame)) return Halt::kEnded;
    return TakeColumn(frame, lookup.fields.result, hash_cons.view.rows[state.row].eclass) ? Halt::kRunning
                                                                                          : Halt::kEnded;
  }

  // Ends a kFindFact or a kRetract, whose fact is kNoFact if there is none.
  KNASTER_HD Halt UseFact(const FactStep& step, uint32_t fact, uint32_t* frame) const {
    if (step.at->code == Code::kRetract) {
      if (fact == egraph::kNoFact) return Halt::kRunning;
      *effects.facts[atomic::Add<kAlone>(counts->facts, 1)] = Pack(step.fields.table | FactEffects::kDoomed, fact);
    } else if (step.at->flags & Instruction::kFaults) {
      if (fact == egraph::kNoFact) return Fail(frame, step.fields.fault_point);
    } else if (fact == egraph::kNoFact || !step.Admits(fact, frame)) {
      return Halt::kEnded;
    }
    step.TakeResult(fact, frame);
    return Halt::kRunning;
  }

  KNASTER_HD Halt WorkOnFacts(const FactStep& step, const State& state) const {
    uint32_t* frame = state.frame;
    if (step.at->code == Code::kBindFact) return step.Bind(state.row, frame) ? Halt::kRunning : Halt::kEnded;
    if (step.at->code != Code::kInsert) return UseFact(step, step.Find(frame), frame);
    if (!step.known.Cover(step.OperandsOf(frame)))
      step.Insert(frame, rules, effects.facts[atomic::Add<kAlone>(counts->facts, 1)]);
    return Halt::kRunning;
  }

  KNASTER_HD RowIndex MakeAtOnce(const WantedKey<RowStep<>>& key, uint64_t hash) const {
    Growth& sizes = counts->sizes;
    const auto row = RowIndex(sizes.rows);
    const HashCons::Entered entered = hash_cons.Enter<true>(row, hash, [](RowIndex) { return false; });
    counts->slots_used += entered.filled_empty_slot;
    WriteWanted(writer, key, row, ClassIndex(sizes.classes), entered.slot, sizes.wide_children);
    sizes.AddRow(key.arity(), key.step.at->As<MakeFields>().into == kNoRegister, key.step.IsLiteral());
    return row;
  }

  // Runs until a sink is needed.
  KNASTER_HD Halt Advance(State& state, int& turn) const {
    for (;; --turn) {
      const Instruction& step = *state.at;
      const Instruction* next = step.Next();
      // A kBind needs the row of its scan, which a frame that waits would lose.
      if (turn <= 0 && !step.IsBind() && step.code != Code::kHostCall) return Halt::kOutOfTurn;
      Halt halt = Halt::kEnded;
      if (step.IsLookup()) {
        const WantedKey<RowStep<>> key{RowStep<>(step), state.frame};
        if (TakesSubstitutes(key.step)) Substitute(key.step, state.frame);
        state.hash = HashOf(key);
        state.row = hash_cons.LookUp(key, state.hash);
        halt = UseRow(key.step, state);
      } else if (step.code == Code::kScan) {
        const egraph::Source source = sources[step.As<ScanFields>().source];
        state.hash = HashOfScan(step, source, state.frame);
        halt = Scan(step, source, state);
      } else if (step.code == Code::kBind) {
        halt = Bind(RowStep<>(step), state);
      } else if (step.code >= Code::kBindFact && step.code <= Code::kInsert) {
        halt = WorkOnFacts(FactStep(step, tables), state);
      } else if (step.code == Code::kMatch) {
        halt = Match(state);
      } else if (step.code == Code::kUnion || step.code == Code::kPlace) {
        halt = Compare(step, state);
      } else if (step.code == Code::kEmit) {
        halt = Wait(state);
      } else if (step.code != Code::kEnd) {
        halt = Perform(step.code, step, state.frame, next);
      }
      if (halt != Halt::kRunning) return halt;
      state.at = next;
    }
  }

  // The instructions that need no state but the frame. `code` is the step's, which a caller may know beforehand.
  KNASTER_HD Halt Perform(Code code, const Instruction& step, uint32_t* frame, const Instruction*& next) const {
    const auto operand = [&](uint32_t i) { return i < step.count ? ValueOf(frame, step.Operands()[i]) : 0; };
    switch (code) {
      case Code::kConstant: {
        const auto constant = step.As<ConstantFields>();
        SetValue(frame, constant.result, Pack(constant.high, constant.low));
        break;
      }
      case Code::kGlobal:
        frame[step.As<RootFields>().value] = hash_cons.view.Find(roots[step.As<RootFields>().root]);
        break;
      case Code::kLoad:
        SetValue(frame, step.As<CopyFields>().result, writer.values[frame[step.Operands()[0]]]);
        break;
      case Code::kMove:
        SetValue(frame, step.As<CopyFields>().result, operand(0));
        break;
      case Code::kPrimitive: {
        const auto call = step.As<CallFields>();
        const Computed computed = Compute(static_cast<Primitive>(call.primitive), operand(0), operand(1));
        if (!computed.defined) return step.flags & Instruction::kFaults ? Fail(frame, call.fault_point) : Halt::kEnded;
        SetValue(frame, call.result, computed.bits);
        break;
      }
      case Code::kHostCall:
        return Halt::kNeedsHost;
      case Code::kCompare:
        return operand(0) == operand(1) ? Halt::kRunning : Halt::kEnded;
      case Code::kJump:
        if (operand(0) == operand(1)) next = step.Skip(step.As<JumpFields>().distance);
        break;
      case Code::kSet: {
        const auto set = step.As<SetFields>();
        const RowIndex row = RowBeside(frame, set.call);
        const bool is_idle = (step.flags & Instruction::kIdempotent) && row < visible_rows && !MayBeDeleted(row) &&
                             frame[set.call] == frame[set.value];
        return is_idle ? Halt::kRunning : Halt::kEffect;
      }
      case Code::kSubsume:
        Flag(RowBeside(frame, step.Operands()[0]), Row::kToSubsume);
        break;
      case Code::kFault:
        return Fail(frame, step.As<FaultFields>().fault_point);
      case Code::kDefineGlobal:
        roots[step.As<RootFields>().root] = ClassIn(frame, step.As<RootFields>().value);
        ++counts->sizes.roots;
        break;
      case Code::kNextValue:
        if (frame[kMergeAt] == frame[kMergeEnd]) {
          next = step.Skip(step.As<NextValueFields>().done.distance);
        } else {
          frame[step.As<NextValueFields>().result] = merge_values[frame[kMergeAt]++];
        }
        break;
      case Code::kStore:
        merged[frame[kMergeTask]] = ClassIn(frame, step.Operands()[0]);
        return Halt::kEnded;
      default:
        Return(step, frame);
        return Halt::kEnded;
    }
    return Halt::kRunning;
  }

  KNASTER_HD void Return(const Instruction& step, const uint32_t* frame) const {
    const uint32_t width = step.As<OutputFields>().width;
    for (uint32_t i = 0; i < width; ++i) {
      returned[i] = ValueOf(frame, step.Operands()[i]);
      returned[width + i] = !(step.Operands()[i] & kWide);
    }
    counts->returned = 1;
  }
};

}  // namespace knaster::rules
