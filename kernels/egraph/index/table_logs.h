// A table is the rows of one op. Its log lists them by stamp, so the rows that have changed since some time are its
// end, which is the delta of semi-naive evaluation. A row that changes is listed again.
#pragma once

#include <span>
#include <vector>

#include "kernels/egraph/index/indexes.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

struct LogView {
  LogView() = default;
  LogView(const EGraph& egraph, const TableLog& table)
      : entries(table.entries.data()), stamps(egraph.extent.keeps_time() ? egraph.stamps.data() : nullptr) {}

  // kNoRow for an entry that no longer counts.
  KNASTER_HD RowIndex RowAt(uint64_t place) const {
    const uint64_t entry = entries[place];
    return stamps == nullptr || stamps[Low(entry)] == High(entry) ? RowIndex(Low(entry)) : kNoRow;
  }

  const uint64_t* entries = nullptr;
  const Epoch* stamps = nullptr;
};

// Null unless its log is built. Valid until the next is.
inline TableLog* FindTable(const EGraph& egraph, uint32_t op) {
  Indexes& indexes = *egraph.indexes;
  const auto found = indexes.table_of_op.find(op);
  return found != indexes.table_of_op.end() && indexes.tables[found->second].built() ? &indexes.tables[found->second]
                                                                                     : nullptr;
}

// Where the entries with stamps after `since` begin.
inline uint64_t PlaceAfter(const TableLog& table, Epoch since) {
  if (table.steps.back().stamp <= since) return table.size();
  return std::prev(std::ranges::upper_bound(table.steps, since, {}, &TableLog::Step::stamp))->size;
}

// Builds the logs that are missing, in one pass over the rows. The e-graph must be refreshed.
template <typename Device>
void BuildTables(Device& device, const EGraph& egraph, std::span<const uint32_t> ops);

// The live rows with stamps after `since`. It may wait for the device.
template <typename Device>
uint64_t CountChangedRows(Device& device, const EGraph& egraph, const TableLog& table, Epoch since);

// Rows that a refresh has stamped: those that are listed, and the new ones.
struct StampedRows {
  KNASTER_HD uint64_t size() const { return listed + end - first_new; }
  KNASTER_HD RowIndex operator[](uint64_t i) const { return i < listed ? list[i] : RowIndex(first_new + i - listed); }

  const RowIndex* list;
  uint64_t listed;
  uint64_t first_new;
  uint64_t end;
};

// Adds them to the logs that are built. Waits for the device.
template <typename Device>
void ExtendTables(Device& device, EGraph& egraph, StampedRows rows, Epoch stamp);

// The leaders in a column of about one in `stride` of a table's rows, in no order. Which rows those are depends on
// nothing but their indexes. Waits for the device.
template <typename Device>
std::vector<ClassIndex> SampleColumn(Device& device, const EGraph& egraph, const TableLog& table, uint32_t column,
                                     uint32_t stride);

}  // namespace knaster::egraph
