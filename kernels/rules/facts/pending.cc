#include "kernels/rules/facts/pending.h"

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/store/view.h"
#include "kernels/rules/facts/sort.h"

namespace knaster::rules {
namespace {

using egraph::kNoFact;

// What the steps of a Settling share.
struct SettlingParts {
  KNASTER_HD void Report(uint64_t count, uint64_t doomed) const {
    const uint64_t total = outcomes_of_keys != nullptr ? outcomes_of_keys[count] : count;
    outcome->facts = Low(total);
    outcome->replacements = High(total);
    outcome->kills = doomed + High(total);
    for (uint32_t column = 0; column < Min(view.keys, egraph::Bounds::kColumns) && count > 0; ++column) {
      outcome->bounds.least[column] = sorts[1].LeastOf(column);
      outcome->bounds.greatest[column] = sorts[1].GreatestOf(column);
    }
  }

  KNASTER_HD bool IsDoomed(uint32_t fact, uint64_t doomed) const {
    const auto* sorted = reinterpret_cast<const int32_t*>(kills());
    uint64_t first = 0;
    for (uint64_t end = doomed; first < end;) {
      const uint64_t middle = (first + end) / 2;
      sorted[middle] < static_cast<int32_t>(fact) ? first = middle + 1 : end = middle;
    }
    return first < doomed && kills()[first] == fact;
  }

  KNASTER_HD uint32_t* kills() const { return sorts[0].target.words; }
  KNASTER_HD const Tuples& sorted() const { return sorts[1].target; }
  KNASTER_HD bool is_function() const { return view.keys < view.tuples.columns; }

  // Of the doomed facts, and of the tuples.
  TupleSort sorts[2];
  FactView view;
  Fold fold;
  uint32_t function;
  bool repairs;
  uint32_t class_columns;
  egraph::View classes;
  // By sorted tuple: Pack(whether it kills a fact, whether it adds one), that fact, and the new value. Null if the
  // tuples go straight to the log.
  uint64_t* outcomes_of_keys;
  uint32_t* old_facts;
  uint64_t* values;
  Pending::Outcome* outcome;
};

struct Repairing {
  KNASTER_HD void operator()(uint64_t i) const {
    const uint32_t fact = own.kills()[i];
    const Tuples& tuples = own.sorts[1].source;
    for (uint32_t column = 0; column < own.view.keys; ++column) {
      const uint64_t value = own.view.tuples.Get(fact, column);
      tuples.Set(i, column,
                 egraph::HasColumn(own.class_columns, column) ? own.classes.Find(egraph::ClassIndex(value)) : value);
    }
    if (!own.is_function()) return;
    tuples.Set(i, own.view.keys, own.fold.is_commutative ? 0 : egraph::Widened(fact));
    tuples.Set(i, own.view.keys + 1, own.view.tuples.Get(fact, own.view.keys));
  }

  SettlingParts own;
};

struct Folding {
  static constexpr int kStages = 2;
  struct State {
    uint64_t i;
    uint64_t hash;
    bool is_first;
  };

  KNASTER_HD void Prepare(int stage, uint64_t i, State& state) const {
    const FactView& view = own.view;
    if (stage == 0) {
      state = {i, 0, i < count && (i == 0 || !own.sorted().AreEqual(i - 1, i, view.keys))};
      if (state.is_first) state.hash = view.HashOf([&](uint32_t column) { return own.sorted().Get(i, column); });
      Prefetch(view.slots + view.Home(state.hash));
    } else if (const uint32_t fact = state.is_first ? view.Guess(state.hash) : kNoFact; fact != kNoFact) {
      view.tuples.PrefetchTuple(fact);
    }
  }

  KNASTER_HD void operator()(const State& state) const {
    const uint64_t i = state.i;
    own.outcomes_of_keys[i] = 0;
    if (!state.is_first) return;
    uint32_t fact = own.view.Find(state.hash, [&](uint32_t column) { return own.sorted().Get(i, column); });
    if (fact != kNoFact && own.IsDoomed(fact, doomed)) fact = kNoFact;
    if (own.is_function()) {
      own.old_facts[i] = fact;
      const uint64_t old_value = fact != kNoFact ? own.view.tuples.Get(fact, own.view.keys) : ValueAt(i);
      own.values[i] = Merged(old_value, i + (fact == kNoFact), i);
      if (fact != kNoFact && own.fold.absorption.AreEqual(own.values[i], old_value)) return;
    } else if (fact != kNoFact) {
      return;
    }
    own.outcomes_of_keys[i] = Pack(fact != kNoFact, 1);
  }

  KNASTER_HD uint64_t ValueAt(uint64_t i) const { return own.sorted().Get(i, own.view.keys + 1); }

  // With the values from `next` on of the key at `first`. After a fault the value stays as it was.
  KNASTER_HD uint64_t Merged(uint64_t old_value, uint64_t next, uint64_t first) const {
    uint64_t so_far = old_value;
    for (; next < count && own.sorted().AreEqual(first, next, own.view.keys); ++next) {
      uint32_t fault_point = 0;
      if (own.fold.Merge(so_far, ValueAt(next), fault_point)) continue;
      atomic::Min(own.outcome->fault, Pack(own.function, fault_point));
      return old_value;
    }
    return so_far;
  }

  SettlingParts own;
  uint64_t count;
  uint64_t doomed;
};

struct Writing {
  KNASTER_HD void operator()(uint64_t i) const {
    const uint64_t before = own.outcomes_of_keys[i];
    const uint64_t after = own.outcomes_of_keys[i + 1];
    if (before == after) return;
    const Tuples& log = own.view.tuples;
    const uint64_t fact = uint64_t{own.view.size} + Low(before);
    for (uint32_t column = 0; column < own.view.keys; ++column) log.Set(fact, column, own.sorted().Get(i, column));
    if (own.is_function()) log.Set(fact, own.view.keys, own.values[i]);
    if (High(before) != High(after)) own.kills()[doomed + High(before)] = own.old_facts[i];
  }

  SettlingParts own;
  uint64_t doomed;
};

// Sorts the doomed facts and the tuples. Those of a relation that are known to be new go straight to its log. Otherwise
// the tuples of each key are folded into the fact that the table has for it, and a prefix sum places what has changed.
struct Settling : SettlingParts {
  KNASTER_HD uint64_t width() const { return Max(sorts[0].count, sorts[1].count); }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    uint64_t doomed = 0;
    uint64_t count = 0;
    // A loop, so that the sort is compiled once.
    for (uint32_t i = 0; i < 2; ++i) {
      TupleSort sort = sorts[i];
      if (i == 1 && repairs) executor.ForEach(sort.count = doomed, Repairing{*this});
      (i == 0 ? doomed : count) = sort.Run(executor);
    }
    if (outcomes_of_keys != nullptr) {
      executor.ForEach(count + 1, Folding{*this, count, doomed});
      executor.ExclusiveScan(outcomes_of_keys, count + 1);
      executor.ForEach(count, Writing{*this, doomed});
    }
    executor.Once([*this, count, doomed] KNASTER_KERNEL() { Report(count, doomed); });
  }
};

TupleSort SortOf(const Pending& pending, uint64_t count, Tuples target, uint64_t* scratch) {
  TupleSort sort{{pending.tuples.view(), count, target, scratch}};
  if (const Fold* fold = pending.fold) {
    using Keeps = TupleSort::Keeps;
    sort.group = pending.table->schema.keys;
    sort.floats = uint32_t{fold->absorption.is_float} << (sort.group + 1);
    sort.keeps = fold->takes_ends ? Keeps::kEnds : fold->is_idempotent ? Keeps::kDistinct : Keeps::kAll;
  }
  return sort;
}

// The same columns of a function's pending tuples, or with `back` of its table.
uint32_t MovedValue(const Pending& pending, uint32_t columns, bool back) {
  const uint32_t keys = pending.table->schema.keys;
  if (pending.fold == nullptr) return columns;
  const uint32_t value = egraph::HasColumn(columns, keys + back);
  return (columns & egraph::FirstColumns(keys)) | value << (keys + !back);
}

// The parts of the scratch of one table, in words.
struct SettlingRoom {
  explicit SettlingRoom(const Pending& pending)
      : count(pending.repairs ? pending.doomed.size : pending.tuples.size),
        folds(pending.fold != nullptr || pending.may_be_known || pending.repairs),
        sorts(Max(TupleSort::ScratchWordsFor(pending.doomed.size, 1),
                  TupleSort::ScratchWordsFor(count, pending.tuples.stride()))),
        sorted(folds ? DivideUp(count * pending.tuples.stride(), 2) : 0),
        outcomes(folds ? count + 1 : 0),
        values(pending.fold != nullptr ? count : 0) {}

  uint64_t total() const { return sorts + sorted + outcomes + values + DivideUp(values, 2); }

  uint64_t count;
  bool folds;
  uint64_t sorts, sorted, outcomes, values;
};

// Returns whether it has widened the table.
template <typename Device>
bool MakeRoomToSettle(Device& device, Pending& pending) {
  FactTable& table = *pending.table;
  if (pending.repairs) {
    Widen(device, pending.tuples, MovedValue(pending, table.facts.wide, false));
    pending.tuples.Reserve(device, pending.doomed.size);
  }
  const uint32_t wide = table.facts.wide;
  Widen(device, table.facts, MovedValue(pending, pending.tuples.wide, true));
  const uint64_t count = SettlingRoom(pending).count;
  if (Max(table.size() + count, pending.doomed.size) > egraph::kMostFacts) {
    device.Fail(absl::ResourceExhaustedError(absl::StrCat("a table has at most ", egraph::kMostFacts, " facts")));
  }
  table.facts.Reserve(device, count);
  table.kills.Reserve(device, pending.doomed.size + (pending.fold != nullptr ? Min(count, table.live()) : 0));
  return wide != table.facts.wide;
}

}  // namespace

template <typename Device>
void Adopt(Device& device, Pending& pending, TupleList tuples) {
  if (pending.fold == nullptr) {
    pending.tuples = std::move(tuples);
    return;
  }
  pending.tuples = {pending.tuples.columns, MovedValue(pending, tuples.wide, false)};
  pending.tuples.Reserve(device, tuples.size);
  pending.tuples.size = tuples.size;
  const Tuples source = tuples.view();
  const Tuples target = pending.tuples.view();
  const uint32_t keys = pending.table->schema.keys;
  const bool is_ordered = !pending.fold->is_commutative;
  device.ForEach(tuples.size, [=] KNASTER_KERNEL(uint64_t i) {
    for (uint32_t column = 0; column <= keys; ++column) target.Set(i, column + (column == keys), source.Get(i, column));
    // The column is signed.
    target.Set(i, keys, is_ordered ? i + (uint64_t{1} << 31) : 0);
  });
}
KNASTER_INSTANTIATE(Adopt);

template <typename Device>
void Condense(Device& device, Pending& pending) {
  // So much work pays for a matrix of this size, however few facts it has.
  constexpr uint64_t kFewBits = 1 << 23;
  TupleList& tuples = pending.tuples;
  const uint64_t before = tuples.size;
  TupleList kept{tuples.columns, tuples.wide};
  kept.Reserve(device, before);
  Buffer<uint64_t> scratch = device.template Allocate<uint64_t>(TupleSort::ScratchWordsFor(before, tuples.stride()));
  if (!device.ok()) return;
  TupleSort sort = SortOf(pending, before, kept.view(), scratch.data());
  kept.size = sort.Run(device);
  uint64_t extremes[2 * egraph::Bounds::kColumns] = {};
  device.Read(scratch.data(), std::span(extremes, size_t{2} * Min(tuples.columns, egraph::Bounds::kColumns)));
  tuples = std::move(kept);
  scratch = {};
  pending.next_condensing = tuples.size * (tuples.size > before / 4 * 3 ? 4 : 2);
  if (pending.may_be_known || tuples.size == 0) return;
  sort.scratch = extremes;
  egraph::Bounds bounds;
  for (uint32_t column = 0; column < Min(tuples.columns, egraph::Bounds::kColumns); ++column) {
    bounds.least[column] = sort.LeastOf(column);
    bounds.greatest[column] = sort.GreatestOf(column);
  }
  const FactTable& table = *pending.table;
  const bool had_matrix = !table.indexes.matrix.empty();
  const uint64_t most_bits = Max(kFewBits, kMostBitsPerFact * (table.live() + tuples.size));
  if (!FillMatrix(device, table, &tuples, bounds, most_bits) && had_matrix) {
    const FactTable* const tables[] = {&table};
    egraph::HashFacts(device, tables);
  }
}
KNASTER_INSTANTIATE(Condense);

template <typename Device>
bool Prepare(Device& device, const egraph::EGraph& egraph, std::span<Pending* const> all) {
  constexpr uint64_t kOutcomeWords = sizeof(Pending::Outcome) / sizeof(uint64_t);
  bool has_widened = false;
  uint64_t words = all.size() * kOutcomeWords;
  for (Pending* pending : all) {
    has_widened |= MakeRoomToSettle(device, *pending);
    words += SettlingRoom(*pending).total();
  }
  Buffer<uint64_t> scratch = device.template Allocate<uint64_t>(words);
  absl::InlinedVector<Pending::Outcome, 2> outcomes(all.size());
  auto* on_device = reinterpret_cast<Pending::Outcome*>(scratch.data());
  device.Write(std::span<const Pending::Outcome>(outcomes), on_device);
  if (!device.ok()) return has_widened;
  uint64_t* next = scratch.data() + all.size() * kOutcomeWords;
  const auto take = [&](uint64_t count) { return count == 0 ? nullptr : std::exchange(next, next + count); };
  absl::InlinedVector<Settling, 2> settlings;
  for (const Pending* pending : all) {
    const FactTable& table = *pending->table;
    const SettlingRoom room(*pending);
    uint64_t* for_sorts = take(room.sorts);
    Tuples sorted = room.folds ? pending->tuples.view() : table.facts.end();
    if (room.folds) sorted.words = reinterpret_cast<uint32_t*>(take(room.sorted));
    settlings.push_back({{{{{pending->doomed.view(), pending->doomed.size, table.kills.end(), for_sorts}},
                           SortOf(*pending, room.count, sorted, for_sorts)},
                          FactView(table).WithHashSet(table),
                          pending->fold != nullptr ? *pending->fold : Fold(),
                          pending->function,
                          pending->repairs,
                          pending->repairs ? table.schema.ColumnsOf(Type::kClass) : 0,
                          egraph::View(egraph),
                          take(room.outcomes),
                          reinterpret_cast<uint32_t*>(take(DivideUp(room.values, 2))),
                          take(room.values),
                          on_device + settlings.size()}});
  }
  RunEach(device, std::span<const Settling>(settlings));
  device.Read(on_device, std::span(outcomes));
  for (size_t i = 0; i < all.size(); ++i) all[i]->outcome = outcomes[i];
  return has_widened;
}
KNASTER_INSTANTIATE(Prepare);

}  // namespace knaster::rules
