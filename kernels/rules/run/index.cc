#include "kernels/rules/run/index.h"

#include <algorithm>
#include <cmath>

namespace knaster::rules {
namespace {

// Fewer dead rows than this are not worth a compaction.
constexpr uint64_t kFewDeadRows = 256;
// A pattern leaves the settled tier when so many builds of it have passed without a use.
constexpr uint64_t kIdleSettlements = 4;
// An entry, its copy in a sort, and its share of the directory.
constexpr uint64_t kBytesPerEntry = 18;

uint64_t BytesOf(const Tier& tier) { return tier.entries.allocated_bytes() + tier.directory.allocated_bytes(); }

}  // namespace

uint32_t Index::TableOf(uint64_t op_and_arity) {
  const auto [place, is_new] = table_numbers_.try_emplace(op_and_arity, tables_.size());
  if (is_new) tables_.push_back({.key = op_and_arity});
  return place->second;
}

uint32_t Index::PatternOf(const Pattern& pattern) {
  const auto [place, is_new] =
      pattern_numbers_.try_emplace({pattern.table, pattern.count, std::to_array(pattern.columns)}, patterns_.size());
  if (is_new) {
    patterns_.push_back({.pattern = pattern, .table = TableOf(pattern.table)});
    settled_until_.push_back(0);
  }
  return place->second;
}

Epoch Index::TakeSnapshot(egraph::RowIndex first_changed) {
  first_changed = database_.counts.merged ? 0 : Min<uint64_t>(first_changed, counted_rows_);
  if (database_.counts.epoch == UINT32_MAX) {
    device_->Fail(absl::ResourceExhaustedError("an e-graph takes at most 4294967294 iterations and searches of rules"));
  }
  if (On(*device_, [&](auto& device) { return StampChanges(device, egraph_, database_); })) root_stamps_.clear();
  const egraph::Extent& extent = egraph_.extent;
  if (device_->ok() && extent.rows - extent.live_rows > pinned_dead_rows_ + extent.live_rows / 2 + kFewDeadRows) {
    Unsettle();
    On(*device_, [&](auto& device) { CompactRows(device, egraph_, database_); });
    pinned_dead_rows_ = extent.rows - extent.live_rows;
    for (Table& table : tables_) table = {.key = table.key};
  }
  CountTables(true, first_changed);
  CountTables(false, 0);
  counted_rows_ = extent.rows;
  return epoch_ = database_.counts.epoch++;
}

// Tables that were counted before need only the rows stamped since.
void Index::CountTables(bool counted, egraph::RowIndex first) {
  std::vector<uint64_t> keys;
  for (const Table& table : tables_) {
    if (table.counted == counted) keys.push_back(table.key);
  }
  if (keys.empty()) return;
  std::ranges::sort(keys);
  const Census census = On(*device_, [&](auto& device) {
    return TakeCensus(device, egraph_, database_, keys, counted ? epoch_ : 0, first, counted ? counted_rows_ : 0);
  });
  for (size_t i = 0; i < keys.size() && device_->ok(); ++i) {
    if (counted && census.changed[i] == 0) continue;
    Table& table = tables_[table_numbers_.at(keys[i])];
    table.counted = true;
    table.rows += census.added[i];
    const uint64_t before = table.changes.empty() ? 0 : table.changes.back().second;
    table.changes.emplace_back(census.latest[i], before + census.changed[i]);
    const egraph::RowIndex lowest = ~Low(census.lowest_inverted[i]);
    while (!table.first_rows.empty() && table.first_rows.back().second >= lowest) table.first_rows.pop_back();
    table.first_rows.emplace_back(census.latest[i], lowest);
  }
}

uint64_t Index::RowsChanged(uint32_t table, Epoch since) const {
  const auto& changes = tables_[table].changes;
  const auto later = std::ranges::upper_bound(changes, std::pair(since, UINT64_MAX));
  if (later == changes.end()) return 0;
  return Min(Rows(table), changes.back().second - (later == changes.begin() ? 0 : std::prev(later)->second));
}

egraph::RowIndex Index::FirstRowChanged(uint32_t table, Epoch since) const {
  const auto& first_rows = tables_[table].first_rows;
  const auto later = std::ranges::upper_bound(first_rows, std::pair(since, kNone));
  return later == first_rows.end() ? kNone : later->second;
}

double Index::FanOut(uint32_t number, uint32_t column) {
  Table& table = tables_[number];
  if (table.rows >= 2 * table.sampled_rows) {
    table.fan_outs.clear();
    table.sampled_rows = table.rows;
  }
  const auto [known, is_new] = table.fan_outs.try_emplace(column);
  if (!is_new) return known->second;
  // Such a sample has about 32 equal pairs for each further row that shares a class.
  const auto stride = static_cast<uint32_t>(std::sqrt(table.rows) / 8) + 1;
  absl::flat_hash_map<egraph::ClassIndex, uint32_t> seen;
  uint64_t pairs = 0;
  const std::vector<egraph::ClassIndex> sample =
      On(*device_, [&](auto& device) { return SampleColumn(device, egraph_, table.key, column, stride); });
  for (const egraph::ClassIndex value : sample) pairs += seen[value]++;
  return known->second = 1 + static_cast<double>(2 * pairs * stride) / static_cast<double>(sample.size() + 1);
}

Epoch Index::RootStamp(uint32_t root) {
  if (const size_t known = root_stamps_.size(); root >= known) {
    root_stamps_.resize(Max<size_t>(egraph_.extent.roots, root + 1));
    if (device_->ok()) device_->Read(database_.root_stamps.data() + known, std::span(root_stamps_).subspan(known));
  }
  return root_stamps_[root];
}

void Index::Unsettle() {
  settled_ = {};
  recent_ = {};
  recent_work_ = 0;
  std::ranges::fill(settled_until_, 0);
  settled_until_on_device_ = {};
  for (PatternState& state : patterns_) state.recent_until = 0;
}

uint64_t Index::RowsToList(std::span<const uint32_t> patterns, bool settling) const {
  uint64_t rows = 0;
  for (const uint32_t i : patterns) rows += RowsChanged(patterns_[i].table, settling ? 0 : settled_until_[i]);
  return rows;
}

Tier Index::List(std::span<const uint32_t> patterns, uint64_t rows) {
  if (rows >= kNone) {
    device_->Fail(absl::ResourceExhaustedError("the rules' indexes would have more than 4294967294 entries"));
    return {};
  }
  std::vector<Listing> listings;
  egraph::RowIndex first = egraph_.extent.rows;
  for (const uint32_t i : patterns) {
    if (RowsChanged(patterns_[i].table, settled_until_[i]) == 0) continue;
    listings.push_back({patterns_[i].pattern, i, settled_until_[i]});
    first = Min(first, FirstRowChanged(patterns_[i].table, settled_until_[i]));
  }
  std::ranges::sort(listings, {}, [](const Listing& listing) { return listing.pattern.table; });
  return On(*device_, [&](auto& device) { return BuildTier(device, egraph_, database_, listings, first, rows); });
}

std::optional<IndexView> Index::Prepare(std::vector<uint32_t> patterns, uint64_t room) {
  std::ranges::sort(patterns);
  patterns.erase(std::ranges::unique(patterns).begin(), patterns.end());
  bool is_current = true;
  for (const uint32_t i : patterns) {
    patterns_[i].last_use = settlements_;
    is_current &= RowsChanged(patterns_[i].table, Max(settled_until_[i], patterns_[i].recent_until)) == 0;
  }
  if (!is_current) {
    std::vector<uint32_t> in_use;
    for (uint32_t i = 0; i < patterns_.size(); ++i) {
      patterns_[i].recent_until = 0;
      if (patterns_[i].last_use > 0 && patterns_[i].last_use + kIdleSettlements > settlements_) in_use.push_back(i);
    }
    room += Min(BytesOf(recent_), UINT64_MAX - room);
    recent_ = {};
    const uint64_t recent_rows = RowsToList(patterns, false);
    const uint64_t all_rows = RowsToList(in_use, true);
    recent_work_ += recent_rows;
    // Settling pays once the recent tiers have cost about as much.
    if (recent_work_ * 2 >= all_rows && all_rows <= room / kBytesPerEntry + BytesOf(settled_) / kBytesPerEntry) {
      Unsettle();
      settled_ = List(in_use, all_rows);
      for (const uint32_t i : in_use) settled_until_[i] = epoch_;
      ++settlements_;
    } else if (recent_rows <= room / kBytesPerEntry) {
      recent_ = List(patterns, recent_rows);
      for (const uint32_t i : patterns) patterns_[i].recent_until = epoch_;
    } else {
      return std::nullopt;
    }
  }
  if (settled_until_on_device_.size() != settled_until_.size()) {
    settled_until_on_device_ = device_->Upload<Epoch>(settled_until_);
  }
  return IndexView{TierView(settled_), TierView(recent_), settled_until_on_device_.data()};
}

void Index::MoveTo(AnyDevice& device) {
  device_ = &device;
  device.TakeOver(settled_.entries, settled_.directory, recent_.entries, recent_.directory, settled_until_on_device_);
}

uint64_t Index::allocated_bytes() const { return BytesOf(settled_) + BytesOf(recent_); }

}  // namespace knaster::rules
