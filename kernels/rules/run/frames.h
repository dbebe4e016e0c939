// What the interpreter of machine.h reads and writes.
#pragma once

#include "kernels/egraph/index/runs.h"
#include "kernels/rules/compile/code.h"
#include "kernels/rules/facts/effects.h"

namespace knaster::rules {

using egraph::AreEqual;
using egraph::ClassIndex;
using egraph::EGraph;
using egraph::Epoch;
using egraph::HashCons;
using egraph::HashOf;
using egraph::kNoClass;
using egraph::kNoRow;
using egraph::Row;
using egraph::RowIndex;

struct RuleSettings {
  // Rows with later stamps are new to the rule.
  Epoch since = egraph::kNever;
  // The sets of the rules before it.
  uint32_t first_set = 0;
  // When only counting, the rule gives up after this many matches.
  uint64_t enough = UINT64_MAX;
};

// A value for a function's row, or a class for a constructor's row that is placed while it may yet be deleted.
struct Assignment {
  RowIndex row;
  // Values for one row are merged in this order.
  uint32_t order;
  ClassIndex value;
};

// For each class that was there before an iteration, the one that stands for it in new rows. See unite_first.h.
struct Substitutes {
  KNASTER_HD ClassIndex Of(ClassIndex index) const { return index < count ? classes[index] : index; }

  const ClassIndex* classes = nullptr;
  uint32_t count = 0;
};

// What frames count as they run.
struct FrameCounts {
  // Of the last batch: the frames that wait for their next turn, and how many of those for the host.
  uint64_t paused = 0;
  uint64_t host_calls = 0;
  // Pack(those that branch, those that will go on in any way).
  uint64_t survivors = 0;

  // The lengths of the lists of effects.
  uint64_t losers = 0;
  uint64_t sets = 0;
  uint64_t placements = 0;
  uint64_t removals = 0;
  uint64_t facts = 0;

  uint64_t matches = 0;
  // Rows that the limit has refused. After one, no more are made.
  uint64_t refused = 0;
  // Whether a block has come to its end.
  uint64_t returned = 0;
  // The least Pack(rule, fault point), where a conflict has the point kNone.
  uint64_t fault = UINT64_MAX;

  // Of the arrays.
  Growth sizes;
  uint64_t slots_used = 0;
};

// A batch whose survivors have children still to be run. It lies in the arena as its frames, then the layer above it,
// then the first child of each survivor, and then the survivors' numbers.
struct Layer {
  static constexpr uint32_t kWords = 12;

  // Places in the arena.
  uint64_t frames = 0;
  uint64_t lists = 0;
  uint64_t end = 0;
  uint64_t survivors = 0;
  // Children.
  uint64_t taken = 0;
  uint64_t total = 0;
};
static_assert(sizeof(Layer) == Layer::kWords * sizeof(uint32_t));

// How far the search of the tree of matches has come. It is valid with the arena that holds its layers.
struct Position {
  uint64_t seeds_taken = 0;
  uint64_t depth = 0;
  Layer top;
};

// What frames record for the end of the iteration. Each list has room for all that it can get.
struct EffectLists {
  // The unions are a forest of their own, in which the lowest class is the leader. Its losers are listed.
  LowestWins<ClassIndex> pending;
  ClassIndex* losers = nullptr;
  Assignment* sets = nullptr;
  Assignment* placements = nullptr;
  // The rows to subsume or delete.
  RowIndex* removals = nullptr;
  FactEffects facts;
};

// A batch of frames that run one body of code.
struct Frames {
  KNASTER_HD uint32_t* operator[](uint64_t i) const { return words + i * stride; }
  KNASTER_HD const Instruction* At(uint64_t i) const { return InstructionAt(code, (*this)[i][kAddressWord]); }

  const uint32_t* code = nullptr;
  uint32_t* words = nullptr;
  uint32_t stride = 0;
};

// In fours, of which frames are made, since a call to memcpy costs more than most frames.
KNASTER_HD void CopyWords(const uint32_t* source, uint32_t count, uint32_t* target) {
  constexpr size_t kFour = 4 * sizeof(uint32_t);
  for (uint32_t i = 0; i < count; i += 4) {
    // nvcc miscompiles the hint for any other type of pointer.
    const void* to = target + i;
    const void* from = source + i;
    memcpy(__builtin_assume_aligned(to, kFour), __builtin_assume_aligned(from, kFour), kFour);
  }
}

// Where the frames of a launch come from. With neither `owners` nor `numbers`, they are ready in their places.
struct Origin {
  // Flags an item of `slots` that is the row itself.
  static constexpr uint32_t kMadeRow = 1U << 31;

  // Frame i is a copy of parent `owners[i]`. If that stands at a scan, it takes `rows[i]`.
  const uint32_t* owners = nullptr;
  Frames parents;
  const RowIndex* rows = nullptr;

  // Or these frames go on. With `slots`, the hash-cons has the rows that they waited for there.
  const uint32_t* numbers = nullptr;
  const uint32_t* slots = nullptr;
};

// A lookup or a kBind, decoded. With a fixed arity the compiler keeps it in registers, and unrolls.
template <uint32_t kFixedArity = 0>
struct RowStep {
  KNASTER_HD explicit RowStep(const Instruction& instruction)
      : at(&instruction), code(at->code), flags(at->flags), fields(at->As<RowFields>()) {
    if constexpr (kFixedArity > 0) {
      for (uint32_t i = 0; i < kFixedArity; ++i) fixed[i] = at->Operands()[i];
    }
  }

  KNASTER_HD bool IsLiteral() const { return kFixedArity == 0 && (flags & Instruction::kLiteralKey); }
  KNASTER_HD uint32_t Arity() const { return kFixedArity > 0 ? kFixedArity : IsLiteral() ? 0 : at->count; }
  KNASTER_HD Register Operand(uint32_t i) const { return kFixedArity > 0 ? fixed[i] : at->Operands()[i]; }

  const Instruction* at;
  Code code;
  uint8_t flags;
  RowFields fields;
  Register fixed[Max(kFixedArity, 1U)] = {};
};

// The row that a frame's lookup names, as a key for the hash-cons.
template <typename Step>
struct WantedKey {
  KNASTER_HD uint32_t op() const { return step.fields.op; }
  KNASTER_HD uint32_t arity() const { return step.Arity(); }
  KNASTER_HD ClassIndex Child(uint32_t i) const { return ClassIn(frame, step.Operand(i)); }
  KNASTER_HD uint64_t Bits() const { return step.IsLiteral() ? Pack(Child(1), Child(0)) : 0; }

  Step step;
  const uint32_t* frame;
};

// For a frame that stands at a lookup.
KNASTER_HD WantedKey<RowStep<>> KeyOfFrame(const Frames& frames, uint32_t number) {
  return {RowStep<>(*frames.At(number)), frames[number]};
}

// Writes the row of a kMake and, if it needs one, the class `new_class`.
KNASTER_HD void WriteWanted(const egraph::RowWriter& writer, const WantedKey<RowStep<>>& key, RowIndex row,
                            ClassIndex new_class, uint32_t slot, uint32_t wide_begin) {
  const Register into = key.step.at->As<MakeFields>().into;
  if (into == kNoRegister) writer.WriteClass(new_class);
  const uint32_t flags =
      (key.step.IsLiteral() ? Row::kLiteral : 0) | (key.step.flags & Instruction::kFunctionRow ? Row::kFunction : 0);
  writer.WriteRow(row, key, flags, into == kNoRegister ? new_class : ClassIn(key.frame, into), slot, wide_begin);
}

}  // namespace knaster::rules
