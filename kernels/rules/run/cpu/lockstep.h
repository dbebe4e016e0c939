// How a CPU thread runs frames: a few dozen at a time, and each instruction for all that have come to it. Their cache
// misses then overlap, and an instruction is decoded once. What they cannot do together, each finishes alone.
#pragma once

#include <array>
#include <span>

#include "kernels/rules/run/machine.h"

namespace knaster::rules {

class Lockstep {
 public:
  explicit Lockstep(const Machine& machine) : machine_(machine), uses_scratch_(machine.UsesScratch()) {}

  // The writers are the machine's.
  template <typename... Writers>
  void Run(uint64_t begin, uint64_t end, Writers&&... writers) {
    for (; begin < end; begin += kLanes) {
      const std::span<State> states(states_.data(), Min<uint64_t>(kLanes, end - begin));
      Begin(begin, states);
      AdvanceInGroups(states);
      for (State& state : states) {
        if (!machine_.Finish(state, writers...) || !uses_scratch_) continue;
        Machine::CopyWords(state.frame, machine_.frames.stride, machine_.frames[state.number]);
      }
    }
  }

 private:
  using State = Machine::State;
  using Halt = Machine::Halt;
  using Lanes = std::span<State*>;

  static constexpr size_t kLanes = 64;

  void Begin(uint64_t first, std::span<State> states) {
    const uint32_t* owners = machine_.origin.owners;
    for (size_t i = 0; i < states.size();) {
      if (owners == nullptr) {
        machine_.Resume(first + i, states[i]);
        ++i;
        continue;
      }
      const uint32_t owner = owners[first + i];
      const Machine::Parent parent = machine_.ParentOf(owner);
      for (; i < states.size() && owners[first + i] == owner; ++i) {
        machine_.Branch(parent, first + i, uses_scratch_ ? scratch_[i].data() : machine_.frames[first + i], states[i]);
      }
    }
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
    uint16_t spent = 0;
    for (; spent < Machine::kTurn && lanes.size() > 1; ++spent, at = at->Next()) {
      const Instruction& step = *at;
      if (step.code == Code::kJump || step.code == Code::kNextValue) break;
      if (step.IsLookup()) {
        lanes = LookUp(step, lanes);
      } else if (step.code == Code::kScan) {
        lanes = Scan(step, lanes);
      } else if (step.code == Code::kBind) {
        lanes = Bind(step, lanes);
      } else if (step.code == Code::kMatch) {
        lanes = Keep(step, lanes, [&](State& state) { return machine_.Match(state); });
      } else if (step.code == Code::kUnion) {
        lanes = Keep(step, lanes, [&](State& state) { return machine_.Compare(step, state); });
      } else if (step.code == Code::kEnd) {
        for (State* state : lanes) state->halt = Halt::kEnded;
        return;
      } else {
        const Instruction* unused = nullptr;
        lanes = Keep(step, lanes, [&](State& state) { return machine_.Perform(step, state.frame, unused); });
      }
    }
    for (State* state : lanes) state->spent = spent;
  }

  // Runs the step in each lane, and returns those that go on to the next.
  template <typename RunStep>
  static Lanes Keep(const Instruction& step, Lanes lanes, RunStep run) {
    const Instruction* next = step.Next();
    size_t kept = 0;
    for (State* state : lanes) {
      const Halt halt = run(*state);
      state->halt = halt;
      state->at = halt == Halt::kRunning ? next : &step;
      lanes[kept] = state;
      kept += halt == Halt::kRunning;
    }
    return lanes.first(kept);
  }

  Lanes Bind(const Instruction& step, Lanes lanes) const {
    if (step.count != Binary::count) return Keep(step, lanes, [&](State& state) { return machine_.Bind(step, state); });
    const Binary binary(step);
    return Keep(step, lanes, [&](State& state) { return machine_.Bind(binary, state); });
  }

  Lanes LookUp(const Instruction& step, Lanes lanes) const {
    const bool is_binary = step.count == Binary::count && !step.HasLiteralKey();
    return is_binary ? LookUpAs(step, Binary(step), lanes) : LookUpAs<const Instruction&>(step, step, lanes);
  }

  template <typename Step>
  Lanes LookUpAs(const Instruction& at, const Step step, Lanes lanes) const {
    const Store store = machine_.store;
    const HashCons& table = store.table;
    for (State* state : lanes) {
      state->hash = KeyAt(step, state->frame).Hash();
      state->slot = egraph::HomeSlot(state->hash, table.size);
      Prefetch(table.slots + state->slot);
    }
    for (State* state : lanes) {
      uint32_t entry = 0;
      state->slot = table.Skip(state->slot, state->hash, entry);
      state->row = entry == HashCons::kEmpty ? kNone : table.RowOf(entry);
      table.view.PrefetchRow(entry == HashCons::kEmpty ? 0 : state->row);
    }
    return Keep(at, lanes, [&](State& state) {
      const auto key = KeyAt(step, state.frame);
      if (state.row != kNone && !store.Has(state.row, key)) state.row = store.LookUp(key, state.hash, state.slot);
      return machine_.UseRow(step, state);
    });
  }

  Lanes Scan(const Instruction& step, Lanes lanes) const {
    const IndexView index = machine_.index;
    for (State* state : lanes) {
      state->hash = Machine::HashOfScan(step, state->frame);
      index.settled.PrefetchBucket(state->hash);
      index.recent.PrefetchBucket(state->hash);
    }
    for (const State* state : lanes) {
      index.settled.PrefetchEntries(state->hash);
      index.recent.PrefetchEntries(state->hash);
    }
    return Keep(step, lanes, [&](State& state) { return machine_.Scan(step, state); });
  }

  // A copy of an instruction with two operands, which most have. The compiler keeps it in registers, and unrolls.
  struct Binary {
    static constexpr uint32_t count = 2;  // NOLINT(readability-identifier-naming): stands for Instruction's member.

    explicit Binary(const Instruction& step)
        : code(step.code),
          flags(step.flags),
          target(step.target),
          result(step.result),
          extra(step.extra),
          operands{step.Operands()[0], step.Operands()[1]} {}

    const uint32_t* Operands() const { return operands; }
    static bool HasLiteralKey() { return false; }

    Code code;
    uint8_t flags;
    uint32_t target, result, extra;
    uint32_t operands[count];
  };

  const Machine machine_;
  const bool uses_scratch_;
  alignas(64) std::array<std::array<uint32_t, Machine::kScratchWords>, kLanes> scratch_;
  std::array<State, kLanes> states_;
};

}  // namespace knaster::rules
