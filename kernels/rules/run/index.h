// What is known of an e-graph's tables as of the last snapshot, and the tiers of tiers.h over them.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernels/rules/run/snapshot.h"

namespace knaster::rules {

class Index {
 public:
  Index(AnyDevice& device, egraph::EGraph& egraph, Database& database)
      : device_(&device), egraph_(egraph), database_(database) {}

  // Tables and patterns are numbered as they are first named.
  uint32_t TableOf(uint64_t op_and_arity);
  uint32_t PatternOf(const Pattern& pattern);

  // Stamps what has changed, and counts the tables that have been named. Returns its epoch. Unless classes were merged,
  // no row below `first_changed` may have changed since the last one.
  Epoch TakeSnapshot(egraph::RowIndex first_changed);

  // Upper bounds, which are zero only for no rows.
  uint64_t Rows(uint32_t table) const { return tables_[table].rows; }
  uint64_t RowsChanged(uint32_t table, Epoch since) const;

  // About how many rows of a table share a column's class with one of them. Skew raises it, as it does a join's work.
  double FanOut(uint32_t table, uint32_t column);

  Epoch RootStamp(uint32_t root);

  // Makes the patterns ready for scans, unless that takes more than `room` bytes of device memory.
  std::optional<IndexView> Prepare(std::vector<uint32_t> patterns, uint64_t room);

  uint64_t allocated_bytes() const;

  // As in Engine.
  void MoveTo(AnyDevice& device);

 private:
  struct Table {
    uint64_t key = 0;
    bool counted = false;
    uint64_t rows = 0;
    // After each census that found changes: its latest stamp, and the changes so far.
    std::vector<std::pair<Epoch, uint64_t>> changes;
    // The latest stamp and the first row of those censuses whose row no later one undercuts.
    std::vector<std::pair<Epoch, egraph::RowIndex>> first_rows;
    // By column, as of when it had `sampled_rows`.
    absl::flat_hash_map<uint32_t, double> fan_outs;
    uint64_t sampled_rows = 0;
  };

  struct PatternState {
    Pattern pattern;
    uint32_t table = 0;
    Epoch recent_until = 0;
    // In builds of the settled tier.
    uint64_t last_use = 0;
  };

  egraph::RowIndex FirstRowChanged(uint32_t table, Epoch since) const;
  void CountTables(bool counted, egraph::RowIndex first);
  uint64_t RowsToList(std::span<const uint32_t> patterns, bool settling) const;
  Tier List(std::span<const uint32_t> patterns, uint64_t rows);
  void Unsettle();

  AnyDevice* device_;
  egraph::EGraph& egraph_;
  Database& database_;
  Epoch epoch_ = 0;
  uint64_t counted_rows_ = 0;
  // The dead rows that the last compaction had to keep.
  uint64_t pinned_dead_rows_ = 0;
  std::vector<Epoch> root_stamps_;

  absl::flat_hash_map<uint64_t, uint32_t> table_numbers_;
  std::vector<Table> tables_;
  absl::flat_hash_map<std::tuple<uint64_t, uint32_t, std::array<uint32_t, Pattern::kMostColumns>>, uint32_t>
      pattern_numbers_;
  std::vector<PatternState> patterns_;

  Tier settled_;
  Tier recent_;
  std::vector<Epoch> settled_until_;
  Buffer<Epoch> settled_until_on_device_;
  uint64_t settlements_ = 1;
  // The entries of all recent tiers since the settled one was built.
  uint64_t recent_work_ = 0;
};

}  // namespace knaster::rules
