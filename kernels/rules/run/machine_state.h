// What the interpreter of machine.h reads and writes.
#pragma once

#include "kernels/rules/run/store.h"

namespace knaster::rules {

// An entry of the list of waiting frames is the frame's number and, unless it waits for a row, one of these.
inline constexpr uint32_t kWaitsForHost = 1U << 31;
inline constexpr uint32_t kWaitsForTurn = 1U << 30;
inline constexpr uint32_t kWaitReasons = kWaitsForHost | kWaitsForTurn;

struct RuleFacts {
  // Rows with later stamps are new to the rule.
  Epoch since = 0;
  // The sets of the rules before it.
  uint32_t first_set = 0;
  // When only counting, the rule gives up after this many matches.
  uint64_t enough = UINT64_MAX;
};

struct Assignment {
  // The order of a constructor's row that is placed in a class while it may yet be deleted.
  static constexpr uint32_t kPlacement = kNone;

  RowIndex row;
  // Values for one row are merged in this order.
  uint32_t order;
  ClassIndex value;
};

// They live on the device, and the host works from a copy.
struct Counters {
  // Lengths of the lists.
  uint64_t waiting = 0;
  uint64_t yields = 0;
  uint64_t losers = 0;
  uint64_t sets = 0;
  uint64_t marks = 0;
  uint64_t host_calls = 0;
  // The least Pack(rule, site), where a conflict has the site kNone.
  uint64_t fault = UINT64_MAX;
  // The lowest row that has got another value, or was subsumed.
  uint64_t first_changed = kNone;
  // What a lone frame has added.
  Growth growth;
  uint64_t wide_rank = 0;
};

// The unions that wait for the end of the iteration, as a forest of their own in which the lowest class is the root.
struct PendingUnions {
  KNASTER_HD ClassIndex Find(ClassIndex index) const {
    while (true) {
      const ClassIndex parent = atomic::Load(parents[index]);
      if (parent == kNone) return index;
      const ClassIndex grandparent = atomic::Load(parents[parent]);
      if (grandparent == kNone) return parent;
      atomic::Store(parents[index], grandparent);
      index = grandparent;
    }
  }

  template <typename Losers>
  KNASTER_HD void Unite(ClassIndex a, ClassIndex b, Losers& losers) const {
    while ((a = Find(a)) != (b = Find(b))) {
      if (atomic::CompareExchange(parents[Max(a, b)], kNone, Min(a, b)) == kNone) return losers.Put(Max(a, b));
    }
  }

  ClassIndex* parents = nullptr;
};

// A batch of frames that run one body of code.
struct Frames {
  KNASTER_HD uint32_t* operator[](uint64_t i) const { return words + i * stride; }
  KNASTER_HD const Instruction* At(uint64_t i) const { return InstructionAt(code, (*this)[i][kAddressWord]); }

  const uint32_t* code = nullptr;
  uint32_t* words = nullptr;
  uint32_t stride = 0;
};

// Where the frames of a launch come from. With neither `owners` nor `waiting`, they are ready in their places.
struct Origin {
  // Frame i takes row `first + i` of those that the parents' scans have together.
  const uint32_t* owners = nullptr;
  Frames parents;
  // Pack(parent, rows), and the sums of the rows before each.
  const uint64_t* yields = nullptr;
  const uint64_t* offsets = nullptr;
  uint64_t first = 0;
  // Or these frames go on, with the rows that they waited for.
  const uint32_t* waiting = nullptr;
  const RowIndex* made_rows = nullptr;
};

}  // namespace knaster::rules
