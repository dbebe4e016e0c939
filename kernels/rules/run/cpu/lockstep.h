// How a CPU thread runs frames: a few dozen at a time, and each instruction for all that have come to it. Their cache
// misses then overlap, and an instruction is decoded once. What they cannot do together, each finishes alone.
#pragma once

#include <array>
#include <experimental/simd>
#include <span>

#include "kernels/rules/run/machine.h"

namespace knaster::rules {

template <bool kAlone>
class Lockstep {
 public:
  explicit Lockstep(const Machine<kAlone>& machine) : machine_(machine), uses_scratch_(machine.UsesScratch()) {}

  // The writers are the machine's.
  template <typename Paused, typename Sums, typename Losers, typename Sets, typename Tallies>
  void Run(uint64_t begin, uint64_t end, Paused& paused, Sums& survivors, Losers& losers, Sets& sets, Sums& all_matches,
           Tallies& matches, Tallies& examined) {
    for (; begin < end; begin += kLanes) {
      const std::span<State> states(states_.data(), Min<uint64_t>(kLanes, end - begin));
      Begin(begin, states);
      for (int turn = 0; states.size() > 1 && turn < kMostEffects; ++turn) {
        AdvanceInGroups(states);
        if (!RecordEffects(states, losers, sets)) break;
      }
      std::array<State*, kLanes> open;
      for (State* state : CountEnded(states, open.data(), all_matches, matches, examined)) {
        if (!machine_.Finish(*state, paused, survivors, losers, sets, all_matches, matches, examined)) continue;
        if (uses_scratch_) CopyWords(state->frame, machine_.frames.stride, machine_.frames[state->number]);
      }
    }
  }

 private:
  using State = typename Machine<kAlone>::State;
  using Halt = typename Machine<kAlone>::Halt;
  using Lanes = std::span<State*>;

  static constexpr size_t kLanes = 64;
  static constexpr uint32_t kSlotsAtOnce = 8;
  // After so many, each frame goes on alone, where it counts its turn.
  static constexpr int kMostEffects = 16;

  void Begin(uint64_t first, std::span<State> states) {
    const uint32_t* owners = machine_.origin.owners;
    if (owners == nullptr) {
      for (size_t i = 0; i < states.size(); ++i) machine_.Resume(first + i, states[i]);
      for (State& state : states) machine_.TakeAwaitedRow(state);
      return;
    }
    for (size_t i = 0; i < states.size();) {
      const uint32_t owner = owners[first + i];
      const auto parent = machine_.ParentOf(owner);
      for (; i < states.size() && owners[first + i] == owner; ++i) {
        machine_.Branch(parent, first + i, uses_scratch_ ? scratch_[i].data() : machine_.frames[first + i], states[i]);
      }
    }
  }

  // Returns whether a frame goes on after its effect.
  template <typename Losers, typename Sets>
  bool RecordEffects(std::span<State> states, Losers& losers, Sets& sets) const {
    std::array<State*, kLanes> due;
    size_t count = 0;
    for (State& state : states) {
      due[count] = &state;
      count += state.halt == Halt::kEffect;
    }
    bool goes_on = false;
    for (State* state : Lanes(due.data(), count)) {
      state->halt = machine_.Record(*state, losers, sets);
      goes_on |= state->halt == Halt::kRunning;
    }
    return goes_on;
  }

  // Does for the frames that have ended what Finish would, without a branch for each, and lists the others.
  template <typename Sums, typename Tallies>
  Lanes CountEnded(std::span<State> states, State** open, Sums& all_matches, Tallies& matches,
                   Tallies& examined) const {
    uint32_t* const fan_outs = machine_.fan_outs;
    size_t left = 0;
    // Finish counts where each has ended.
    for (; machine_.step_tallies != nullptr && left < states.size(); ++left) open[left] = &states[left];
    for (size_t i = left; i < states.size();) {
      const uint32_t rule = states[i].frame[kRuleWord] & ~kFresh;
      uint32_t ended = 0, matched = 0;
      for (; i < states.size() && (states[i].frame[kRuleWord] & ~kFresh) == rule; ++i) {
        const bool has_ended = states[i].halt == Halt::kEnded;
        fan_outs[states[i].number] = 0;
        ended += has_ended;
        matched += has_ended & states[i].matched;
        open[left] = &states[i];
        left += !has_ended;
      }
      if (matched > 0) matches.Put(rule, matched);
      all_matches.Put(matched);
      if (machine_.origin.owners != nullptr) examined.Put(rule, ended);
    }
    return {open, left};
  }

  void AdvanceInGroups(std::span<State> states) const {
    std::array<State*, kLanes> others, group;
    size_t left = 0;
    for (State& state : states) {
      others[left] = &state;
      left += state.halt == Halt::kRunning;
    }
    while (left > 0) {
      const Instruction* at = others[0]->at;
      size_t size = 0;
      for (State* state : Lanes(others.data(), std::exchange(left, 0))) {
        group[size] = others[left] = state;
        size += state->at == at;
        left += state->at != at;
      }
      Advance(at, {group.data(), size});
    }
  }

  void Advance(const Instruction* at, Lanes lanes) const {
    for (int turn = Machine<kAlone>::kTurn; turn > 0 && lanes.size() > 1; --turn, at = at->Next()) {
      const Instruction& step = *at;
      if (step.code == Code::kJump || step.code == Code::kNextValue || step.code == Code::kEmit) break;
      if (step.IsLookup()) {
        lanes = Decoded(step, [&](const auto lookup) { return LookUp(lookup, lanes); });
      } else if (step.code == Code::kScan) {
        lanes = Scan(step, lanes);
      } else if (step.code == Code::kBind) {
        lanes = Decoded(step, [&](const auto bind) { return Bind(bind, lanes); });
      } else if (step.code == Code::kMatch) {
        lanes = Keep(step, lanes, [&](State& state) { return machine_.Match(state); });
      } else if (step.code == Code::kUnion || step.code == Code::kPlace) {
        lanes = Keep(step, lanes, [&](State& state) { return machine_.Compare(step, state); });
      } else if (step.code >= Code::kBindFact && step.code <= Code::kInsert) {
        lanes = WorkOnFacts(FactStep(step, machine_.tables), lanes);
      } else if (step.code == Code::kEnd) {
        for (State* state : lanes) state->halt = Halt::kEnded;
        return;
      } else if (step.code == Code::kConstant) {
        lanes = Perform<Code::kConstant, 0>(step, lanes);
      } else if (step.code == Code::kLoad) {
        lanes = Perform<Code::kLoad, 1>(step, lanes);
      } else if (step.code == Code::kPrimitive && step.count == 2) {
        lanes = Perform<Code::kPrimitive, 2>(step, lanes);
      } else {
        const Instruction* unused = nullptr;
        lanes = Keep(step, lanes, [&](State& state) { return machine_.Perform(step.code, step, state.frame, unused); });
      }
    }
    for (State* state : lanes) state->at = at;
  }

  // With a copy of the instruction, so that the compiler decodes it once.
  template <Code kCode, uint16_t kOperands>
  [[gnu::flatten, gnu::noinline]] Lanes Perform(const Instruction& step, Lanes lanes) const {
    struct {
      Instruction head;
      Register operands[2];
    } own{step, {}};
    own.head.count = kOperands;
    std::copy_n(step.Operands(), kOperands, own.operands);
    const Instruction* unused = nullptr;
    const auto run = [&](State& state) { return machine_.Perform(kCode, own.head, state.frame, unused); };
    if (kCode == Code::kPrimitive) return Keep(step, lanes, run);
    for (State* state : lanes) run(*state);
    return lanes;
  }

  // Most rows have one child or two.
  template <typename Work>
  static Lanes Decoded(const Instruction& step, Work work) {
    const uint32_t arity = step.flags & Instruction::kLiteralKey ? 0 : step.count;
    return arity == 2 ? work(RowStep<2>(step)) : arity == 1 ? work(RowStep<1>(step)) : work(RowStep<>(step));
  }

  // Runs the step in each lane, and returns those that go on to the next. Advance tells those where they stand.
  template <typename RunStep>
  [[gnu::always_inline]] static Lanes Keep(const Instruction& step, Lanes lanes, RunStep run) {
    size_t kept = 0;
    for (State* state : lanes) {
      const Halt halt = run(*state);
      state->halt = halt;
      state->at = &step;
      lanes[kept] = state;
      kept += halt == Halt::kRunning;
    }
    return lanes.first(kept);
  }

  // These two have a copy of the machine, so that the compiler knows that stores to frames leave it alone.
  template <typename Step>
  [[gnu::flatten, gnu::noinline]] Lanes Bind(const Step bind, Lanes lanes) const {
    const Machine<kAlone> machine = machine_;
    return Keep(*bind.at, lanes, [&](State& state) { return machine.Bind(bind, state); });
  }

  template <typename Step>
  [[gnu::flatten, gnu::noinline]] Lanes LookUp(const Step step, Lanes lanes) const {
    const Machine<kAlone> machine = machine_;
    const HashCons& hash_cons = machine.hash_cons;
    if (machine.TakesSubstitutes(step)) {
      for (State* state : lanes) machine.Substitute(step, state->frame);
    }
    for (State* state : lanes) {
      state->hash = HashOf(WantedKey<Step>{step, state->frame});
      const uint32_t* home = hash_cons.slots + hash_cons.Home(state->hash);
      Prefetch(home);
      Prefetch(home + kSlotsAtOnce - 1);
    }
    for (State* state : lanes) {
      state->row = Guess(hash_cons, state->hash);
      hash_cons.view.PrefetchRow(state->row == kNoRow ? egraph::kFirstRow : state->row);
    }
    return Keep(*step.at, lanes, [&](State& state) {
      const WantedKey<Step> key{step, state.frame};
      if (state.row != kNoRow && !AreEqual(key, hash_cons.KeyOf(state.row))) [[unlikely]] {
        state.row = hash_cons.LookUp(key, state.hash);
      }
      return machine.UseRow(step, state);
    });
  }

  [[gnu::flatten, gnu::noinline]] Lanes WorkOnFacts(const FactStep step, Lanes lanes) const {
    const FactView view = step.known.view;
    const Instruction& at = *step.at;
    if (at.code == Code::kBindFact) {
      for (const State* state : lanes) view.tuples.PrefetchTuple(state->row);
      return Keep(at, lanes,
                  [&](State& state) { return step.Bind(state.row, state.frame) ? Halt::kRunning : Halt::kEnded; });
    }
    if (view.matrix == nullptr) {
      for (State* state : lanes) Prefetch(view.slots + view.Home(state->hash = step.HashOf(state->frame)));
      for (const State* state : lanes) view.tuples.PrefetchTuple(view.Guess(state->hash));
    }
    const auto find = [&](const State& state) { return view.Find(state.hash, step.OperandsOf(state.frame)); };
    if (at.code != Code::kInsert) {
      return Keep(at, lanes, [&](State& state) { return machine_.UseFact(step, find(state), state.frame); });
    }
    std::array<const uint32_t*, kLanes> adding;
    size_t count = 0;
    for (const State* state : lanes) {
      const auto operands = step.OperandsOf(adding[count] = state->frame);
      count += !(view.matrix != nullptr ? step.known.Cover(operands) : step.known.Covers(find(*state), operands));
    }
    const uint64_t first = count > 0 ? atomic::Add<kAlone>(machine_.counts->facts, count) : 0;
    for (size_t i = 0; i < count; ++i) step.Insert(adding[i], machine_.rules, machine_.effects.facts[first + i]);
    return lanes;
  }

  // As HashCons::Guess. It looks at several slots at once, since no CPU could predict where a probe ends.
  static RowIndex Guess(const HashCons& hash_cons, uint64_t hash) {
    namespace simd = std::experimental;
    using Slots = simd::fixed_size_simd<uint32_t, kSlotsAtOnce>;
    for (uint32_t slot = hash_cons.Home(hash); slot + kSlotsAtOnce <= hash_cons.size; slot += kSlotsAtOnce) {
      const Slots entries(hash_cons.slots + slot, simd::element_aligned);
      // Zero for an empty slot, and for one with the same bits of the hash.
      const auto stops = simd::min(entries + 1U, (entries ^ Low(hash)) & ~hash_cons.row_mask) == 0U;
      if (simd::any_of(stops)) [[likely]] {
        const uint32_t entry = hash_cons.slots[slot + simd::find_first_set(stops)];
        if (entry == HashCons::kErased) [[unlikely]]
          break;
        return RowIndex(hash_cons.RowOf(entry) | -uint32_t{entry == HashCons::kEmpty});
      }
    }
    return hash_cons.Guess(hash);
  }

  Lanes Scan(const Instruction& step, Lanes lanes) const {
    const egraph::Source source = machine_.sources[step.As<ScanFields>().source];
    const std::span runs(machine_.runs + source.first_run, source.runs);
    for (State* state : lanes) {
      state->hash = Machine<kAlone>::HashOfScan(step, source, state->frame);
      for (const egraph::RunView& run : runs) run.PrefetchBucket(state->hash);
    }
    for (const State* state : lanes) {
      for (const egraph::RunView& run : runs) run.PrefetchEntries(state->hash);
    }
    return Keep(step, lanes, [&](State& state) { return machine_.Scan(step, source, state); });
  }

  const Machine<kAlone>& machine_;
  const bool uses_scratch_;
  alignas(64) std::array<std::array<uint32_t, Machine<kAlone>::kScratchWords>, kLanes> scratch_;
  std::array<State, kLanes> states_;
};

}  // namespace knaster::rules
