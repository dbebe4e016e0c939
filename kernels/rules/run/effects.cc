#include "kernels/rules/run/effects.h"

#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/rules/run/alterations.h"

namespace knaster::rules {
namespace {

struct Removing {
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(
        count,
        [*this] KNASTER_KERNEL(uint64_t i, auto& altered, auto& log, auto& deleted, auto& subsumed) {
          Apply<Executor::kOneThread>(removals[i], altered, log, deleted, subsumed);
        },
        changes.Altered(), changes.journal.sink, Sum{&changes.counts->deleted}, Sum{&changes.counts->changed});
  }

  template <bool kAlone, typename Altered, typename Log, typename Sums>
  KNASTER_HD void Apply(RowIndex row, Altered& altered, Log& log, Sums& deleted, Sums& subsumed) const {
    uint32_t& shape = changes.hash_cons.view.rows[row].shape;
    const uint32_t flag = shape & Row::kToSubsume ? Row::kSubsumed : shape & Row::kToDelete ? Row::kDead : 0;
    shape &= ~Row::kNotes;
    if (flag == 0 || (shape & flag)) return;
    changes.journal.SetShape(log, changes.hash_cons.view, row, shape | flag);
    altered.Put(row);
    (flag == Row::kDead ? deleted : subsumed).Put(1);
    if (flag == Row::kDead) changes.hash_cons.Detach<kAlone>(row);
  }

  Alterations changes;
  const RowIndex* removals;
  uint64_t count;
};

struct TakePending {
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(count, [*this] KNASTER_KERNEL(uint64_t i) {
      pairs[i] = Pack(losers[i], FindAndShorten<Executor::kOneThread>(pending, losers[i]));
    });
    executor.ForEach(count, [*this] KNASTER_KERNEL(uint64_t i) { pending.Parent(losers[i]) = losers[i]; });
  }

  LowestWins<ClassIndex> pending;
  const ClassIndex* losers;
  uint64_t count;
  uint64_t* pairs;
};

}  // namespace

template <typename Device>
uint64_t Abandon(Device& device, EGraph& egraph, const RowIndex* removals, uint64_t count, uint64_t first_vacant) {
  const HashCons hash_cons(egraph);
  Row* rows = hash_cons.view.rows;
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) { rows[removals[i]].shape &= ~Row::kNotes; });
  const uint64_t removed =
      Reduce<Sum>(device, egraph.extent.rows - first_vacant, [=] KNASTER_KERNEL(uint64_t i, auto& sum) {
        const auto row = RowIndex(first_vacant + i);
        if (!(rows[row].shape & Row::kFunction)) return;
        rows[row].shape |= Row::kDead;
        sum.Put(hash_cons.Detach<false>(row));
      });
  egraph.extent.live_rows -= removed;
  return removed;
}
KNASTER_INSTANTIATE(Abandon);

// A row that is placed in several classes moves to the lowest, and they are all united.
template <typename Device>
bool PlaceRows(Device& device, EGraph& egraph, Scratch& scratch, FrameCounts& counts) {
  const uint64_t count = counts.placements;
  device.Grow(scratch.losers, counts.losers, counts.losers + count);
  Buffer<uint64_t> loser_count = device.UploadOne(counts.losers);
  Buffer<uint8_t> moving = device.template Allocate<uint8_t>(count);
  const Alterations changes = BeginAlterations(device, egraph, count, 2 * count);
  if (!device.ok()) return false;
  const egraph::View view = changes.hash_cons.view;
  const Assignment* given = scratch.placements.data();
  uint8_t* moves = moving.data();
  device.ForEach(
      count,
      [=] KNASTER_KERNEL(uint64_t i, auto& altered, auto& log, auto& moved) {
        const RowIndex row = given[i].row;
        moves[i] = view.Has(row, Row::kToDelete);
        if (!moves[i]) return;
        changes.journal.Record(log, row, egraph::Field::kShape, view.rows[row].shape & ~Row::kNotes);
        changes.journal.Record(log, row, egraph::ColumnField(view.Arity(row)), view.rows[row].eclass);
        altered.Put(row);
        moved.Put(1);
      },
      changes.Altered(), changes.journal.sink, Sum{&changes.counts->changed});
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    if (!moves[i]) return;
    atomic::Store(view.rows[given[i].row].eclass, kNoClass);
    atomic::And(view.rows[given[i].row].shape, ~(Row::kToDelete | Row::kSubsumed));
  });
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    if (moves[i]) atomic::Min(view.rows[given[i].row].eclass, given[i].value);
  });
  const LowestWins<ClassIndex> pending{egraph.pending_parents.data()};
  device.ForEach(
      count,
      [=] KNASTER_KERNEL(uint64_t i, auto& losers) {
        Unite(pending, view.rows[given[i].row].eclass, given[i].value,
              [&](ClassIndex loser, ClassIndex /*winner*/) { losers.Put(loser); });
      },
      Queue<ClassIndex>{scratch.losers.data(), loser_count.data()});
  counts.losers = device.Read(loser_count.data());
  const uint64_t moved = EndAlterations(device, egraph, changes).changed;
  egraph.work.has_assigned |= moved > 0;
  return moved > 0;
}
KNASTER_INSTANTIATE(PlaceRows);

template <typename Device>
bool ApplyRemovals(Device& device, EGraph& egraph, const RowIndex* removals, uint64_t count) {
  const Alterations changes = BeginAlterations(device, egraph, count, count);
  if (!device.ok()) return false;
  RunRound(device, count, Removing{changes, removals, count});
  const AlterationCounts done = EndAlterations(device, egraph, changes);
  egraph.extent.live_rows -= done.deleted;
  egraph.extent.has_subsumed |= done.changed > 0;
  return done.changed > 0;
}
KNASTER_INSTANTIATE(ApplyRemovals);

template <typename Device>
void TakeUnions(Device& device, EGraph& egraph, const ClassIndex* losers, uint64_t count, uint64_t kept) {
  device.Grow(egraph.work.pairs, kept, kept + count);
  if (!device.ok()) return;
  RunRound(device, count, TakePending{{egraph.pending_parents.data()}, losers, count, egraph.work.pairs.data() + kept});
}
KNASTER_INSTANTIATE(TakeUnions);

template <typename Device>
Buffer<ClassIndex> ListSubstitutes(Device& device, const EGraph& egraph, uint64_t count) {
  Buffer<ClassIndex> substitutes =
      Tabulate<ClassIndex>(device, egraph.extent.classes, [] KNASTER_KERNEL(uint64_t i) { return ClassIndex(i); });
  ClassIndex* classes = substitutes.data();
  const uint64_t* pairs = egraph.work.pairs.data();
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) { classes[High(pairs[i])] = ClassIndex(Low(pairs[i])); });
  return substitutes;
}
KNASTER_INSTANTIATE(ListSubstitutes);

template <typename Device>
Buffer<Assignment> ListLostValues(Device& device, const EGraph& egraph, uint64_t first) {
  const HashCons hash_cons(egraph);
  const RowIndex* rows = egraph.work.altered.data() + first;
  const uint64_t count = egraph.work.altered_count - first;
  return Collect<Assignment>(device, count, count, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
    const RowIndex row = rows[i];
    if (!hash_cons.view.Has(row, Row::kFunction)) return;
    out.Put({hash_cons.LookUp(hash_cons.KeyOf(row)), row, hash_cons.view.Find(hash_cons.view.rows[row].eclass)});
  });
}
KNASTER_INSTANTIATE(ListLostValues);

template <typename Device>
std::vector<uint64_t> ReadReturned(Device& device, const EGraph& egraph, uint64_t* returned, uint64_t width) {
  const egraph::View view(egraph);
  device.ForEach(width, [=] KNASTER_KERNEL(uint64_t i) {
    if (returned[width + i] != 0) returned[i] = view.Representative(ClassIndex(returned[i]));
  });
  std::vector<uint64_t> values(width);
  device.Read(returned, std::span(values));
  return values;
}
KNASTER_INSTANTIATE(ReadReturned);

}  // namespace knaster::rules
