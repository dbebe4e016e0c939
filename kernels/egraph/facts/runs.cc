#include "kernels/egraph/facts/runs.h"

#include "absl/container/inlined_vector.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/egraph/facts/lookup.h"

namespace knaster::egraph {
namespace {

// A run is merged into the next unless it is this many times as long.
constexpr uint64_t kFactRunRatio = 4;
// Shorter runs are sorted anew, in one step.
constexpr uint64_t kLeastMergedRun = 4096;

// A dead fact gets an entry that leads nowhere, so that nobody waits for their number.
struct ListFacts {
  KNASTER_HD uint64_t width() const { return run.size; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(run.size, [*this] KNASTER_KERNEL(uint64_t i) { run.entries[i] = EntryOf(first + i); });
    if (run.size > 1) executor.Sort(run.entries, run.size);
    run.FillDirectory(executor);
  }

  KNASTER_HD uint64_t EntryOf(uint32_t fact) const {
    if (view.IsDead(fact)) return UINT64_MAX;
    uint64_t hash = kFactSalt;
    for (uint32_t left = columns; left != 0; left &= left - 1) {
      hash = MixKey(hash, view.tuples.Get(fact, LowestBit(left)));
    }
    return Pack(High(hash), fact);
  }

  FactView view;
  uint32_t columns;
  uint64_t first;
  RunWriter run;
};

// Each item finds where its part of the result begins in both runs (a merge path), and merges that.
struct MergeTwo {
  static constexpr uint32_t kEntries = kForGpu ? 8 : 1024;

  KNASTER_HD void operator()(uint64_t item) const {
    const uint64_t begin = item * kEntries;
    uint64_t in_a = begin - Min<uint64_t>(begin, b.size);
    for (uint64_t most = Min<uint64_t>(begin, a.size); in_a < most;) {
      const uint64_t middle = (in_a + most) / 2;
      a.entries[middle] <= b.entries[begin - middle - 1] ? in_a = middle + 1 : most = middle;
    }
    uint64_t in_b = begin - in_a;
    for (uint64_t i = begin, end = Min(begin + kEntries, uint64_t{a.size} + b.size); i < end; ++i) {
      const uint64_t next_a = in_a < a.size ? a.entries[in_a] : UINT64_MAX;
      const uint64_t next_b = in_b < b.size ? b.entries[in_b] : UINT64_MAX;
      merged[i] = Min(next_a, next_b);
      in_a += next_a <= next_b;
      in_b += next_a > next_b;
    }
  }

  RunView a, b;
  uint64_t* merged;
};

template <typename Device>
class FactIndexer {
 public:
  explicit FactIndexer(Device& device) : device_(device) {}

  // It is filled by Finish.
  std::shared_ptr<Run> List(const Scan& scan, uint64_t first) {
    const auto run = std::make_shared<Run>();
    ShapeRun(device_, *run, scan.facts->size() - first, scan.columns != 0);
    listings_.push_back({FactView(*scan.facts), scan.columns, first, RunWriter(*run)});
    return run;
  }

  void CatchUp(const Scan& scan) {
    const FactTable& table = *scan.facts;
    FactIndexes::Runs& runs = table.indexes.runs[scan.columns];
    std::vector<FactIndexes::Part>& parts = runs.parts;
    runs.wanted = false;
    const auto begin_of = [&](size_t part) { return part == 0 ? 0 : parts[part - 1].end; };
    if (begin_of(parts.size()) == table.size()) return;
    changed_.push_back(&parts);
    size_t kept = parts.size();
    for (; kept > 0; --kept) {
      const uint64_t length = begin_of(kept) - begin_of(kept - 1);
      if (length >= kLeastFactRun && length > kFactRunRatio * (table.size() - begin_of(kept))) break;
    }
    const uint64_t kills = table.kills.size;
    const uint64_t length = table.size() - begin_of(kept);
    // Only to list them again drops the dead.
    if (kept < parts.size() && (length < kLeastMergedRun || (kills - parts[kept].least_kills) * 4 > length)) {
      parts.resize(kept);
    }
    parts.push_back({List(scan, begin_of(parts.size())), table.size(), kills, kills});
    if (parts.size() > kept + 1) merges_.emplace_back(&parts, kept + 1);
  }

  void Finish() {
    RunEach(device_, std::span<const ListFacts>(listings_));
    for (const auto& [parts, count] : merges_) {
      while (parts->size() > count && device_.ok()) MergeLast(*parts, parts->size() == count + 1);
    }
    if (device_.ok()) return;
    for (std::vector<FactIndexes::Part>* parts : changed_) parts->clear();
  }

 private:
  void MergeLast(std::vector<FactIndexes::Part>& parts, bool with_directory) {
    const FactIndexes::Part later = std::move(parts.back());
    parts.pop_back();
    const auto run = std::make_shared<Run>();
    ShapeRun(device_, *run, parts.back().run->size + later.run->size, with_directory);
    if (!device_.ok()) return;
    device_.ForEach(Count::Heavy(DivideUp(run->size, MergeTwo::kEntries), MergeTwo::kEntries / 2),
                    MergeTwo{RunView(*parts.back().run), RunView(*later.run), run->entries.data()});
    RunWriter(*run).FillDirectory(device_);
    parts.back() = {run, later.end, parts.back().least_kills, later.most_kills};
  }

  Device& device_;
  absl::InlinedVector<ListFacts, 4> listings_;
  absl::InlinedVector<std::vector<FactIndexes::Part>*, 4> changed_;
  // With the parts that are to be left.
  std::vector<std::pair<std::vector<FactIndexes::Part>*, size_t>> merges_;
};

}  // namespace

template <typename Device>
void FindFactSources(Device& device, std::span<const Scan> scans, Sources& sources) {
  FactIndexer<Device> indexer(device);
  for (size_t i = 0; i < scans.size(); ++i) {
    const Scan& scan = scans[i];
    if (scan.facts == nullptr) continue;
    if (IsRange(scan)) {
      sources.of_scans[i] = {.first = Low(scan.first), .count = Low(scan.facts->size() - scan.first)};
    } else if (scan.first == 0) {
      indexer.CatchUp(scan);
    } else {
      sources.of_scans[i] = {kFactSalt, Low(sources.runs.size()), 1};
      sources.runs.emplace_back(*sources.held.emplace_back(indexer.List(scan, scan.first)));
    }
  }
  indexer.Finish();
  for (size_t i = 0; i < scans.size() && device.ok(); ++i) {
    if (scans[i].facts == nullptr || IsRange(scans[i]) || scans[i].first > 0) continue;
    const std::vector<FactIndexes::Part>& parts = scans[i].facts->indexes.runs[scans[i].columns].parts;
    sources.of_scans[i] = {kFactSalt, Low(sources.runs.size()), Low(parts.size())};
    for (const FactIndexes::Part& part : parts) sources.runs.emplace_back(*sources.held.emplace_back(part.run));
  }
}
KNASTER_INSTANTIATE(FindFactSources);

}  // namespace knaster::egraph
