#include "kernels/rules/facts/effects.h"

#include "absl/container/inlined_vector.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/egraph/index/patterns.h"
#include "kernels/egraph/store/hash_cons.h"

namespace knaster::rules {
namespace {

using egraph::ClassIndex;
using egraph::HasColumn;
using egraph::Row;
using egraph::RowIndex;
using egraph::Tuples;

// One of a table's two lists. Until it has its room, `tuples` has no words and the entries are only counted.
struct Destination {
  Tuples tuples;
  // Where a function's tuples have their order, or kNone.
  uint32_t order_column;
  uint32_t misfits;
  uint64_t size;
};

// Neighbours tend to go to one list, so an item takes several, and reserves the room for each such stretch at once.
struct Distributing {
  static constexpr uint32_t kEntries = kForGpu ? 4 : 256;

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(Count::Heavy(DivideUp(count, kEntries), kEntries),
                     [*this] KNASTER_KERNEL(uint64_t item) { Take<Executor::kOneThread>(item); });
  }

  template <bool kAlone>
  KNASTER_HD void Take(uint64_t item) const {
    const uint64_t end = Min((item + 1) * kEntries, count);
    for (uint64_t begin = item * kEntries, next = begin; begin < end; begin = next) {
      const uint32_t table = High(effects[begin][0]);
      while (next < end && High(effects[next][0]) == table) ++next;
      const bool is_doomed = table & FactEffects::kDoomed;
      Destination& list = destinations[2 * (table & ~FactEffects::kDoomed) + is_doomed];
      const uint64_t first = atomic::Add<kAlone>(list.size, next - begin);
      uint32_t misfits = 0;
      for (uint32_t column = 0; column < list.tuples.columns; ++column) {
        const uint32_t word = column == list.order_column ? 0 : column + (column < list.order_column);
        for (uint64_t i = begin; i < next; ++i) {
          const uint64_t value = word == 0 ? egraph::Widened(Low(effects[i][0])) : effects[i][word];
          if (writes) list.tuples.Set(first + i - begin, column, value);
          misfits |= uint32_t{!egraph::IsNarrow(value)} << column;
        }
      }
      if (misfits != 0) atomic::Or<kAlone>(list.misfits, misfits);
    }
  }

  FactEffects effects;
  uint64_t count;
  Destination* destinations;
  bool writes;
};

// Looks at all facts of a table or, with runs, at those that have a loser in one column. It counts what does not fit.
struct StaleSearch {
  KNASTER_HD uint64_t width() const { return run_count > 0 ? merge_count * run_count : view.size; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(width(), [*this] KNASTER_KERNEL(uint64_t i) {
      if (run_count == 0) return Look(i);
      const egraph::EntryRange range = runs[i % run_count].Find(High(MixKey(salt, merges[i / run_count].loser)));
      for (uint32_t at = 0; at < range.size; ++at) Look(Low(range.begin[at]));
    });
  }

  KNASTER_HD void Look(uint32_t fact) const {
    if (!view.IsLive(fact)) return;
    bool is_stale = false;
    for (uint32_t left = columns; left != 0; left &= left - 1) {
      is_stale |= !classes.IsLeader(ClassIndex(view.tuples.Get(fact, LowestBit(left))));
    }
    if (!is_stale) return;
    const uint64_t place = atomic::Add(*count, 1);
    if (place < room) doomed[place] = fact;
  }

  FactView view;
  uint32_t columns;
  egraph::View classes;
  const egraph::Merge* merges;
  uint64_t merge_count;
  const egraph::RunView* runs;
  uint32_t run_count;
  uint64_t salt;
  uint32_t* doomed;
  uint64_t room;
  uint64_t* count;
};

struct AbsorbedTable {
  uint32_t columns;
  uint32_t boxed;
  uint32_t is_ordered;
};

// The row of a fact, as a key for the hash-cons.
struct RowOfFact {
  KNASTER_HD uint32_t op() const { return own_op; }
  KNASTER_HD uint32_t arity() const { return view.keys; }
  KNASTER_HD ClassIndex Child(uint32_t i) const {
    const uint64_t value = view.tuples.Get(fact, i);
    if (HasColumn(boxed, i)) return ClassIndex(value);
    const RowIndex literal = hash_cons.LookUp(egraph::LiteralKey{egraph::OpOf(types[i]), value});
    return literal == egraph::kNoRow ? egraph::kNoClass : hash_cons.view.rows[literal].eclass;
  }
  KNASTER_HD static uint64_t Bits() { return 0; }

  const egraph::HashCons& hash_cons;
  const FactView& view;
  uint32_t own_op;
  uint32_t boxed;
  const Type* types;
  uint32_t fact;
};

}  // namespace

template <typename Device>
void Distribute(Device& device, FactEffects effects, uint64_t count, std::span<Pending* const> targets) {
  if (count == 0) return;
  absl::InlinedVector<Destination, 8> destinations;
  for (const Pending* target : targets) {
    const uint32_t columns = target != nullptr ? target->tuples.columns : 0;
    destinations.push_back({{.columns = columns}, target != nullptr && target->fold != nullptr ? columns - 2 : kNone});
    destinations.push_back({{.columns = 1}, 0});
  }
  Buffer<Destination> on_device = device.template Upload<Destination>(destinations);
  RunRound(device, count, Distributing{effects, count, on_device.data(), false});
  device.Read(on_device.data(), std::span(destinations));
  for (size_t i = 0; i < destinations.size() && device.ok(); ++i) {
    Destination& destination = destinations[i];
    if (destination.size == 0) continue;
    TupleList& list = i % 2 ? targets[i / 2]->doomed : targets[i / 2]->tuples;
    Widen(device, list, destination.misfits);
    list.Reserve(device, destination.size);
    destination.tuples = list.view();
    destination.size = std::exchange(list.size, list.size + destination.size);
  }
  device.Write(std::span<const Destination>(destinations), on_device.data());
  RunRound(device, count, Distributing{effects, count, on_device.data(), true});
}
KNASTER_INSTANTIATE(Distribute);

template <typename Device>
void FindStaleFacts(Device& device, const egraph::EGraph& egraph, std::span<Pending* const> targets) {
  constexpr uint64_t kFewFacts = 1024;
  constexpr uint64_t kFactsPerProbe = 16;
  const egraph::Workspace& work = egraph.work;
  std::vector<egraph::Scan> scans;
  for (const Pending* target : targets) {
    if (target->table->size() <= kFewFacts + kFactsPerProbe * work.merge_count) continue;
    ForEachBit(0, target->table->schema.ColumnsOf(Type::kClass),
               [&](uint64_t column) { scans.push_back({.facts = target->table, .columns = BitOf(column)}); });
  }
  egraph::Sources sources;
  if (!scans.empty()) FindSources(device, egraph, scans, UINT64_MAX, sources);
  const Buffer<egraph::RunView> runs = device.template Upload<egraph::RunView>(sources.runs);
  std::vector<uint64_t> counts(targets.size(), Min(work.merge_count, kFewFacts));
  std::vector<StaleSearch> searches;
  // A second time if there were more than that.
  for (bool fits = false; !fits && device.ok();) {
    Buffer<uint64_t> on_device = device.template Zeros<uint64_t>(targets.size());
    searches.clear();
    for (size_t i = 0, scan = 0; i < targets.size() && device.ok(); ++i) {
      const FactTable& table = *targets[i]->table;
      TupleList& doomed = targets[i]->doomed;
      doomed.Reserve(device, counts[i]);
      StaleSearch search{FactView(table),
                         table.schema.ColumnsOf(Type::kClass),
                         egraph::View(egraph),
                         work.merges.data(),
                         work.merge_count,
                         nullptr,
                         0,
                         0,
                         doomed.words.data(),
                         doomed.capacity(),
                         on_device.data() + i};
      if (scan == scans.size() || scans[scan].facts != &table) searches.push_back(search);
      for (; scan < scans.size() && scans[scan].facts == &table; ++scan) {
        search.runs = runs.data() + sources.of_scans[scan].first_run;
        search.run_count = sources.of_scans[scan].runs;
        search.salt = sources.of_scans[scan].salt;
        searches.push_back(search);
      }
    }
    RunEach(device, std::span<const StaleSearch>(searches));
    device.Read(on_device.data(), std::span(counts));
    fits = std::ranges::equal(counts, targets,
                              [](uint64_t count, const Pending* target) { return count <= target->doomed.capacity(); });
  }
  for (size_t i = 0; i < targets.size() && device.ok(); ++i) {
    targets[i]->doomed.size = counts[i];
    targets[i]->repairs = counts[i] > 0;
  }
}
KNASTER_INSTANTIATE(FindStaleFacts);

template <typename Device>
std::vector<uint32_t> AbsorbRows(Device& device, egraph::EGraph& egraph, std::span<Pending* const> targets) {
  std::vector<uint64_t> sorted_ops;
  std::vector<AbsorbedTable> shapes;
  uint32_t stride = 1;
  for (const Pending* target : targets) {
    const egraph::FactSchema& schema = target->table->schema;
    sorted_ops.push_back(schema.op);
    shapes.push_back({schema.columns(), schema.boxed(), target->fold != nullptr && !target->fold->is_commutative});
    stride = Max(stride, schema.columns() + 1);
  }
  const Buffer<uint64_t> uploaded_ops = device.template Upload<uint64_t>(sorted_ops);
  const Buffer<AbsorbedTable> uploaded_shapes = device.template Upload<AbsorbedTable>(shapes);
  const uint64_t* ops = uploaded_ops.data();
  const uint64_t table_count = targets.size();
  const egraph::HashCons hash_cons(egraph);
  const egraph::View view(egraph);
  const uint64_t first = egraph.extent.refreshed_rows;
  const uint64_t count = egraph.extent.rows - first;
  const Buffer<RowIndex> found = Collect<RowIndex>(device, count, count, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
    const auto row = RowIndex(first + i);
    const uint64_t place = LowerBound(ops, table_count, view.rows[row].op);
    if (place < table_count && ops[place] == view.rows[row].op && view.IsLive(row)) out.Put(row);
  });
  const RowIndex* rows = found.data();
  std::vector<uint32_t> subsumed =
      device.Download(Collect<uint32_t>(device, found.size(), found.size(), [=] KNASTER_KERNEL(uint64_t i, auto& out) {
        if (view.Has(rows[i], Row::kSubsumed)) out.Put(view.rows[rows[i]].op);
      }));
  Buffer<uint64_t> entries = device.template Allocate<uint64_t>(found.size() * stride);
  const FactEffects effects{entries.data(), stride};
  const AbsorbedTable* tables = uploaded_shapes.data();
  const uint64_t* values = egraph.values.data();
  device.ForEach(found.size(), [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t place = LowerBound(ops, table_count, view.rows[rows[i]].op);
    effects[i][0] = Pack(place, tables[place].is_ordered ? rows[i] : 0);
    for (uint32_t column = 0; column < tables[place].columns; ++column) {
      const ClassIndex leader = view.Find(view.Column(rows[i], column));
      effects[i][column + 1] = HasColumn(tables[place].boxed, column) ? leader : values[leader];
    }
    if (view.Has(rows[i], Row::kSubsumed)) return;
    view.rows[rows[i]].shape |= Row::kDead;
    hash_cons.Detach<false>(rows[i]);
  });
  egraph.extent.live_rows -= found.size() - subsumed.size();
  Distribute(device, effects, found.size(), targets);
  std::ranges::sort(subsumed);
  subsumed.erase(std::ranges::unique(subsumed).begin(), subsumed.end());
  return subsumed;
}
KNASTER_INSTANTIATE(AbsorbRows);

template <typename Device>
void StampRowsAsFacts(Device& device, egraph::EGraph& egraph, const FactTable& table) {
  std::vector<uint64_t> by_end;
  by_end.reserve(table.steps.size());
  for (const FactTable::Step& step : table.steps) by_end.push_back(Pack(step.size, step.stamp));
  const Buffer<uint64_t> uploaded_steps = device.template Upload<uint64_t>(by_end);
  const Buffer<Type> uploaded_types = device.template Upload<Type>(table.schema.types);
  const uint64_t* steps = uploaded_steps.data();
  const uint64_t step_count = by_end.size();
  const Type* types = uploaded_types.data();
  const egraph::HashCons hash_cons(egraph);
  const FactView view(table);
  const uint32_t op = table.schema.op;
  const uint32_t boxed = table.schema.boxed();
  egraph::Epoch* stamps = egraph.stamps.data();
  device.ForEach(view.size, [=] KNASTER_KERNEL(uint64_t fact) {
    const RowIndex row =
        view.IsDead(fact) ? egraph::kNoRow : hash_cons.LookUp(RowOfFact{hash_cons, view, op, boxed, types, Low(fact)});
    if (row == egraph::kNoRow || hash_cons.view.Has(row, Row::kSubsumed)) return;
    stamps[row] = egraph::Epoch(Low(steps[LowerBound(steps, step_count, Pack(fact + 1, 0))]));
  });
}
KNASTER_INSTANTIATE(StampRowsAsFacts);

}  // namespace knaster::rules
