// The parts of an e-graph's interface that launch nothing.
#include "kernels/egraph/egraph.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/egraph/edit/insert.h"
#include "kernels/egraph/index/indexes.h"
#include "kernels/egraph/store/journal.h"
#include "kernels/egraph/store/marks.h"
#include "kernels/egraph/store/reclaim.h"

namespace knaster::egraph {
namespace {

// Roughly the memory that sweeps can free, in rows.
uint64_t BulkOf(const EGraph& egraph, StringSizes strings) {
  const Extent& extent = egraph.extent;
  return extent.rows + extent.classes + egraph.facts.size + extent.wide_children / 8 + strings.bytes / 32 +
         extent.assignments / 8;
}

uint64_t DeadOf(const EGraph& egraph) {
  return egraph.extent.rows - egraph.extent.live_rows + egraph.facts.size - egraph.facts.live;
}

}  // namespace

EGraph::EGraph() : indexes(std::make_unique<Indexes>()) {}
EGraph::EGraph(EGraph&&) noexcept = default;
EGraph& EGraph::operator=(EGraph&&) noexcept = default;
EGraph::~EGraph() = default;

absl::StatusOr<EGraph> Clone(AnyDevice& device, const EGraph& egraph) {
  EGraph copy;
  copy.extent = egraph.extent;
  copy.status = egraph.status;
  copy.facts = Clone(device, egraph.facts);
  // What the copy builds is then later than all marks.
  copy.indexes->clock = egraph.indexes->clock.load();
  // For an undo.
  StageCounts(device, copy, uint64_t{0});
  EGraph::ForEachBuffer([&](auto& target, const auto& source) { target = device.Clone(source); }, copy, egraph);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return copy;
}

void TakeOver(AnyDevice& device, EGraph& egraph) {
  EGraph::ForEachBuffer([&](auto& buffer) { device.TakeOver(buffer); }, egraph);
  TakeOver(device, egraph.facts);
  DropIndexes(egraph);
  egraph.pending_parents = {};
  egraph.work = {};
  StageCounts(device, egraph, uint64_t{0});
}

void FreeScratch(EGraph& egraph) {
  egraph.work = {.counters = std::move(egraph.work.counters)};
  egraph.facts.Purge(/*even_held=*/true);
  for (auto& [number, table] : egraph.facts.tables) table.is_held = false;
  if (egraph.status.floor.empty()) egraph.journal = {};
  if (egraph.extent.duplicates == 0) egraph.duplicates = {};
}

bool IsOversized(const EGraph& egraph) {
  constexpr uint64_t kFewItems = 128;
  const Extent& extent = egraph.extent;
  uint64_t items = extent.rows + extent.classes + extent.wide_children + egraph.status.journal_bound;
  uint64_t room = egraph.rows.size() + egraph.wide_children.size() + egraph.journal.size();
  for (const auto& [number, table] : egraph.facts.tables) {
    items += table.size() + kFewItems;
    if (table.facts.columns > 0) room += table.facts.capacity();
  }
  return room > 4 * items + kFewItems;
}

uint64_t AllocatedBytes(const EGraph& egraph) { return BytesWithoutIndexes(egraph) + egraph.indexes->bytes; }

uint64_t BytesWithoutIndexes(const EGraph& egraph) {
  uint64_t bytes = egraph.pending_parents.allocated_bytes() + egraph.facts.allocated_bytes();
  EGraph::ForEachBuffer([&](const auto& buffer) { bytes += buffer.allocated_bytes(); }, egraph);
  return bytes;
}

bool HasRoomForCopies(AnyDevice& device, const EGraph& egraph, uint64_t copies) {
  const MemoryBudget& budget = device.backend().budget();
  return copies == 0 || BytesWithoutIndexes(egraph) <= (budget.limit() - Min(budget.used(), budget.limit())) / copies;
}

bool MakeRoomForCopies(AnyDevice& device, const EGraph& egraph, uint64_t copies) {
  MemoryBudget& budget = device.backend().budget();
  const bool may_fit = BytesWithoutIndexes(egraph) <= budget.limit() / (copies + 1);
  while (!HasRoomForCopies(device, egraph, copies)) {
    if (!may_fit || !budget.ReclaimForThisThread()) return false;
  }
  return true;
}

absl::Status CheckPaired(const ClassPairs& pairs) {
  if (pairs.left.ids.size() == pairs.right.ids.size()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(pairs.left.field, " has ", pairs.left.ids.size(), " classes, but ",
                                                 pairs.right.field, " has ", pairs.right.ids.size()));
}

absl::Status CheckArraySizes(const Extent& extent, const Growth& added) {
  if (extent.rows + added.rows > kMostRows ||
      extent.classes + added.classes + extent.children + added.children > kMostClassesAndChildren) {
    return absl::ResourceExhaustedError(absl::StrCat("an e-graph has at most ", kMostRows, " rows, and at most ",
                                                     kMostClassesAndChildren, " classes and children together"));
  }
  if (extent.roots + added.roots > kNone) {
    return absl::ResourceExhaustedError(absl::StrCat("an e-graph has at most ", kNone, " roots"));
  }
  return absl::OkStatus();
}

void ReserveArrays(AnyDevice& device, EGraph& egraph, const Growth& growth) {
  const Extent& extent = egraph.extent;
  device.Fail(CheckArraySizes(extent, growth));
  const uint64_t rows = extent.rows + growth.rows;
  const uint64_t classes = extent.classes + growth.classes;
  Reserve(device, egraph.rows, extent.rows, rows);
  Reserve(device, egraph.classes, extent.classes, classes);
  Reserve(device, egraph.wide_children, extent.wide_children, extent.wide_children + growth.wide_children);
  device.Grow(egraph.roots, extent.roots, extent.roots + growth.roots);
  if (extent.has_costs) Reserve(device, egraph.costs, extent.rows, rows);
  if (growth.literals > 0) Reserve(device, egraph.values, Min<uint64_t>(egraph.values.size(), extent.classes), classes);
}

void KeepJournalFor(AnyDevice& device, EGraph& egraph, const Mark* innermost) {
  if (innermost != nullptr) {
    const Extent& extent = innermost->extent;
    egraph.status.floor = {Low(extent.rows), Low(extent.classes), Low(extent.roots)};
    return;
  }
  egraph.status.floor = {};
  if (std::exchange(egraph.status.journal_bound, 0) == 0) return;
  const AnyDevice::Unstoppable unstoppable(device);
  device.FillBytes(egraph.journal_size.data(), 1, 0);
}

bool ListTouched(AnyDevice& device, std::span<const JournalEntry> on_device, Touched& touched) {
  std::vector<JournalEntry> entries(on_device.size());
  device.Read(on_device.data(), std::span(entries));
  const Extent& before = touched.before;
  for (const auto& [field, index, word] : entries) {
    if (field >= static_cast<uint32_t>(Field::kDyingRows)) return false;
    if (IsOfClass(field)) {
      if (index < before.classes) touched.classes.push_back(index);
      if (static_cast<Field>(field) == Field::kMerge && word < before.classes) touched.classes.push_back(word);
    } else if (!IsOfRow(field)) {
      if (index < before.roots) touched.roots.push_back(index);
    } else if (index < before.rows) {
      touched.rows.push_back(index);
      if (field >= static_cast<uint32_t>(Field::kColumn)) touched.rewritten_rows.push_back(index);
    }
  }
  return true;
}

bool IsSweepDue(const EGraph& egraph, StringSizes strings, bool before_mark) {
  const Extent& extent = egraph.extent;
  // Less than this is not worth the launches.
  constexpr uint64_t kLeastChange = 1024;
  const uint64_t bulk = BulkOf(egraph, strings);
  const uint64_t dead = DeadOf(egraph);
  const uint64_t change = bulk - Min(bulk, extent.bulk_when_swept) + 4 * (dead - Min(dead, extent.dead_when_swept));
  return extent.duplicates == 0 && change * (before_mark ? 2 : 1) > extent.bulk_when_swept + kLeastChange;
}

void NoteSweep(EGraph& egraph, StringSizes strings) {
  egraph.extent.bulk_when_swept = BulkOf(egraph, strings);
  egraph.extent.dead_when_swept = DeadOf(egraph);
}

}  // namespace knaster::egraph
