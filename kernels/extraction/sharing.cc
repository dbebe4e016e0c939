// A local search from the best trees, like "exact area" recovery in technology mapping. A class gives up what only its
// row needs, and takes the row that adds least to what is left.
//
// Each move changes what the next one costs, so one thread makes them, from the roots down. It sees only the rows of
// classes in use, and stops at a budget of steps that follows the e-graph and not the device.
#include "kernels/extraction/sharing.h"

#include "kernels/device/primitives.h"
#include "kernels/extraction/settle.h"
#include "kernels/extraction/terms.h"

namespace knaster::extraction {
namespace {

constexpr int kMostPasses = 8;
constexpr uint64_t kLeastSteps = 1 << 22;
constexpr uint64_t kStepsPerRow = 8;
// The thread returns to the host after about this many: some tens of milliseconds on a GPU.
constexpr uint64_t kStepsPerLaunch = 1 << 16;
// How many marks the walkers of one launch may have together.
constexpr uint64_t kMostMarks = 1 << 21;
// Rounding moves two sums of up to kMostRows costs apart by less than this share.
constexpr double kRoundingShare = 0x1p-21;

// Follows choices, depth first. A walk has a stamp of its own, and enters a class once.
struct Walker {
  KNASTER_HD void Begin(uint64_t new_stamp) {
    stamp = new_stamp;
    depth = 0;
  }

  KNASTER_HD void Push(ClassIndex leader) {
    if (marks[leader] != stamp) stack[depth++] = leader;
    marks[leader] = stamp;
  }

  KNASTER_HD RowIndex PopRow() { return RowOf(choices.words[stack[--depth]]); }

  template <typename Visit>
  KNASTER_HD void ForEachChild(RowIndex row, Visit visit) {
    const RowKey key = prices.view.Key(row);
    steps += 1 + key.arity;
    for (uint32_t i = 0; i < key.arity; ++i) visit(choices.Leader(key.children[i]));
  }

  // What the term of `root` adds to this walk.
  KNASTER_HD double CostOf(ClassIndex root) {
    double sum = 0;
    for (Push(root); depth > 0;) {
      const RowIndex row = PopRow();
      sum += prices.Of(row);
      ForEachChild(row, [&](ClassIndex child) { Push(child); });
    }
    return sum;
  }

  Prices prices;
  Labels choices;
  // One for each class.
  uint64_t* marks;
  ClassIndex* stack;
  uint64_t stamp = 0;
  uint64_t depth = 0;
  uint64_t steps = 0;
};

// The memory of some walkers, and the stamps that they have used.
struct Walkers {
  Walker first;
  uint64_t count;
  Buffer<uint64_t> marks;
  Buffer<ClassIndex> stacks;
};

Walkers NewWalkers(AnyDevice& device, const Prices& prices, Labels choices, uint64_t roots) {
  const uint64_t count = Max<uint64_t>(1, Min(Min(roots, device.traits().speedup), kMostMarks / choices.size));
  Walkers walkers{{prices, choices, nullptr, nullptr},
                  count,
                  device.Zeros<uint64_t>(count * choices.size),
                  device.Allocate<ClassIndex>(count * choices.size)};
  walkers.first.marks = walkers.marks.data();
  walkers.first.stack = walkers.stacks.data();
  return walkers;
}

template <typename Device>
Buffer<double> CostsApart(Device& device, Walkers& walkers, const Buffer<ClassIndex>& roots, const StopCheck& stop) {
  Buffer<double> costs = device.template Allocate<double>(roots.size());
  for (uint64_t begin = 0; begin < roots.size() && GoesOn(device, stop); begin += walkers.count) {
    ++walkers.first.stamp;
    const Walker first = walkers.first;
    const ClassIndex* root = roots.data() + begin;
    double* cost = costs.data() + begin;
    const Count walks = Count::Heavy(Min(walkers.count, roots.size() - begin), first.choices.size);
    device.ForEach(walks, [=] KNASTER_KERNEL(uint64_t i) {
      Walker walker = first;
      walker.marks += i * walker.choices.size;
      walker.stack += i * walker.choices.size;
      cost[i] = walker.choices.words[root[i]] == Labels::kUnset ? HUGE_VAL : walker.CostOf(root[i]);
    });
  }
  return costs;
}

template <typename Device>
double CostTogether(Device& device, Walkers& walkers, const Buffer<ClassIndex>& roots) {
  ++walkers.first.stamp;
  const Walker first = walkers.first;
  const ClassIndex* root = roots.data();
  const uint64_t count = roots.size();
  const Buffer<double> total = Tabulate<double>(device, 1, [=] KNASTER_KERNEL(uint64_t) {
    Walker walker = first;
    double sum = 0;
    for (uint64_t i = 0; i < count; ++i) {
      if (walker.choices.words[root[i]] != Labels::kUnset) sum += walker.CostOf(root[i]);
    }
    return sum;
  });
  return device.Read(total.data());
}

// Where the local search goes on after a return to the host.
struct Checkpoint {
  uint64_t next;
  uint64_t moves;
  uint64_t stamp;
  uint64_t steps;
};

struct Search {
  // Counts the uses that `row` makes, or with `gives_up` takes them back. Returns the cost of the row and of the
  // classes that came into use, or went out of it.
  KNASTER_HD double Recount(RowIndex row, bool gives_up) {
    double sum = 0;
    for (walker.depth = 0;; row = walker.PopRow()) {
      sum += walker.prices.Of(row);
      walker.ForEachChild(row, [&](ClassIndex child) {
        uses[child] += gives_up ? -1 : 1;
        if (uses[child] == (gives_up ? 0 : 1)) walker.stack[walker.depth++] = child;
      });
      if (walker.depth == 0) return sum;
    }
  }

  // The cost of `row` and of the unused classes that it needs, or any part of that which reaches `limit`.
  KNASTER_HD double AddedCost(RowIndex row, double limit) {
    double sum = 0;
    for (walker.Begin(walker.stamp + 1);; row = walker.PopRow()) {
      sum += walker.prices.Of(row);
      walker.ForEachChild(row, [&](ClassIndex child) {
        if (uses[child] == 0) walker.Push(child);
      });
      if (walker.depth == 0 || sum >= limit) return sum;
    }
  }

  // Classes lower than `leader` have not moved in this pass, so they cannot lead to it.
  KNASTER_HD bool LeadsTo(RowIndex row, ClassIndex leader) {
    const Choice* choices = walker.choices.words;
    for (walker.Begin(walker.stamp + 1);; row = walker.PopRow()) {
      walker.ForEachChild(row, [&](ClassIndex child) {
        if (High(choices[child]) >= High(choices[leader])) walker.Push(child);
      });
      if (walker.marks[leader] == walker.stamp) return true;
      if (walker.depth == 0) return false;
    }
  }

  KNASTER_HD bool NoRootLoses() {
    for (uint64_t i = 0; i < root_count && root_count > 1; ++i) {
      if (++walker.steps >= budget) return false;
      walker.Begin(walker.stamp + 1);
      if (limits[i] != HUGE_VAL && walker.CostOf(roots[i]) > limits[i]) return false;
    }
    return true;
  }

  // Tries the candidates of one class, as many as a launch has room for.
  KNASTER_HD void Improve(ClassIndex leader, Checkpoint& now) {
    Choice& choice = walker.choices.words[leader];
    double least = Recount(RowOf(choice), /*gives_up=*/true);
    const uint32_t group = High(candidates[now.next]);
    const uint64_t pause = walker.steps + kStepsPerLaunch;
    for (; now.next < count && High(candidates[now.next]) == group && walker.steps < pause; ++now.next) {
      const RowIndex row = RowOf(candidates[now.next]);
      const double to_beat = exact_trees && least >= kLeastRounded ? least * (1 - kRoundingShare) : least;
      const double added = AddedCost(row, to_beat);
      if (added >= to_beat || LeadsTo(row, leader)) continue;
      const Choice before = choice;
      choice = Pack(High(before), row);
      if (NoRootLoses()) {
        least = added;
        ++now.moves;
      } else {
        choice = before;
      }
    }
    Recount(RowOf(choice), /*gives_up=*/false);
  }

  KNASTER_HD void Resume(Checkpoint& now) {
    walker.stamp = now.stamp;
    walker.steps = now.steps;
    while (now.next < count && walker.steps < Min(budget, now.steps + kStepsPerLaunch)) {
      const ClassIndex leader = walker.choices.Leader(walker.prices.view.rows[Low(candidates[now.next])].eclass);
      if (uses[leader] > 0) {
        Improve(leader, now);
      } else {
        ++now.next;
        ++walker.steps;
      }
    }
    now.stamp = walker.stamp;
    now.steps = walker.steps;
  }

  Walker walker;
  // How often each class is a child of a row in use, and once more for a root.
  uint32_t* uses;
  // Pack(the class's place from the top, row), sorted.
  const uint64_t* candidates;
  uint64_t count;
  const ClassIndex* roots;
  // What each root may cost.
  const double* limits;
  uint64_t root_count;
  uint64_t budget;
  bool exact_trees;
};

struct Pass {
  Buffer<uint32_t> uses;
  Buffer<uint64_t> candidates;
};

template <typename Device>
Pass PreparePass(Device& device, const egraph::EGraph& egraph, const Prices& prices, Labels choices,
                 const Buffer<ClassIndex>& roots, const StopCheck& stop) {
  const View view(egraph);
  Pass pass{device.template Zeros<uint32_t>(choices.size), {}};
  uint32_t* uses = pass.uses.data();
  const ClassIndex* root = roots.data();
  device.ForEach(roots.size(), [=] KNASTER_KERNEL(uint64_t i) { atomic::Store(uses[root[i]], 1); });
  const Nodes nodes = GatherNodes(device, egraph, choices, ChosenRows(device, choices, roots), stop);
  const Choice* node = nodes.choices.data();
  device.ForEach(nodes.choices.size(), [=] KNASTER_KERNEL(uint64_t i) {
    const RowKey key = view.Key(RowOf(node[i]));
    for (uint32_t at = 0; at < key.arity; ++at) atomic::Add(uses[choices.Leader(key.children[at])], 1);
  });

  const uint32_t* place_of = nodes.place_of.data();
  const Shallowness measure{view, choices};
  pass.candidates = Select<uint64_t>(
      device, egraph.extent.rows,
      [=] KNASTER_KERNEL(uint64_t i) {
        const auto row = RowIndex(i);
        if (prices.Of(row) == HUGE_VAL) return false;
        const ClassIndex own = choices.Leader(view.rows[row].eclass);
        return uses[own] > 0 && Low(choices.words[own]) != row && measure(row) != Labels::kUnset;
      },
      [=] KNASTER_KERNEL(uint64_t row) { return Pack(~place_of[Low(choices.Of(view.rows[row].eclass))], row); });
  device.Sort(pass.candidates);
  return pass;
}

// Moves leave the heights as they were.
template <typename Device>
void MeasureHeights(Device& device, const View& view, Labels choices, const StopCheck& stop) {
  const Buffer<RowIndex> chosen = Select<RowIndex>(
      device, choices.size, [=] KNASTER_KERNEL(uint64_t i) { return choices.words[i] < Labels::kUnset; },
      [=] KNASTER_KERNEL(uint64_t i) { return RowOf(choices.words[i]); });
  SettleChoices(device, view, choices, chosen, stop);
}

// Whether any choice has changed.
template <typename Device>
bool RunPasses(Device& device, const egraph::EGraph& egraph, Walker& walker, const Buffer<ClassIndex>& roots,
               const Buffer<double>& limits, bool exact_trees, const StopCheck& stop) {
  const uint64_t budget = kLeastSteps + kStepsPerRow * egraph.extent.live_rows;
  Checkpoint now{.stamp = walker.stamp};
  bool changed = false;
  for (int i = 0; i < kMostPasses && now.steps < budget; ++i) {
    Pass pass = PreparePass(device, egraph, walker.prices, walker.choices, roots, stop);
    const Search search{walker,       pass.uses.data(), pass.candidates.data(), pass.candidates.size(),
                        roots.data(), limits.data(),    roots.size(),           budget,
                        exact_trees};
    now.next = now.moves = 0;
    while (GoesOn(device, stop) && now.next < search.count && now.steps < budget) {
      const Checkpoint before = now;
      const Buffer<Checkpoint> after = Tabulate<Checkpoint>(device, 1, [=] KNASTER_KERNEL(uint64_t) {
        Checkpoint checkpoint = before;
        Search(search).Resume(checkpoint);
        return checkpoint;
      });
      now = device.Read(after.data());
    }
    if (now.moves == 0) break;
    changed = true;
    MeasureHeights(device, walker.prices.view, walker.choices, stop);
  }
  walker.stamp = now.stamp;
  return changed;
}

}  // namespace

template <typename Device>
double ShareSubterms(Device& device, const egraph::EGraph& egraph, const Prices& prices, Labels choices,
                     const Buffer<ClassIndex>& roots, bool exact_trees, const StopCheck& stop, Buffer<double>& costs) {
  Walkers walkers = NewWalkers(device, prices, choices, roots.size());
  Buffer<double> apart = CostsApart(device, walkers, roots, stop);
  if (RunPasses(device, egraph, walkers.first, roots, apart, exact_trees, stop)) {
    apart = CostsApart(device, walkers, roots, stop);
  }
  // The sums are in another order than the tree's, so rounding alone could make one the greater.
  const double* dag_cost = apart.data();
  double* cost = costs.data();
  device.ForEach(roots.size(), [=] KNASTER_KERNEL(uint64_t i) { cost[i] = Min(cost[i], dag_cost[i]); });
  return CostTogether(device, walkers, roots);
}
KNASTER_INSTANTIATE(ShareSubterms);

}  // namespace knaster::extraction
