#include "kernels/egraph/index/patterns.h"

#include "absl/container/inlined_vector.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/egraph/facts/runs.h"
#include "kernels/egraph/index/table_logs.h"

namespace knaster::egraph {
namespace {

// A run is merged into the next unless it is this many times as long.
constexpr uint64_t kRunRatio = 8;
constexpr uint64_t kLeastRun = 64;
// Shorter listings share a run, and so its launches.
constexpr uint64_t kLeastOwnRun = 2048;

uint64_t SaltOf(const Scan& scan) {
  const Pattern& pattern = scan.pattern;
  uint64_t salt = Scramble(Pack(scan.since, pattern.op)) + Pack(pattern.arity, pattern.count);
  for (uint32_t i = 0; i < pattern.count; ++i) salt = Scramble(salt) + pattern.columns[i];
  return Scramble(salt);
}

// Every entry of the logs gets one in the run, so that nobody waits for their number. Outdated ones have no row.
struct ListRun {
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(run.size, [*this] KNASTER_KERNEL(uint64_t i) { run.entries[i] = EntryAt(i); });
    if (run.size > 1) executor.Sort(run.entries, run.size);
    run.FillDirectory(executor);
  }

  KNASTER_HD uint64_t EntryAt(uint64_t i) const {
    uint32_t first = 0;
    for (uint32_t count = listing_count; count > 1; count -= count / 2) {
      if (listings[first + count / 2 - 1].end <= i) first += count / 2;
    }
    const Listing& listing = listings[first];
    LogView own = log;
    own.entries = listing.entries;
    const RowIndex row = own.RowAt(i - (first == 0 ? 0 : listings[first - 1].end));
    const Pattern& pattern = listing.pattern;
    if (row == kNoRow || (pattern.count > 0 && view.Arity(row) != pattern.arity)) return UINT64_MAX;
    const auto leader_of = [&](uint32_t key) { return view.Resolve(view.Column(row, pattern.columns[key])); };
    return Pack(PatternHash(listing.salt, pattern.count, leader_of), row);
  }

  View view;
  LogView log;
  const Listing* listings;
  uint32_t listing_count;
  RunWriter run;
};

// The part of a log from `begin` on, for a scan.
struct Due {
  uint64_t size() const { return table->size() - begin; }

  const Scan* scan;
  const TableLog* table;
  uint64_t begin;
};

template <typename Device>
void FillRun(Device& device, const EGraph& egraph, std::span<const Due> parts, Sources& sources, Run& run) {
  std::vector<Listing>& listings = sources.listings;
  listings.clear();
  bool has_columns = false;
  run.size = 0;
  for (const Due& due : parts) {
    run.size += due.size();
    has_columns |= due.scan->pattern.count > 0;
    listings.push_back({due.scan->pattern, 0, SaltOf(*due.scan), due.table->entries.data() + due.begin, run.size});
  }
  if (run.size >= kNone) {
    return device.Fail(absl::ResourceExhaustedError("an index of the rules would have more than 4294967294 entries"));
  }
  ShapeRun(device, run, run.size, has_columns);
  device.Grow(sources.listings_on_device, 0, listings.size());
  device.Write(std::span<const Listing>(listings), sources.listings_on_device.data());
  RunRound(device, run.size,
           ListRun{View(egraph), LogView(egraph, *parts[0].table), sources.listings_on_device.data(),
                   static_cast<uint32_t>(listings.size()), RunWriter(run)});
}

// Takes the runs off that the next one is to swallow, and returns where that begins.
uint64_t MakeWayFor(const TableLog& table, std::vector<PatternRuns::Part>& parts) {
  while (!parts.empty()) {
    const uint64_t length = parts.back().end - (parts.size() > 1 ? parts.end()[-2].end : 0);
    if (length >= kLeastRun && length > kRunRatio * (table.size() - parts.back().end)) return parts.back().end;
    parts.pop_back();
  }
  return 0;
}

using DueList = absl::InlinedVector<Due, 8>;

// Brings the runs of the scans of all rows up to date.
template <typename Device>
bool CatchUp(Device& device, const EGraph& egraph, std::span<const Scan> scans, uint64_t& room, Sources& sources) {
  Indexes& indexes = *egraph.indexes;
  DueList few;
  const auto add_part = [&](const Due& due, std::shared_ptr<const Run> run) {
    indexes.patterns[due.scan->pattern].parts.back() = {std::move(run), due.table->size(), ++indexes.clock};
  };
  bool fits = true;
  for (const Scan& scan : scans) {
    if (scan.facts != nullptr || scan.since != kNever) continue;
    const TableLog& table = *FindTable(egraph, scan.pattern.op);
    PatternRuns& runs = indexes.patterns[scan.pattern];
    runs.wanted = false;
    if ((runs.parts.empty() ? 0 : runs.parts.back().end) == table.size()) continue;
    const Due due{&scan, &table, MakeWayFor(table, runs.parts)};
    fits = due.size() <= room / kBytesPerEntry;
    if (!fits) break;
    room -= due.size() * kBytesPerEntry;
    // It holds the place, so that the pattern is listed once.
    runs.parts.push_back({nullptr, table.size(), 0});
    if (due.size() < kLeastOwnRun) {
      few.push_back(due);
      continue;
    }
    const auto run = std::make_shared<Run>();
    FillRun(device, egraph, {&due, 1}, sources, *run);
    device.ok() ? add_part(due, run) : runs.parts.pop_back();
  }
  if (few.empty()) return fits;
  const auto run = std::make_shared<Run>();
  FillRun(device, egraph, few, sources, *run);
  for (const Due& due : few) device.ok() ? add_part(due, run) : indexes.patterns[due.scan->pattern].parts.pop_back();
  return fits;
}

}  // namespace

template <typename Device>
bool FindSources(Device& device, const EGraph& egraph, std::span<const Scan> scans, uint64_t room, Sources& sources) {
  sources.of_scans.clear();
  sources.runs.clear();
  sources.held.clear();
  if (!CatchUp(device, egraph, scans, room, sources)) return false;
  DueList few;
  bool has_facts = false;
  // The first run is that of the few changes.
  sources.runs.emplace_back();
  for (const Scan& scan : scans) {
    if (!device.ok()) return true;
    Source& source = sources.of_scans.emplace_back(SaltOf(scan), sources.runs.size(), 0);
    if (scan.facts != nullptr) {
      const uint64_t bytes = BytesToIndex(scan);
      if (bytes > room) return false;
      room -= bytes;
      egraph.indexes->clock += bytes > 0;
      has_facts = true;
      continue;
    }
    const auto add_run = [&](std::shared_ptr<const Run> run) {
      sources.runs.emplace_back(*sources.held.emplace_back(std::move(run)));
      ++source.runs;
    };
    if (scan.since == kNever) {
      for (const PatternRuns::Part& part : egraph.indexes->patterns[scan.pattern].parts) add_run(part.run);
      continue;
    }
    const TableLog& table = *FindTable(egraph, scan.pattern.op);
    const Due due{&scan, &table, PlaceAfter(table, scan.since)};
    if (due.size() > room / kBytesPerEntry) return false;
    room -= due.size() * kBytesPerEntry;
    if (due.size() >= kLeastOwnRun) {
      const auto run = std::make_shared<Run>();
      FillRun(device, egraph, {&due, 1}, sources, *run);
      add_run(run);
    } else if (due.size() > 0) {
      few.push_back(due);
      source.first_run = 0;
      source.runs = 1;
    }
  }
  if (has_facts) FindFactSources(device, scans, sources);
  if (few.empty()) return true;
  FillRun(device, egraph, few, sources, sources.few_changes);
  sources.runs[0] = RunView(sources.few_changes);
  return true;
}
KNASTER_INSTANTIATE(FindSources);

}  // namespace knaster::egraph
