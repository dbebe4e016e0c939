#include "kernels/egraph/index/table_logs.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "kernels/device/primitives.h"
#include "kernels/device/probe.h"
#include "kernels/device/rounds.h"

namespace knaster::egraph {
namespace {

// Finds a row's place among some tables, which are sorted as Pack(op, place).
struct TableFinder {
  KNASTER_HD uint32_t PlaceOf(uint32_t op) const {
    const uint64_t at = LowerBound(ops, count, Pack(op, 0));
    return at < count && High(ops[at]) == op ? Low(ops[at]) : kNone;
  }

  const uint64_t* ops;
  uint64_t count;
};

// What a table gets from a refresh.
enum Tallied : uint8_t { kEntries, kBirths, kDeaths, kTallied };

// Neighbours tend to be of one table, so an item takes several rows, and looks each stretch of one op up once.
struct ByStretch {
  static constexpr uint32_t kRowsPerItem = kForGpu ? 8 : 256;

  KNASTER_HD Count Items() const { return Count::Heavy(DivideUp(rows.size(), kRowsPerItem), kRowsPerItem / 8); }

  // Calls `visit(table, begin, end)`.
  template <typename Visit>
  KNASTER_HD void ForEachStretch(uint64_t item, Visit visit) const {
    const uint64_t end = Min((item + 1) * kRowsPerItem, rows.size());
    for (uint64_t begin = item * kRowsPerItem, next = begin; begin < end; begin = next) {
      const uint32_t op = view.rows[rows[begin]].op;
      while (next < end && view.rows[rows[next]].op == op) ++next;
      if (const uint32_t table = finder.PlaceOf(op); table != kNone) visit(table, begin, next);
    }
  }

  // A literal's op may be one that an upload uses too.
  KNASTER_HD bool IsListed(RowIndex row) const { return !view.Has(row, Row::kDead | Row::kLiteral); }

  View view;
  TableFinder finder;
  StampedRows rows;
  // kTallied words for each table.
  uint64_t* words;
};

struct CountByTable : ByStretch {
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(tables * kTallied, [*this] KNASTER_KERNEL(uint64_t i) { words[i] = 0; });
    executor.ForEach(Items(), [*this] KNASTER_KERNEL(uint64_t item) { Add<Executor::kOneThread>(item); });
  }

  template <bool kAlone>
  KNASTER_HD void Add(uint64_t item) const {
    ForEachStretch(item, [&](uint32_t table, uint64_t begin, uint64_t end) {
      uint64_t counts[kTallied] = {};
      for (uint64_t i = begin; i < end; ++i) {
        const bool is_listed = IsListed(rows[i]);
        counts[kEntries] += is_listed;
        counts[kBirths] += is_listed && i >= rows.listed;
        counts[kDeaths] += !is_listed && i < rows.listed;
      }
      for (int kind = 0; kind < kTallied; ++kind) {
        if (counts[kind] > 0) atomic::Add<kAlone>(words[table * kTallied + kind], counts[kind]);
      }
    });
  }

  uint64_t tables;
};

// Each table's first word is now the address of its next entry.
struct AppendByTable : ByStretch {
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(Items(), [*this] KNASTER_KERNEL(uint64_t item) { Append<Executor::kOneThread>(item); });
  }

  template <bool kAlone>
  KNASTER_HD void Append(uint64_t item) const {
    ForEachStretch(item, [&](uint32_t table, uint64_t begin, uint64_t end) {
      uint64_t count = 0;
      for (uint64_t i = begin; i < end; ++i) count += IsListed(rows[i]);
      const uint64_t address = atomic::Add<kAlone>(words[uint64_t{table} * kTallied], count * sizeof(uint64_t));
      // NOLINTNEXTLINE(performance-no-int-to-ptr): threads share the address through an integer's atomics.
      auto* entry = reinterpret_cast<uint64_t*>(address);
      for (uint64_t i = begin; i < end; ++i) {
        if (IsListed(rows[i])) *entry++ = Pack(stamps != nullptr ? stamps[rows[i]] : stamp, rows[i]);
      }
    });
  }

  const Epoch* stamps;
  Epoch stamp;
};

using Tallies = absl::InlinedVector<uint64_t, size_t{16} * kTallied>;

// Appends the rows to the logs that `finder` has, with `stamps` or else with `stamp`, and returns what each got.
template <typename Device>
Tallies AppendToLogs(Device& device, const EGraph& egraph, TableFinder finder, StampedRows rows, const Epoch* stamps,
                     Epoch stamp, Buffer<uint64_t>& scratch) {
  std::vector<TableLog>& tables = egraph.indexes->tables;
  Tallies tallies(tables.size() * kTallied);
  device.Grow(scratch, 0, tallies.size());
  const ByStretch stretches{View(egraph), finder, rows, scratch.data()};
  RunRound(device, rows.size(), CountByTable{stretches, tables.size()});
  device.Read(scratch.data(), std::span(tallies));
  Tallies addresses(tallies.size());
  bool has_entries = false;
  for (size_t i = 0; i < tables.size() && device.ok(); ++i) {
    if (tallies[i * kTallied + kEntries] == 0) continue;
    has_entries = true;
    Reserve(device, tables[i].entries, tables[i].size(), tables[i].size() + tallies[i * kTallied + kEntries]);
    addresses[i * kTallied] = reinterpret_cast<uint64_t>(tables[i].entries.data() + tables[i].size());
  }
  if (!has_entries) return tallies;
  device.Write(std::span<const uint64_t>(addresses), scratch.data());
  RunRound(device, rows.size(), AppendByTable{stretches, stamps, stamp});
  return tallies;
}

// Sorts the first `size` entries of a new log, and gives its steps.
template <typename Device>
std::vector<TableLog::Step> OrderLog(Device& device, const EGraph& egraph, TableLog& table, uint64_t size) {
  std::vector<TableLog::Step> steps = TableLog().steps;
  if (size == 0) return steps;
  if (egraph.extent.epoch <= kFirstEpoch + 1) {
    steps.push_back({kFirstEpoch, size, size});
    return steps;
  }
  device.Sort(table.entries.data(), size);
  const uint64_t* entries = table.entries.data();
  const Buffer<uint64_t> ends = Select<uint64_t>(
      device, size,
      [=] KNASTER_KERNEL(uint64_t i) { return i + 1 == size || High(entries[i]) != High(entries[i + 1]); },
      [=] KNASTER_KERNEL(uint64_t i) { return Pack(High(entries[i]), i + 1); });
  for (const uint64_t end : device.Download(ends)) steps.push_back({Epoch(High(end)), Low(end), size});
  return steps;
}

}  // namespace

template <typename Device>
void BuildTables(Device& device, const EGraph& egraph, std::span<const uint32_t> ops) {
  Indexes& indexes = *egraph.indexes;
  std::vector<uint64_t> missing;
  for (const uint32_t op : ops) {
    const auto [place, is_new] = indexes.table_of_op.try_emplace(op, indexes.tables.size());
    if (is_new) indexes.tables.push_back({.op = op});
    if (!indexes.tables[place->second].built()) missing.push_back(Pack(op, place->second));
  }
  if (missing.empty()) return;
  std::ranges::sort(missing);
  missing.erase(std::ranges::unique(missing).begin(), missing.end());
  const Extent& extent = egraph.extent;
  Tallies tallies(indexes.tables.size() * kTallied);
  if (High(missing.front()) < extent.op_bound) {
    const Buffer<uint64_t> uploaded = device.template Upload<uint64_t>(missing);
    Buffer<uint64_t> scratch;
    tallies = AppendToLogs(device, egraph, {uploaded.data(), uploaded.size()}, {nullptr, 0, 0, extent.rows},
                           extent.keeps_time() ? egraph.stamps.data() : nullptr, kFirstEpoch, scratch);
  }
  for (const uint64_t key : missing) {
    TableLog& table = indexes.tables[Low(key)];
    std::vector<TableLog::Step> steps = OrderLog(device, egraph, table, tallies[Low(key) * kTallied + kEntries]);
    if (!device.ok()) return;
    table.steps = std::move(steps);
    table.built_at = ++indexes.clock;
    table.wanted = false;
    indexes.logged_ops = {};
  }
}
KNASTER_INSTANTIATE(BuildTables);

template <typename Device>
uint64_t CountChangedRows(Device& device, const EGraph& egraph, const TableLog& table, Epoch since) {
  const uint64_t first = PlaceAfter(table, since);
  // No entry of the last step has been outdated.
  if (first == table.size() || first == table.steps.end()[-2].size) return table.size() - first;
  const LogView log(egraph, table);
  return Reduce<Sum>(device, table.size() - first,
                     [=] KNASTER_KERNEL(uint64_t i, auto& sum) { sum.Put(log.RowAt(first + i) != kNoRow); });
}
KNASTER_INSTANTIATE(CountChangedRows);

template <typename Device>
void ExtendTables(Device& device, EGraph& egraph, StampedRows rows, Epoch stamp) {
  Indexes& indexes = *egraph.indexes;
  if (indexes.logged_ops.empty()) {
    std::vector<uint64_t> ops;
    for (uint32_t i = 0; i < indexes.tables.size(); ++i) {
      if (indexes.tables[i].built()) ops.push_back(Pack(indexes.tables[i].op, i));
    }
    std::ranges::sort(ops);
    indexes.logged_ops = device.template Upload<uint64_t>(ops);
  }
  if (indexes.logged_ops.empty() || rows.size() == 0) return;
  const Tallies tallies = AppendToLogs(device, egraph, {indexes.logged_ops.data(), indexes.logged_ops.size()}, rows,
                                       nullptr, stamp, egraph.work.by_table);
  for (size_t i = 0; i < indexes.tables.size() && device.ok(); ++i) {
    const uint64_t* got = &tallies[i * kTallied];
    if (got[kEntries] + got[kDeaths] == 0) continue;
    TableLog& table = indexes.tables[i];
    table.fan_outs.clear();
    table.steps.push_back({stamp, table.size() + got[kEntries], table.live_rows() + got[kBirths] - got[kDeaths]});
    // Once it is mostly outdated, the changes have paid for the pass that builds it anew.
    constexpr uint64_t kFewEntries = 256;
    if (Max(table.size(), table.steps.size()) > 2 * table.live_rows() + egraph.extent.rows / 4 + kFewEntries) {
      Drop(indexes, table, false);
    }
  }
}
KNASTER_INSTANTIATE(ExtendTables);

// Each window of `stride` rows has one that is sampled. They are found through the log if that is the shorter way.
template <typename Device>
std::vector<ClassIndex> SampleColumn(Device& device, const EGraph& egraph, const TableLog& table, uint32_t column,
                                     uint32_t stride) {
  const View view(egraph);
  const LogView log(egraph, table);
  const uint32_t op = table.op;
  const uint64_t rows = egraph.extent.rows;
  const bool by_log = table.size() < DivideUp(rows, stride);
  const uint64_t count = by_log ? table.size() : DivideUp(rows, stride);
  return device.Download(Collect<ClassIndex>(device, count, count, [=] KNASTER_KERNEL(uint64_t i, auto& sample) {
    const auto row = by_log ? log.RowAt(i) : RowIndex(SampleOfWindow(i, stride));
    if (row >= rows || row != SampleOfWindow(row / stride, stride) || view.rows[row].op != op) return;
    if (view.Has(row, Row::kDead | Row::kLiteral)) return;
    sample.Put(view.Resolve(view.Column(row, Min(column, view.Arity(row)))));
  }));
}
KNASTER_INSTANTIATE(SampleColumn);

}  // namespace knaster::egraph
