// What a launch needs in order to give rows other values or flags: the journal, and the list of altered rows.
#pragma once

#include "kernels/egraph/store/journal.h"
#include "kernels/rules/run/frames.h"

namespace knaster::rules {

struct AlterationCounts {
  // The length of the list.
  uint64_t altered = 0;
  // What these count is up to the launch.
  uint64_t changed = 0;
  uint64_t deleted = 0;
  uint64_t tasks = 0;
  uint64_t open_tasks = 0;
};

struct Alterations {
  KNASTER_HD Queue<RowIndex> Altered() const { return {altered, &counts->altered}; }

  HashCons hash_cons;
  egraph::Journal journal;
  RowIndex* altered;
  AlterationCounts* counts;
};

// Makes room for so many more rows and journal entries.
inline Alterations BeginAlterations(AnyDevice& device, EGraph& egraph, uint64_t rows, uint64_t entries) {
  egraph::Workspace& work = egraph.work;
  device.Grow(work.altered, work.altered_count, work.altered_count + rows);
  ReserveJournal(device, egraph, entries);
  return {HashCons(egraph), egraph::Journal(egraph), work.altered.data(),
          StageCounts(device, egraph, AlterationCounts{work.altered_count})};
}

// Waits for the device.
inline AlterationCounts EndAlterations(AnyDevice& device, EGraph& egraph, const Alterations& alterations) {
  const AlterationCounts done = device.Read(alterations.counts);
  if (device.ok()) egraph.work.altered_count = done.altered;
  return done;
}

}  // namespace knaster::rules
