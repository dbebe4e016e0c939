#include "kernels/rules/run/commit.h"

#include "kernels/device/primitives.h"

namespace knaster::rules {

template <typename Device>
void PlaceRows(Device& device, const Store& store, Buffer<Assignment>& sets, PendingUnions unions, ClassIndex* losers,
               Counters* counters) {
  if (!device.ok()) return;
  const Assignment* given = sets.data();
  const auto moves = [=] KNASTER_KERNEL(uint64_t i) {
    return given[i].order == Assignment::kPlacement && (atomic::Load(store[given[i].row].shape) & kToDelete);
  };
  device.ForEach(sets.size(), [=] KNASTER_KERNEL(uint64_t i) {
    if (moves(i)) atomic::Store(store[given[i].row].eclass, kNone);
  });
  device.ForEach(sets.size(), [=] KNASTER_KERNEL(uint64_t i) {
    if (moves(i)) atomic::Min(store[given[i].row].eclass, given[i].value);
  });
  device.ForEach(
      sets.size(),
      [=] KNASTER_KERNEL(uint64_t i, auto& lost) {
        if (given[i].order != Assignment::kPlacement) return;
        Row& row = store[given[i].row];
        unions.Unite(store.Root(row.eclass), given[i].value, lost);
        if (!moves(i)) return;
        atomic::And(row.shape, ~(kToDelete | Row::kSubsumed));
        if (given[i].row < store.stamped_rows) atomic::Store(store.stamps[given[i].row], store.epoch);
        atomic::Min(counters->first_changed, given[i].row);
      },
      Queue<ClassIndex>{losers, &counters->losers});
  sets = Select<Assignment>(
      device, sets.size(), [=] KNASTER_KERNEL(uint64_t i) { return given[i].order != Assignment::kPlacement; },
      [=] KNASTER_KERNEL(uint64_t i) { return given[i]; });
}
KNASTER_INSTANTIATE(PlaceRows);

template <typename Device>
Merges PlanMerges(Device& device, const Store& store, const Buffer<Assignment>& sets, RowIndex first_vacant,
                  const Buffer<uint64_t>& functions, Counters* counters) {
  const uint64_t count = sets.size();
  const Assignment* given = sets.data();
  // Two sorts stand for one by row, order and value.
  Buffer<uint64_t> by_order = Tabulate<uint64_t>(
      device, count, [=] KNASTER_KERNEL(uint64_t i) { return Pack(given[i].order, given[i].value); });
  SortUnique(device, by_order);
  const uint64_t* ordered = by_order.data();
  const uint64_t distinct = by_order.size();
  Buffer<uint64_t> by_row = Tabulate<uint64_t>(device, count, [=] KNASTER_KERNEL(uint64_t i) {
    return Pack(given[i].row, LowerBound(ordered, distinct, Pack(given[i].order, given[i].value)));
  });
  device.Sort(by_row);
  const uint64_t* keys = by_row.data();

  Merges merges;
  merges.values =
      Tabulate<ClassIndex>(device, count, [=] KNASTER_KERNEL(uint64_t i) { return Low(ordered[Low(keys[i])]); });
  const ClassIndex* values = merges.values.data();
  const Buffer<uint32_t> firsts = Select<uint32_t>(
      device, count, [=] KNASTER_KERNEL(uint64_t i) { return i == 0 || High(keys[i - 1]) != High(keys[i]); },
      [=] KNASTER_KERNEL(uint64_t i) { return static_cast<uint32_t>(i); });
  const uint32_t* begins = firsts.data();
  const uint64_t tasks = firsts.size();
  const uint64_t* numbers = functions.data();
  const uint64_t function_count = functions.size();
  merges.tasks = Tabulate<MergeTask>(device, tasks, [=] KNASTER_KERNEL(uint64_t i) {
    const RowIndex row = High(keys[begins[i]]);
    MergeTask task{row, begins[i], static_cast<uint32_t>(i + 1 < tasks ? begins[i + 1] : count),
                   Low(numbers[LowerBound(numbers, function_count, Pack(store[row].op, 0))])};
    if (row >= first_vacant || (store[row].shape & kToDelete)) {
      store[row].shape &= ~kToDelete;
      store.Assign(row, values[task.begin++]);
      atomic::Min(counters->first_changed, row);
    }
    return task;
  });
  return merges;
}
KNASTER_INSTANTIATE(PlanMerges);

template <typename Device>
Buffer<MergeTask> TasksOfStratum(Device& device, const Merges& merges, const MergeCode* codes, uint32_t stratum) {
  const MergeTask* tasks = merges.tasks.data();
  return Select<MergeTask>(
      device, merges.tasks.size(),
      [=] KNASTER_KERNEL(uint64_t i) {
        return tasks[i].begin < tasks[i].end && codes[tasks[i].function].stratum == stratum;
      },
      [=] KNASTER_KERNEL(uint64_t i) { return tasks[i]; });
}
KNASTER_INSTANTIATE(TasksOfStratum);

template <typename Device>
void SeedMerges(Device& device, const Store& store, Frames frames, const MergeTask* tasks, uint64_t count,
                const MergeCode* codes) {
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    const MergeTask task = tasks[i];
    uint32_t* frame = frames[i];
    frame[kAddressWord] = codes[task.function].address;
    frame[kRuleWord] = task.function;
    frame[kMergeRow] = task.row;
    frame[kMergeAt] = task.begin;
    frame[kMergeEnd] = task.end;
    frame[kMergeValue] = store.Root(store[task.row].eclass);
  });
}
KNASTER_INSTANTIATE(SeedMerges);

template <typename Device>
void ApplyMarks(Device& device, EGraph& egraph, Database& database, const RowIndex* marks, uint64_t count,
                Counters* counters) {
  const Store store(egraph, database);
  Buffer<uint64_t> sums = device.template Zeros<uint64_t>(2);
  if (!device.ok()) return;
  device.ForEach(
      count,
      [=] KNASTER_KERNEL(uint64_t i, auto& deleted, auto& subsumed) {
        uint32_t& shape = store[marks[i]].shape;
        if (shape & kToSubsume) {
          subsumed.Put(1);
          if (!(shape & Row::kSubsumed)) atomic::Min(counters->first_changed, marks[i]);
          shape |= Row::kSubsumed;
        } else if (shape & kToDelete) {
          deleted.Put(1);
          store.Remove(marks[i]);
        }
        shape &= ~(kToSubsume | kToDelete);
      },
      Sum{sums.data()}, Sum{sums.data() + 1});
  const std::vector<uint64_t> counted = device.Download(sums);
  egraph.extent.live_rows -= counted[0];
  egraph.extent.has_subsumed |= counted[1] > 0;
}
KNASTER_INSTANTIATE(ApplyMarks);

template <typename Device>
void Abandon(Device& device, EGraph& egraph, Database& database, const RowIndex* marks, uint64_t count,
             RowIndex first_vacant) {
  const Store store(egraph, database);
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) { store[marks[i]].shape &= ~(kToSubsume | kToDelete); });
  egraph.extent.live_rows -=
      Reduce<Sum>(device, egraph.extent.rows - first_vacant, [=] KNASTER_KERNEL(uint64_t i, auto& removed) {
        if (!(store[first_vacant + i].shape & Row::kFunction)) return;
        store.Remove(first_vacant + i);
        removed.Put(1);
      });
}
KNASTER_INSTANTIATE(Abandon);

}  // namespace knaster::rules
