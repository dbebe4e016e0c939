// The code that rules are compiled to, for a register machine like egg's. For example,
//
//   (rewrite (Add a (Add b c)) (Add (Add a b) c))
//
// reaches the compiler as steps over variables (rule.h):
//
//   query     x = Add(a, y)    y = Add(b, c)
//   actions   p = Add(a, b)    q = Add(p, c)    union(x, q)
//
// The planner (planner.h) puts the query's steps in an order, and the emitter (emitter.h) gives each variable a
// register. To find all matches, that makes:
//
//   scan   Add                   the frame branches, once for each row of Add,
//   bind   Add(r2, r3) -> r4     and takes a, y and x from that row
//   scan   Add by class r3       it branches again, for each Add in the class y,
//   bind   Add(r5, r6) -> =r3    and takes b and c
//   match
//   make   Add(r2, r5) -> r7     finds p, or waits until it has been made
//   make   Add(r7, r6) -> r8     the same for q, which if it is new starts out in x
//   union  r4, r8                takes effect when the iteration ends
//   end
//
// Two more programs find only the new matches (plans.h). Each begins with the changed rows of one of the two calls.
//
// A partial match is a frame of 32-bit words: a header, and then registers. A register holds the leader of a class. A
// wide one, of two words, holds a literal's bits.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/egraph/edit/insert.h"
#include "kernels/rules/primitive.h"

namespace knaster::rules {

using egraph::Growth;

// A word of a frame, with the flags below.
enum Register : uint32_t { kFirstWord = 0, kNoRegister = kNone };

// The header of a frame: where its code goes on, and its rule's number.
inline constexpr uint32_t kAddressWord = 0;
inline constexpr uint32_t kRuleWord = 1;
inline constexpr uint32_t kHeaderWords = 2;
// Flags the rule's number once the match includes something that the rule has not seen.
inline constexpr uint32_t kFresh = 1U << 31;

// The first registers of a merge: its task, the part of the sorted values that is left, and the value so far.
inline constexpr uint32_t kMergeTask = kHeaderWords;
inline constexpr uint32_t kMergeAt = kHeaderWords + 1;
inline constexpr uint32_t kMergeEnd = kHeaderWords + 2;
inline constexpr uint32_t kMergeValue = kHeaderWords + 3;
inline constexpr uint32_t kMergeWords = kMergeValue + 1;

// Flags of a register: it is wide, or a row's column is compared with it and not stored in it.
inline constexpr uint32_t kWide = 1U << 31;
inline constexpr uint32_t kCompared = 1U << 30;

// Each names the type of its fields, if it has any.
enum class Code : uint8_t {
  // ConstantFields.
  kConstant,
  // RootFields. The register takes one of the e-graph's roots.
  kGlobal,
  // CopyFields. The result takes the bits of the literal whose class is the operand, or the operand itself.
  kLoad,
  kMove,
  // CallFields. With kFaults, to fail is a fault, and otherwise it ends the frame.
  kPrimitive,
  kHostCall,
  // Ends the frame unless its two operands are equal.
  kCompare,
  // JumpFields. With two operands, it jumps only if they are equal.
  kJump,
  // ScanFields. Goes on once for each row that its source has for the operands.
  kScan,
  // RowFields. Follows a scan, and takes that row's children for the operands and its class for the result.
  kBind,
  // Ends the query, and the frame too unless it is fresh.
  kMatch,
  // These four look up the row whose children are the operands. RowFields: without the row, the frame ends.
  kFind,
  // ReadFields. Without the row, it is a fault.
  kRead,
  // MakeFields. Without the row, the frame waits until it has been made.
  kMake,
  // RowFields, without a result.
  kDelete,
  // FactFields. These are kBind, kFind and kDelete for a fact table, whose operands are values unless a column is
  // boxed.
  // With kFaults, a kFindFact is a kRead.
  kBindFact,
  kFindFact,
  kRetract,
  // FactFields. Adds a fact or, with one more operand, sets a function.
  kInsert,
  // PairFields. kPlace is Step::Kind::kPlace, and `right` is from a kMake with kKeepsRow.
  kUnion,
  kPlace,
  // SetFields. An operand, if there is one, is its order.
  kSet,
  // Of its operand, which is from a kMake with kKeepsRow.
  kSubsume,
  // FaultFields.
  kFault,
  // RootFields. That root takes the register.
  kDefineGlobal,
  // NextValueFields.
  kNextValue,
  // These end the code. A merge's operand is the row's new value.
  kStore,
  // OutputFields. The operands follow, and are a match of a search, or the values of a block.
  kEmit,
  kReturn,
  kEnd,
};

struct ConstantFields {
  Register result;
  uint32_t low;
  uint32_t high;
};

struct RootFields {
  Register value;
  uint32_t root;
};

struct CopyFields {
  Register result;
};

struct CallFields {
  Register result;
  uint32_t primitive;
  uint32_t fault_point;
};

struct JumpFields {
  int32_t distance;
};

struct ScanFields {
  // Is filled in for each iteration.
  uint32_t source;
  // The words of the frame that are in use. A frame that branches keeps its Candidates after them.
  uint32_t live_words;
};

struct RowFields {
  uint32_t op;
  Register result;
};

struct ReadFields {
  RowFields row;
  uint32_t fault_point;
};

struct MakeFields {
  RowFields row;
  // The class or value of a row that is new, or kNoRegister for a new class.
  Register into;
};

// NOLINTNEXTLINE(bugprone-tagged-union-member-count): the code of the instruction is the tag, and not the register.
struct FactFields {
  // Is filled in for each iteration.
  uint32_t table;
  // A function's value, or the number of a relation's fact. For a kInsert, its order if that is no constant.
  Register result;
  union {
    // Is filled in too.
    uint32_t first_new;
    uint32_t fault_point;
    // As in SetFields, or kNone if the order makes no difference.
    uint32_t number;
  };
};

struct PairFields {
  Register left;
  Register right;
};

struct SetFields {
  // From a kMake with kKeepsRow.
  Register call;
  Register value;
  // Among the sets of its rule.
  uint32_t number;
};

struct FaultFields {
  uint32_t fault_point;
};

// The result takes a merge's next value. After the last, the code jumps.
struct NextValueFields {
  JumpFields done;
  Register result;
};

struct OutputFields {
  uint32_t width;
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
  // The word after the result takes the row.
  static constexpr uint8_t kKeepsRow = 32;
  static constexpr uint8_t kFaults = 64;
  // As FunctionTraits::ignores_own_value.
  static constexpr uint8_t kIdempotent = 128;

  template <typename Fields>
  KNASTER_HD Fields As() const {
    Fields typed;
    memcpy(&typed, fields, sizeof typed);
    return typed;
  }

  KNASTER_HD bool IsLookup() const { return code >= Code::kFind && code <= Code::kDelete; }
  KNASTER_HD bool IsBind() const { return code == Code::kBind || code == Code::kBindFact; }
  KNASTER_HD const Register* Operands() const { return reinterpret_cast<const Register*>(this + 1); }
  KNASTER_HD const Instruction* Skip(int32_t words) const {
    return reinterpret_cast<const Instruction*>(reinterpret_cast<const uint32_t*>(this) + words);
  }
  KNASTER_HD const Instruction* Next() const { return Skip(int32_t{kWords} + count); }

  Code code;
  uint8_t flags = 0;
  uint16_t count = 0;
  uint32_t fields[kWords - 1] = {};
};
static_assert(sizeof(Instruction) == Instruction::kWords * sizeof(uint32_t));

KNASTER_HD const Instruction* InstructionAt(const uint32_t* code, uint32_t address) {
  return reinterpret_cast<const Instruction*>(code + address);
}

KNASTER_HD uint64_t ValueOf(const uint32_t* frame, Register operand) {
  const uint32_t* words = frame + (operand & ~kWide);
  return operand & kWide ? Pack(words[1], words[0]) : words[0];
}

KNASTER_HD void SetValue(uint32_t* frame, Register operand, uint64_t value) {
  uint32_t* words = frame + (operand & ~kWide);
  words[0] = Low(value);
  if (operand & kWide) words[1] = High(value);
}

KNASTER_HD egraph::ClassIndex ClassIn(const uint32_t* frame, Register operand) {
  return egraph::ClassIndex(frame[operand]);
}

// For the result of a kMake with kKeepsRow.
KNASTER_HD egraph::RowIndex RowBeside(const uint32_t* frame, Register result) {
  return egraph::RowIndex(frame[result + 1]);
}

// Where a frame that branches finds its rows.
struct Candidates {
  static constexpr uint32_t kWords = 2;

  static constexpr uint32_t kRange = kNone - 1;

  // The only run that has any, kNone if several do, or kRange for consecutive facts.
  uint32_t run;
  union {
    uint32_t first_entry;
    // For several.
    uint32_t hash;
  };
};

// The most that one frame of some code needs.
struct Needs {
  void Include(const Needs& other) {
    words = Max(words, other.words);
    scans = Max(scans, other.scans);
    unions = Max(unions, other.unions);
    sets = Max(sets, other.sets);
    removals = Max(removals, other.removals);
    facts = Max(facts, other.facts);
    fact_words = Max(fact_words, other.fact_words);
    deletes |= other.deletes;
    calls_host |= other.calls_host;
    op_bound = Max(op_bound, other.op_bound);
    growth = {Max(growth.rows, other.growth.rows),
              Max(growth.classes, other.growth.classes),
              Max(growth.literals, other.growth.literals),
              Max(growth.children, other.growth.children),
              Max(growth.wide_children, other.growth.wide_children),
              Max(growth.most_children, other.growth.most_children),
              Max(growth.roots, other.growth.roots)};
  }

  uint32_t words = kHeaderWords;
  uint32_t scans = 0;
  uint32_t unions = 0;
  uint32_t sets = 0;
  // Subsumptions and deletions.
  uint32_t removals = 0;
  // Entries of FactEffects, and the words of each.
  uint32_t facts = 0;
  uint32_t fact_words = 0;
  // A bit for each op that may be deleted, modulo 64.
  uint64_t deletes = 0;
  bool calls_host = false;
  // Above the ops of the rows that it makes, literals aside.
  uint64_t op_bound = 0;
  Growth growth;
};

}  // namespace knaster::rules
