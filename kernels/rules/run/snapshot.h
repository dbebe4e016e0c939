// The launches that make an e-graph ready for matching.
#pragma once

#include <vector>

#include "kernels/rules/run/tiers.h"

namespace knaster::rules {

// Rewrites the classes in rows and roots to their roots, and stamps what is new or changed. Returns whether a root was
// stamped.
template <typename Device>
bool StampChanges(Device& device, egraph::EGraph& egraph, Database& database);

// Closes the gaps that dead rows leave above the pinned ones. All rows must be stamped.
template <typename Device>
void CompactRows(Device& device, egraph::EGraph& egraph, Database& database);

// By table: its live rows with stamps after some epoch, those of them from some row on, the latest stamp, and the
// lowest of them, with its 32 bits inverted.
struct Census {
  std::vector<uint64_t> changed;
  std::vector<uint64_t> added;
  std::vector<Epoch> latest;
  std::vector<uint64_t> lowest_inverted;
};

// `tables` are sorted, as Pack(op, arity). No row below `first` has a later stamp than `after`. Waits for the device.
template <typename Device>
Census TakeCensus(Device& device, const egraph::EGraph& egraph, const Database& database,
                  const std::vector<uint64_t>& tables, Epoch after, egraph::RowIndex first,
                  egraph::RowIndex first_added);

// The roots in a column of about one in `stride` of a table's rows, in order. Waits for the device.
template <typename Device>
std::vector<egraph::ClassIndex> SampleColumn(Device& device, const egraph::EGraph& egraph, uint64_t table,
                                             uint32_t column, uint32_t stride);

// A pattern's rows with stamps after an epoch.
struct Listing {
  Pattern pattern;
  uint32_t number;
  Epoch after;
};

// `listings` are sorted by table, and have at most `room` rows together, none of them below `first`.
template <typename Device>
Tier BuildTier(Device& device, const egraph::EGraph& egraph, const Database& database,
               const std::vector<Listing>& listings, egraph::RowIndex first, uint64_t room);

template <typename Device>
std::vector<uint64_t> CountRowsByOp(Device& device, const egraph::EGraph& egraph, uint32_t ops);

template <typename Device>
uint64_t FindOpBound(Device& device, const egraph::EGraph& egraph);

}  // namespace knaster::rules
