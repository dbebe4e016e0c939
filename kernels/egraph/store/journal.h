// How kernels record the words that they overwrite, so that a change can be undone or stored. marks.h uses the record.
//
// Only entries below the floor are recorded, since to undo drops all others. The entries of one launch lie in any
// order, so a word that several threads may change is recorded in a launch before theirs.
#pragma once

#include "kernels/device/launch.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

// A stored push has these numbers, and the words that they name as the arrays have them, so neither may change.
enum class Field : uint32_t {
  // Of a class. The first two are no old words, but steps that commute, so several threads may take them on one leader.
  // The class lost a merge, and gave its weight to the leader that the word names.
  kMerge,
  // A merge lowered the leader's id by the word.
  kLoweredId,
  kId,
  kWeight,
  // Of a root.
  kRoot,
  kRootStamp,
  // Of a row. Column i is kColumn + i.
  kShape,
  kStamp,
  kCostLow,
  kCostHigh,
  kColumn,
  // The word has a bit for each of the 32 rows or classes from the index on: for a row that is about to die, or a class
  // whose merge is about to be absorbed. Such an entry can be undone, but not done again.
  kDyingRows = kColumn + kMostChildren + 1,
  kLosers,
};

KNASTER_HD constexpr Field ColumnField(uint32_t column) {
  return static_cast<Field>(static_cast<uint32_t>(Field::kColumn) + column);
}
KNASTER_HD constexpr bool IsOfClass(uint32_t field) { return field < static_cast<uint32_t>(Field::kRoot); }
KNASTER_HD constexpr bool IsOfRow(uint32_t field) { return field >= static_cast<uint32_t>(Field::kShape); }

// A launch that records takes `sink`, and passes its writer as `log`.
struct Journal {
  explicit Journal(EGraph& egraph)
      : sink{egraph.journal.data(), egraph.journal_size.data()}, floor(egraph.status.floor) {}

  template <typename Log>
  KNASTER_HD void Record(Log& log, ClassIndex index, Field field, uint32_t word) const {
    if (index < floor.classes) log.Put({static_cast<uint32_t>(field), index, word});
  }
  template <typename Log>
  KNASTER_HD void RecordMerge(Log& log, ClassIndex loser, ClassIndex leader) const {
    if (Min(loser, leader) < floor.classes) log.Put({static_cast<uint32_t>(Field::kMerge), loser, leader});
  }
  template <typename Log>
  KNASTER_HD void Record(Log& log, RowIndex row, Field field, uint32_t word) const {
    if (row < floor.rows) log.Put({static_cast<uint32_t>(field), row, word});
  }
  template <typename Log>
  KNASTER_HD void RecordRoot(Log& log, uint32_t root, Field field, uint32_t word) const {
    if (root < floor.roots) log.Put({static_cast<uint32_t>(field), root, word});
  }

  // These three are for a row that no other thread changes.
  template <typename Log>
  KNASTER_HD void SetColumn(Log& log, const View& view, RowIndex row, uint32_t column, ClassIndex value) const {
    Record(log, row, ColumnField(column), atomic::Replace(view.Column(row, column), value));
  }
  template <typename Log>
  KNASTER_HD void SetClass(Log& log, const View& view, RowIndex row, ClassIndex value) const {
    SetColumn(log, view, row, view.Arity(row), value);
  }
  template <typename Log>
  KNASTER_HD void SetShape(Log& log, const View& view, RowIndex row, uint32_t shape) const {
    Record(log, row, Field::kShape, atomic::Replace(view.rows[row].shape, shape) & ~Row::kNotes);
  }

  Queue<JournalEntry> sink;
  Floor floor;
};

// The length of the journal. Waits for the device.
inline uint64_t MeasureJournal(AnyDevice& device, EGraph& egraph) {
  uint64_t& bound = egraph.status.journal_bound;
  if (bound == 0) return 0;
  const uint64_t size = device.Read(egraph.journal_size.data());
  return device.ok() ? bound = size : bound;
}

// Makes room for `most` further entries, or for none while nothing is below the floor.
inline void ReserveJournal(AnyDevice& device, EGraph& egraph, uint64_t most) {
  if (egraph.journal_size.empty()) {
    Buffer<uint64_t> size = device.Zeros<uint64_t>(1);
    if (device.ok()) egraph.journal_size = std::move(size);
  }
  if (egraph.status.floor.empty()) return;
  uint64_t& bound = egraph.status.journal_bound;
  if (bound + most > egraph.journal.size()) {
    const uint64_t size = MeasureJournal(device, egraph);
    device.Grow(egraph.journal, size, size + most);
  }
  if (device.ok()) bound += most;
}

// Comes before a change to the hash-cons or the union-find.
inline void BeginRevision(EGraph& egraph) { ++egraph.status.revision; }

}  // namespace knaster::egraph
