// The launches that find what is to be pending for fact tables, other than a join's.
#pragma once

#include <span>
#include <vector>

#include "kernels/rules/facts/pending.h"

namespace knaster::rules {

// What frames record for fact tables. An entry is Pack(table, order) and then a value for each of the table's columns.
// With kDoomed on the table, the order is the number of a fact that is to be killed.
struct FactEffects {
  static constexpr uint32_t kDoomed = 1U << 31;

  KNASTER_HD uint64_t* operator[](uint64_t i) const { return words + i * stride; }

  uint64_t* words = nullptr;
  uint32_t stride = 0;
};

// Hands the entries to their tables, which are places in `targets`. Waits for the device.
template <typename Device>
void Distribute(Device& device, FactEffects effects, uint64_t count, std::span<Pending* const> targets);

// Dooms the facts that mention a class which has been merged since the last refresh. Waits for the device.
template <typename Device>
void FindStaleFacts(Device& device, const egraph::EGraph& egraph, std::span<Pending* const> targets);

// Takes out the rows that an edit has added for these tables, which are in order of their ops, and makes them pending.
// Returns the ops of those that are subsumed, and so stay. Waits for the device.
template <typename Device>
std::vector<uint32_t> AbsorbRows(Device& device, egraph::EGraph& egraph, std::span<Pending* const> targets);

// Gives the rows that a table's live facts have become the stamps of those facts.
template <typename Device>
void StampRowsAsFacts(Device& device, egraph::EGraph& egraph, const FactTable& table);

}  // namespace knaster::rules
