#include "kernels/rules/run/merges.h"

#include "kernels/device/in_order.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/rules/run/alterations.h"

namespace knaster::rules {
namespace {

struct FirstsOfRows {
  KNASTER_HD bool Holds(uint64_t i) const { return i == 0 || High(by_row[i - 1]) != High(by_row[i]); }
  KNASTER_HD void Take(uint64_t i, uint64_t rank) const {
    tasks[rank].row = RowIndex(High(by_row[i]));
    tasks[rank].begin = i;
    if (rank > 0) tasks[rank - 1].end = i;
  }

  const uint64_t* by_row;
  MergeTask* tasks;
};

// Two sorts stand for one by row, order and value.
struct MergePlanning {
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(count, [*this] KNASTER_KERNEL(uint64_t i) { by_order[i] = Pack(sets[i].order, sets[i].value); });
    executor.Sort(by_order, count);
    executor.ForEach(count, [*this] KNASTER_KERNEL(uint64_t i) {
      by_row[i] = Pack(sets[i].row, LowerBound(by_order, count, Pack(sets[i].order, sets[i].value)));
    });
    executor.Sort(by_row, count);
    executor.ForEach(count,
                     [*this] KNASTER_KERNEL(uint64_t i) { values[i] = ClassIndex(Low(by_order[Low(by_row[i])])); });
    SelectInOrder(executor, count, ranks, FirstsOfRows{by_row, tasks});
    executor.Once([*this] KNASTER_KERNEL() {
      changes.counts->tasks = ranks[ChunkWordsFor(count) - 1];
      tasks[changes.counts->tasks - 1].end = count;
    });
    executor.ForEach(
        Count(count, &changes.counts->tasks),
        [*this] KNASTER_KERNEL(uint64_t i, auto& altered, auto& log, auto& changed, auto& open) {
          Begin(tasks[i], altered, log, changed);
          open.Put(tasks[i].begin < tasks[i].end);
        },
        changes.Altered(), changes.journal.sink, Sum{&changes.counts->changed}, Sum{&changes.counts->open_tasks});
  }

  template <typename Altered, typename Log, typename Changed>
  KNASTER_HD void Begin(MergeTask& task, Altered& altered, Log& log, Changed& changed) const {
    const egraph::View& view = changes.hash_cons.view;
    Row& row = view.rows[task.row];
    task.function = Low(codes.functions[LowerBound(codes.functions, codes.count, Pack(row.op, 0))]);
    if (task.row < first_vacant && !(row.shape & Row::kToDelete)) return;
    row.shape &= ~Row::kToDelete;
    changes.journal.SetClass(log, view, task.row, values[task.begin++]);
    if (task.row >= first_vacant) return;
    altered.Put(task.row);
    changed.Put(1);
  }

  Alterations changes;
  MergeCodes codes;
  const Assignment* sets;
  uint64_t count;
  uint64_t first_vacant;
  uint64_t *by_order, *by_row, *ranks;
  ClassIndex* values;
  MergeTask* tasks;
};

}  // namespace

template <typename Device>
bool PlanMerges(Device& device, EGraph& egraph, std::span<const Assignment> sets, uint64_t first_vacant,
                MergeCodes codes, Merges& merges) {
  const uint64_t count = sets.size();
  const uint64_t rows = Min(count, egraph.extent.rows);
  device.Grow(merges.keys, 0, 2 * count + ChunkWordsFor(count));
  device.Grow(merges.values, 0, count);
  device.Grow(merges.tasks, 0, rows);
  const Alterations changes = BeginAlterations(device, egraph, rows, rows);
  merges.open_tasks = 0;
  if (!device.ok()) return false;
  uint64_t* keys = merges.keys.data();
  RunRound(device, count,
           MergePlanning{changes, codes, sets.data(), count, first_vacant, keys, keys + count, keys + 2 * count,
                         merges.values.data(), merges.tasks.data()});
  const AlterationCounts done = EndAlterations(device, egraph, changes);
  merges.task_count = done.tasks;
  merges.open_tasks = done.open_tasks;
  egraph.work.has_assigned |= done.changed > 0;
  return done.changed > 0;
}
KNASTER_INSTANTIATE(PlanMerges);

template <typename Device>
void SeedMerges(Device& device, const EGraph& egraph, MergeCodes codes, uint32_t stratum, Merges& merges) {
  device.Grow(merges.seeds, 0, merges.task_count * kMergeWords);
  device.Grow(merges.merged, 0, merges.task_count);
  const egraph::View view(egraph);
  const MergeTask* tasks = merges.tasks.data();
  uint32_t* seeds = merges.seeds.data();
  ClassIndex* merged = merges.merged.data();
  device.ForEach(merges.task_count, [=] KNASTER_KERNEL(uint64_t i) {
    const MergeTask task = tasks[i];
    const MergeCode code = codes.codes[task.function];
    uint32_t* seed = seeds + i * kMergeWords;
    seed[kAddressWord] = task.begin < task.end && code.stratum == stratum ? code.address : 0;
    seed[kRuleWord] = task.function;
    seed[kMergeTask] = i;
    seed[kMergeAt] = task.begin;
    seed[kMergeEnd] = task.end;
    seed[kMergeValue] = view.Resolve(view.rows[task.row].eclass);
    merged[i] = kNoClass;
  });
}
KNASTER_INSTANTIATE(SeedMerges);

template <typename Device>
bool StoreMerged(Device& device, EGraph& egraph, const Merges& merges) {
  const Alterations changes = BeginAlterations(device, egraph, merges.open_tasks, merges.open_tasks);
  if (!device.ok()) return false;
  const MergeTask* tasks = merges.tasks.data();
  const ClassIndex* merged = merges.merged.data();
  device.ForEach(
      merges.task_count,
      [=] KNASTER_KERNEL(uint64_t i, auto& altered, auto& log, auto& changed) {
        const egraph::View& view = changes.hash_cons.view;
        if (merged[i] == kNoClass || merged[i] == view.Resolve(view.rows[tasks[i].row].eclass)) return;
        changes.journal.SetClass(log, view, tasks[i].row, merged[i]);
        altered.Put(tasks[i].row);
        changed.Put(1);
      },
      changes.Altered(), changes.journal.sink, Sum{&changes.counts->changed});
  const uint64_t changed = EndAlterations(device, egraph, changes).changed;
  egraph.work.has_assigned |= changed > 0;
  return changed > 0;
}
KNASTER_INSTANTIATE(StoreMerged);

}  // namespace knaster::rules
