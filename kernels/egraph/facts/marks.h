// The fact tables' part of store/marks.h.
#pragma once

#include <vector>

#include "kernels/egraph/facts/table.h"

namespace knaster::egraph {

// How long a table's lists were.
struct FactMark {
  bool operator==(const FactMark&) const = default;

  // In FactStore::tables.
  uint64_t number = 0;
  FactTable::State state = FactTable::State::kUndeclared;
  uint64_t facts = 0;
  uint64_t kills = 0;
  uint64_t steps = 0;
};

// Of the tables that are declared, in order.
using FactMarks = std::vector<FactMark>;

inline FactMark MarkOf(uint64_t number, const FactTable& table) {
  return {number, table.state, table.size(), table.kills.size, table.steps.size()};
}

inline FactMarks MarksOf(const FactStore& store) {
  FactMarks marks;
  marks.reserve(store.tables.size());
  for (const auto& [number, table] : store.tables) {
    if (table.state != FactTable::State::kUndeclared) marks.push_back(MarkOf(number, table));
  }
  return marks;
}

// That of an undeclared table, if they have none.
inline FactMark MarkIn(const FactMarks& marks, uint64_t number) {
  const auto found = std::ranges::lower_bound(marks, number, {}, &FactMark::number);
  return found != marks.end() && found->number == number ? *found : FactMark{number};
}

// What a table has beyond a mark.
struct FactEnds {
  uint64_t number;
  FactTable::State state;
  TupleList facts;
  TupleList kills;
  std::vector<FactTable::Step> steps;
};

// Holds the tables, so that RestoreEnds finds their room.
template <typename Device>
std::vector<FactEnds> SaveEnds(Device& device, FactStore& store, const FactMarks& marks);

// These two allocate nothing on the device. The first returns whether it has dropped runs, which are then wanted.
template <typename Device>
bool RewindFacts(Device& device, FactStore& store, const FactMarks& marks);
// It leaves the indexes wrong, to be dropped.
template <typename Device>
void RestoreEnds(Device& device, FactStore& store, const std::vector<FactEnds>& all_ends);

}  // namespace knaster::egraph
