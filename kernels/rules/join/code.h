// The code of a join: a pipeline of steps, each of which takes a whole batch of partial matches (vectorised execution).
// A batch has a column of 64-bit values for each register, and a lane for each partial match. For example,
//
//   (rule ((link a b) (link b c) (link c a)) ((tri a b c)))
//
// is a generic join (Ngo, Re and Rudra, "Skew strikes back"), whose work is bounded by the most matches that tables of
// these sizes can have:
//
//   scan   link                  each fact gets a lane of the next batch,
//   bind   link(r0, r1)          and gives a and b
//   count  link by first r1      both of the other atoms have c, so each lane counts its candidates in both,
//   count  link by second r0
//   scan   link by first r1      and is in this scan only if that has the fewest
//     bind   link(=r1, r3)
//     find   link(r3, r0)
//     insert tri(r0, r1, r3)
//   scan   link by second r0     otherwise in this one
//     bind   link(r3, =r0)
//     find   link(r1, r3)
//     insert tri(r0, r1, r3)
//
// Once a lane has all the outputs, the scans that follow only look for a witness. They take a few candidates of each
// lane, and then ever more, of the lanes that still have none.
#pragma once

#include <cstdint>

#include "kernels/device/portable.h"

namespace knaster::rules {

enum class JoinCode : uint8_t {
  // The result takes `bits`, or the root `target`.
  kConstant,
  kGlobal,
  // From a literal's class to its bits, and back. `target` is its op, and without the literal the lane ends.
  kUnbox,
  kBox,
  // Primitive `target`. With kFaults, to fail is a fault at the point `extra`.
  kPrimitive,
  kCompare,

  // For the next five, `target` is an access, and the operands but for a kBind's are its key.
  // Ends the lanes without candidates. The result, if any, keeps the least Pack(candidates, `extra`).
  kCount,
  // Goes on with a lane for each candidate. With a result, it takes only the lanes whose least count was `extra`'s.
  kScan,
  // Ends the lanes for which there is no row.
  kExists,
  kFind,
  // Takes the columns of the row that a kScan or a kFind has found.
  kBind,

  // The result takes the lane's number, as the origin of the lanes that come from it.
  kCut,
  // Lets one lane of each origin pass.
  kWitness,
  kMatch,
  // Adds the operands to the sink `target`, with the order `extra`.
  kInsert,
  kEnd,
};

struct JoinStep {
  static constexpr uint8_t kFaults = 1;
  // The first of the counts that share a result.
  static constexpr uint8_t kFirstCount = 2;
  // The order is among the sets of the rule, and counts.
  static constexpr uint8_t kOrdered = 4;
  // One match is all that is wanted.
  static constexpr uint8_t kEndsJob = 8;

  // An operand of a kBind that is compared with the column, or kNone for a column that is left out.
  static constexpr uint32_t kCompared = 1U << 31;

  JoinCode code;
  uint8_t flags = 0;
  // Its part of the pipeline's operands.
  uint16_t count = 0;
  uint32_t first = 0;
  uint32_t target = 0;
  uint32_t result = kNone;
  uint32_t extra = 0;

  // For a kScan: the next one that shares its counts, the register of the origin if it looks for a witness, and the
  // operands that list the registers which later steps need.
  uint32_t otherwise = kNone;
  uint32_t origin = kNone;
  uint32_t first_carried = 0;
  uint32_t carried = 0;
  uint32_t unused = 0;

  uint64_t bits = 0;
};

}  // namespace knaster::rules
