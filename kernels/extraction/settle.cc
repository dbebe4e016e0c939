// The least labels are unique, so any order of relaxing rows finds them. Three orders take turns, each until it has
// cost about as much as the next would:
//   1. Sweeps over all rows. They need no index, and a few settle most e-graphs, since children tend to be older.
//   2. Rounds over the rows whose children have just improved. A deep e-graph then costs what it has rows.
//   3. Cheapest first, on one thread (Knuth's generalization of Dijkstra's algorithm), for costs that make
//      classes improve again and again.
#include "kernels/extraction/settle.h"

#include "kernels/device/primitives.h"

namespace knaster::extraction {
namespace {

// About the cost of indexing the uses.
constexpr int kMostSweeps = 8;
// How many times the rounds may read the whole e-graph: this on one thread, and more the more threads there are.
constexpr uint64_t kLeastRoundPasses = 3;
constexpr uint64_t kMostRoundPasses = 32;
// One thread returns to the host after about this many reads: some tens of milliseconds on a GPU.
constexpr uint64_t kSerialSteps = 1 << 16;

// The listed rows or, without a list, the first `size`.
struct RowList {
  KNASTER_HD RowIndex operator[](uint64_t i) const { return list != nullptr ? list[i] : RowIndex(i); }

  const RowIndex* list;
  uint64_t size;
};

template <typename Measure>
struct Problem {
  // The leader whose label the row has lowered, or kNoClass.
  KNASTER_HD ClassIndex Relax(RowIndex row) const {
    const uint64_t label = measure(row);
    if (label > measure.bound) return kNoClass;
    const ClassIndex leader = measure.labels.Leader(view.rows[row].eclass);
    return label < atomic::Min(measure.labels.words[leader], label) ? leader : kNoClass;
  }

  Measure measure;
  View view;
  RowList rows;
};

// The positions in the list of the rows that have each leader as a child.
struct Uses {
  KNASTER_HD Segment Of(ClassIndex leader) const { return {leader == 0 ? 0 : ends[leader - 1], ends[leader]}; }

  const uint64_t* ends;
  const uint32_t* positions;
  uint64_t size;
};

struct UseIndex {
  Uses uses() const { return {ends.data(), positions.data(), positions.size()}; }

  Buffer<uint64_t> ends;
  Buffer<uint32_t> positions;
};

template <typename Device>
UseIndex IndexUses(Device& device, const View& view, Labels labels, RowList rows) {
  UseIndex index{device.template Zeros<uint64_t>(labels.size + 1), {}};
  uint64_t* ends = index.ends.data();
  // The first pass counts, and the second places.
  for (int pass = 0; pass < 2; ++pass) {
    if (pass == 1) {
      device.ExclusiveScan(index.ends);
      index.positions = device.template Allocate<uint32_t>(TotalOf(device, index.ends));
    }
    uint32_t* positions = index.positions.data();
    device.ForEach(rows.size, [=] KNASTER_KERNEL(uint64_t i) {
      if (!view.IsLive(rows[i])) return;
      const RowKey key = view.Key(rows[i]);
      for (uint32_t child = 0; child < key.arity; ++child) {
        const uint64_t place = atomic::Add(ends[labels.Leader(key.children[child])], 1);
        if (positions != nullptr) positions[place] = i;
      }
    });
  }
  return index;
}

template <typename Device, typename AnyLabels>
void ClearLabels(Device& device, AnyLabels labels) {
  device.ForEach(labels.size, [=] KNASTER_KERNEL(uint64_t i) {
    if (labels.words[i] < AnyLabels::kUnset) labels.words[i] = AnyLabels::kUnset;
  });
}

struct Sweep {
  uint64_t improved;
  uint64_t costliest_wanted;
};

// Whether the labels have settled. No part of a term costs more than the whole, so the wanted classes bound the rest.
template <typename Device, typename Measure>
bool SettleInSweeps(Device& device, Problem<Measure>& problem, const Buffer<ClassIndex>* wanted,
                    const StopCheck& stop) {
  Buffer<Sweep> sweeps = device.template Zeros<Sweep>(kMostSweeps);
  for (int i = 0; i < kMostSweeps && GoesOn(device, stop); ++i) {
    Sweep* sweep = sweeps.data() + i;
    const Problem<Measure> now = problem;
    device.ForEach(
        now.rows.size,
        [=] KNASTER_KERNEL(uint64_t at, auto& improved) { improved.Put(now.Relax(now.rows[at]) != kNone); },
        Sum{&sweep->improved});
    if (wanted != nullptr) {
      const ClassIndex* leader = wanted->data();
      device.ForEach(
          wanted->size(),
          [=] KNASTER_KERNEL(uint64_t at, auto& most) { most.Put(now.measure.labels.words[leader[at]]); },
          Greatest{&sweep->costliest_wanted});
    }
    const Sweep seen = device.Read(sweep);
    if (wanted != nullptr) problem.measure.bound = Min(problem.measure.bound, seen.costliest_wanted);
    if (seen.improved == 0) return true;
  }
  return !device.ok();
}

struct Frontier {
  // The classes that the last round improved, and their uses.
  uint64_t classes;
  uint64_t uses;
  uint64_t touched;
  uint64_t spent;
  uint64_t round;
};

struct BeginRound {
  KNASTER_HD void operator()() const { *frontier = {0, 0, 0, frontier->spent + frontier->uses, frontier->round + 1}; }
  Frontier* frontier;
};

struct UsesOfListed {
  KNASTER_HD Segment operator()(uint64_t i) const { return uses.Of(classes[i]); }
  Uses uses;
  const ClassIndex* classes;
};

struct TouchUse {
  template <typename Touched>
  KNASTER_HD void operator()(const Segment&, uint64_t at, Touched& touched) const {
    const uint32_t position = uses.positions[at];
    if (atomic::Exchange(stamps[position], round) != round) touched.Put(position);
  }

  Uses uses;
  uint32_t* stamps;
  uint32_t round;
};

// Sinks: the improved classes once each, their uses, and the work done.
template <typename Measure>
struct RelaxTouched {
  template <typename Classes, typename UseCount, typename Spent>
  KNASTER_HD void operator()(uint64_t i, Classes& classes, UseCount& use_count, Spent& spent) const {
    const RowIndex row = problem.rows[touched != nullptr ? touched[i] : i];
    spent.Put(problem.view.Arity(row));
    const ClassIndex leader = problem.Relax(row);
    if (leader == kNone || atomic::Exchange(stamps[leader], round) == round) return;
    classes.Put(leader);
    use_count.Put(uses.Of(leader).end - uses.Of(leader).begin);
  }

  Problem<Measure> problem;
  Uses uses;
  const uint32_t* touched;
  uint32_t* stamps;
  uint32_t round;
};

template <typename Measure>
struct Round {
  KNASTER_HD bool HasWork(const Frontier& now) const { return now.uses > 0 && now.spent < budget; }
  KNASTER_HD bool IsNarrow(const Frontier& now) const { return now.classes + now.uses <= narrow_limit; }
  KNASTER_HD static uint64_t Cost(const Frontier& /*now*/) { return kPlainRoundCost; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Relax(Executor& executor, Count count, const uint32_t* positions, uint32_t round) const {
    executor.ForEach(count, RelaxTouched<Measure>{problem, uses, positions, class_stamps, round},
                     Queue<ClassIndex>{classes, &progress->classes}, Sum{&progress->uses}, Sum{&progress->spent});
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const Frontier& now) const {
    const uint32_t round = now.round + 1;
    executor.Once(BeginRound{progress});
    executor.ForEachInSegments(now.classes, now.uses, UsesOfListed{uses, classes}, TouchUse{uses, row_stamps, round},
                               Queue<uint32_t>{touched, &progress->touched});
    Relax(executor, Count(now.uses, &progress->touched), touched, round);
  }

  Problem<Measure> problem;
  Uses uses;
  uint64_t budget;
  Frontier* progress;
  ClassIndex* classes;
  uint32_t *touched, *class_stamps, *row_stamps;
  uint64_t narrow_limit;
};

// Whether the labels have settled.
template <typename Device, typename Measure>
bool SettleInRounds(Device& device, const Problem<Measure>& problem, Uses uses, const StopCheck& stop) {
  const uint64_t rows = problem.rows.size;
  Buffer<Frontier> frontier = device.UploadOne(Frontier{.round = 1});
  Buffer<ClassIndex> classes = device.template Allocate<ClassIndex>(Min(rows, problem.measure.labels.size));
  Buffer<uint32_t> touched = device.template Allocate<uint32_t>(rows);
  Buffer<uint32_t> class_stamps = device.template Zeros<uint32_t>(problem.measure.labels.size);
  Buffer<uint32_t> row_stamps = device.template Zeros<uint32_t>(rows);
  if (!device.ok()) return true;
  const uint64_t passes = Min(kLeastRoundPasses + device.traits().speedup, kMostRoundPasses);
  const Round<Measure> round{problem,
                             uses,
                             passes * (rows + uses.size),
                             frontier.data(),
                             classes.data(),
                             touched.data(),
                             class_stamps.data(),
                             row_stamps.data(),
                             device.traits().narrow_limit};
  round.Relax(device, rows, nullptr, 1);
  return RunRoundsUntilStopped(device, round, stop).uses == 0;
}

struct Offer {
  uint64_t label;
  ClassIndex leader;
  uint32_t unused = 0;
};

// A binary heap. The offers from `size` to `seeds` are yet to enter it.
struct Heap {
  uint64_t size;
  uint64_t seeds;
};

template <typename Measure>
struct CheapestFirst {
  // Both add the heap's levels that they pass to `steps`.
  KNASTER_HD void Push(Offer offer, uint64_t& steps) const {
    uint64_t at = heap->size++;
    for (; at > 0 && offer.label < offers[(at - 1) / 2].label; at = (at - 1) / 2, ++steps) {
      offers[at] = offers[(at - 1) / 2];
    }
    offers[at] = offer;
  }

  KNASTER_HD Offer Pop(uint64_t& steps) const {
    const Offer least = offers[0];
    const uint64_t size = --heap->size;
    const Offer last = offers[size];
    uint64_t at = 0;
    for (uint64_t child = 1; child < size; at = child, child = 2 * at + 1, ++steps) {
      child += child + 1 < size && offers[child + 1].label < offers[child].label;
      if (last.label <= offers[child].label) break;
      offers[at] = offers[child];
    }
    offers[at] = last;
    return least;
  }

  KNASTER_HD void operator()() const {
    const uint64_t* labels = problem.measure.labels.words;
    uint64_t steps = 0;
    for (; heap->size < heap->seeds; ++steps) {
      if (steps >= kSerialSteps) return;
      const ClassIndex leader = offers[heap->size].leader;
      Push({labels[leader], leader}, steps);
    }
    for (heap->seeds = 0; heap->size > 0 && steps < kSerialSteps; ++steps) {
      const Offer settled = Pop(steps);
      if (settled.label != labels[settled.leader]) continue;
      const Segment used = uses.Of(settled.leader);
      for (uint64_t at = used.begin; at < used.end; ++at, ++steps) {
        const uint32_t position = uses.positions[at];
        const ClassIndex leader = --unsettled[position] == 0 ? problem.Relax(problem.rows[position]) : kNoClass;
        if (leader != kNoClass) Push({labels[leader], leader}, steps);
      }
    }
  }

  Problem<Measure> problem;
  Uses uses;
  Heap* heap;
  Offer* offers;
  // For each row, how many of its children.
  uint32_t* unsettled;
};

template <typename Device, typename Measure>
void SettleCheapestFirst(Device& device, const Problem<Measure>& problem, Uses uses, const StopCheck& stop) {
  using AnyLabels = decltype(Measure::labels);
  const AnyLabels labels = problem.measure.labels;
  ClearLabels(device, labels);
  Buffer<uint32_t> unsettled = Tabulate<uint32_t>(device, problem.rows.size, [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t arity = problem.view.Arity(problem.rows[i]);
    if (arity == 0) problem.Relax(problem.rows[i]);
    return arity;
  });
  Buffer<Heap> heap = device.template Zeros<Heap>(1);
  // A row makes one offer at most.
  Buffer<Offer> offers = device.template Allocate<Offer>(problem.rows.size);
  if (!device.ok()) return;
  device.ForEach(
      labels.size,
      [=] KNASTER_KERNEL(uint64_t i, auto& seeds) {
        if (labels.words[i] < AnyLabels::kUnset) seeds.Put(Offer{labels.words[i], static_cast<ClassIndex>(i)});
      },
      Queue<Offer>{offers.data(), &heap.data()->seeds});
  do {
    device.Once(CheapestFirst<Measure>{problem, uses, heap.data(), offers.data(), unsettled.data()});
  } while (device.Read(heap.data()).size > 0 && GoesOn(device, stop));
}

template <typename Device, typename Measure>
uint64_t FindLeastLabels(Device& device, Problem<Measure> problem, const Buffer<ClassIndex>* wanted,
                         const StopCheck& stop) {
  if (!SettleInSweeps(device, problem, wanted, stop)) {
    const UseIndex index = IndexUses(device, problem.view, problem.measure.labels.Classes(), problem.rows);
    if (!SettleInRounds(device, problem, index.uses(), stop)) SettleCheapestFirst(device, problem, index.uses(), stop);
  }
  return problem.measure.bound;
}

}  // namespace

template <typename Device>
uint64_t SettleCosts(Device& device, const Prices& prices, Labels labels, uint64_t rows,
                     const Buffer<ClassIndex>* wanted, const StopCheck& stop) {
  return FindLeastLabels(device, Problem<TreeCost>{{prices, labels}, prices.view, {nullptr, rows}}, wanted, stop);
}
KNASTER_INSTANTIATE(SettleCosts);

template <typename Device>
void SettleExactCosts(Device& device, const ExactTreeCost& cost, uint64_t rows, const StopCheck& stop) {
  device.FillBytes(cost.labels.words, cost.labels.size, 0xFF);
  FindLeastLabels(device, Problem<ExactTreeCost>{cost, cost.prices.view, {nullptr, rows}}, nullptr, stop);
}
KNASTER_INSTANTIATE(SettleExactCosts);

template <typename Device>
void SettleChoices(Device& device, const View& view, Labels labels, const Buffer<RowIndex>& rows,
                   const StopCheck& stop) {
  ClearLabels(device, labels);
  FindLeastLabels(device, Problem<Shallowness>{{view, labels}, view, {rows.data(), rows.size()}}, nullptr, stop);
}
KNASTER_INSTANTIATE(SettleChoices);

}  // namespace knaster::extraction
