// The code that rules are compiled to. A partial match is a frame of 32-bit words: a header, and then registers. A
// register holds the root of a class. A wide one, of two words, holds a literal's bits.
#pragma once

#include "kernels/device/portable.h"

namespace knaster::rules {

// The header of a frame: where its code goes on, and its rule's number.
inline constexpr uint32_t kAddressWord = 0;
inline constexpr uint32_t kRuleWord = 1;
inline constexpr uint32_t kHeaderWords = 2;
// Flags the rule's number once the match includes something that the rule has not seen.
inline constexpr uint32_t kFresh = 1U << 31;

// The first registers of a merge: the row, the part of the sorted values that is left, and the value so far.
inline constexpr uint32_t kMergeRow = kHeaderWords;
inline constexpr uint32_t kMergeAt = kHeaderWords + 1;
inline constexpr uint32_t kMergeEnd = kHeaderWords + 2;
inline constexpr uint32_t kMergeValue = kHeaderWords + 3;

// Flags of an operand: a wide register, and a column that is compared with its register and not stored in it.
inline constexpr uint32_t kWide = 1U << 31;
inline constexpr uint32_t kCompared = 1U << 30;

enum class Code : uint8_t {
  // `result` takes the bits `target` (low) and `extra` (high).
  kConstant,
  // `result` takes root number `target`.
  kGlobal,
  // `result` takes the bits of the literal whose class is in register `target`.
  kLoad,
  kMove,
  // `result` takes Primitive `target` of the operands. With kFaults, failing is a fault at site `extra`.
  kPrimitive,
  kHostCall,
  // Ends the frame unless its two operands are equal.
  kCompare,
  // Goes `target` words on, modulo 2^32. With two operands, only if they are equal.
  kJump,

  // Goes on once for each row that pattern `target` has for the operands. `result` words of the frame are in use.
  kScan,
  // Follows a scan. Takes the columns of a row of op `target`: its children, and its class for `result`.
  kBind,
  // Ends the query, and the frame too unless it is fresh.
  kMatch,

  // These look up the row of op `target` whose children are the operands, and put its class in `result`.
  // Without the row, this ends the frame,
  kFind,
  // this is a fault at site `extra`,
  kRead,
  // and this makes it, in the class of register `extra` or else in a new one.
  kMake,
  kDelete,

  // Of registers `result` and `extra`. With a `target`, `extra` is from the kMake just before, as for
  // Step::Kind::kPlace.
  kUnion,
  // Gives the row in register `result` the value in register `extra`. It is the rule's set number `target`.
  kSet,
  kSubsume,
  kFault,
  // Root number `target` takes register `result`.
  kDefineGlobal,
  // `result` takes a merge's next value. After the last it goes `target` words on.
  kNextValue,

  // These end the code. The merged row takes register `result`.
  kStore,
  // Returns its operands, of which there are `target`.
  kEmit,
  kEnd,
};

// Followed by `count` operands.
struct Instruction {
  static constexpr uint32_t kWords = 4;
  // The row must have changed since the rule last ran, or must not have.
  static constexpr uint8_t kNewRow = 1;
  static constexpr uint8_t kOldRow = 2;
  static constexpr uint8_t kSeesSubsumed = 4;
  // The operands are the two words of a literal.
  static constexpr uint8_t kLiteralKey = 8;
  static constexpr uint8_t kFunctionRow = 16;
  // `result` takes the row, and not its class.
  static constexpr uint8_t kGivesRow = 32;
  static constexpr uint8_t kFaults = 64;
  // Merging a value with itself changes nothing.
  static constexpr uint8_t kIdempotent = 128;

  KNASTER_HD bool IsLookup() const { return code >= Code::kFind && code <= Code::kDelete; }
  KNASTER_HD bool HasLiteralKey() const { return flags & kLiteralKey; }
  KNASTER_HD const uint32_t* Operands() const { return reinterpret_cast<const uint32_t*>(this) + kWords; }
  KNASTER_HD const Instruction* Skip(uint32_t words) const {
    return reinterpret_cast<const Instruction*>(reinterpret_cast<const uint32_t*>(this) + static_cast<int32_t>(words));
  }
  KNASTER_HD const Instruction* Next() const { return Skip(kWords + count); }

  Code code;
  uint8_t flags = 0;
  uint16_t count = 0;
  uint32_t target = 0;
  uint32_t result = 0;
  uint32_t extra = kNone;
};
static_assert(sizeof(Instruction) == Instruction::kWords * sizeof(uint32_t));

KNASTER_HD const Instruction* InstructionAt(const uint32_t* code, uint32_t address) {
  return reinterpret_cast<const Instruction*>(code + address);
}

KNASTER_HD uint64_t ValueOf(const uint32_t* frame, uint32_t operand) {
  const uint32_t* words = frame + (operand & ~kWide);
  return operand & kWide ? Pack(words[1], words[0]) : words[0];
}

KNASTER_HD void SetValue(uint32_t* frame, uint32_t operand, uint64_t value) {
  uint32_t* words = frame + (operand & ~kWide);
  words[0] = Low(value);
  if (operand & kWide) words[1] = High(value);
}

// What a scan that waits for its turn keeps in its frame, after the words in use.
struct Candidates {
  static constexpr uint32_t kWords = 3;
  uint32_t settled_begin;
  uint32_t settled_count;
  uint32_t recent_begin;
};

// The most that one frame of some code needs.
struct Needs {
  void Include(const Needs& other) {
    words = Max(words, other.words);
    scans = Max(scans, other.scans);
    unions = Max(unions, other.unions);
    sets = Max(sets, other.sets);
    marks = Max(marks, other.marks);
    deletes |= other.deletes;
  }

  uint32_t words = kHeaderWords;
  uint32_t scans = 0;
  uint32_t unions = 0;
  uint32_t sets = 0;
  // Subsumptions and deletions.
  uint32_t marks = 0;
  // A bit for each op that may be deleted, modulo 64.
  uint64_t deletes = 0;
};

// How much the tables grow.
struct Growth {
  uint64_t rows = 0;
  uint64_t classes = 0;
  uint64_t literals = 0;
  uint64_t children = 0;
  uint64_t wide_children = 0;
  uint64_t most_children = 0;
  uint64_t roots = 0;
};

}  // namespace knaster::rules
