#include "kernels/egraph/edit/weights.h"

#include "kernels/device/rounds.h"
#include "kernels/device/target.h"
#include "kernels/egraph/index/class_lists.h"
#include "kernels/egraph/store/journal.h"

namespace knaster::egraph {
namespace {

struct Weighing {
  template <typename Visit>
  KNASTER_HD void ForEachMention(uint64_t i, Visit visit) const {
    const RowIndex row = i < altered_count ? altered[i] : RowIndex(first + i - altered_count);
    if (i >= altered_count || view.IsLive(row)) visit(view.rows[row].eclass);
    if (i < altered_count) return;
    const RowKey key = view.Key(row);
    for (uint32_t child = 0; child < key.arity; ++child) visit(key.children[child]);
  }

  View view;
  const RowIndex* altered;
  uint64_t altered_count;
  uint64_t first;
};

// Neighbouring rows tend to mention the same classes, and an atomic costs a CPU more than all else here. So an item
// takes a stretch of rows, and holds each sum back until another class needs its place.
struct AddWeights {
  static constexpr uint32_t kRowsPerItem = kForGpu ? 2 : 2048;
  static constexpr uint32_t kPlaces = kForGpu ? 1 : 512;

  struct Sum {
    ClassIndex eclass;
    uint32_t mentions;
  };

  KNASTER_HD void operator()(uint64_t item) const {
    Sum sums[kPlaces] = {};
    for (uint64_t i = item * kRowsPerItem, end = Min(i + kRowsPerItem, count); i < end; ++i) {
      weighing.ForEachMention(i, [&](ClassIndex index) {
        Sum& sum = sums[index % kPlaces];
        if (sum.eclass != index) {
          PrefetchToWrite(&weighing.view.classes[index]);
          Add(atomic::Replace(sum, {index, 0}));
        }
        ++sum.mentions;
      });
    }
    for (const Sum& sum : sums) Add(sum);
  }

  KNASTER_HD void Add(Sum sum) const {
    if (sum.mentions > 0) atomic::Add(weighing.view.classes[weighing.view.Find(sum.eclass)].weight, sum.mentions);
  }

  Weighing weighing;
  uint64_t count;
};

struct WeighRows {
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    if (journal.floor.classes > 0) {
      executor.ForEach(count, [*this] KNASTER_KERNEL(uint64_t i, auto& log) { Record(i, log); }, journal.sink);
    }
    const auto add_alone = [*this] KNASTER_KERNEL(uint64_t i) { AddAlone(i); };
    if constexpr (Executor::kOneThread) {
      executor.ForEach(count, add_alone);
    } else {
      executor.ForEach(Count::Heavy(DivideUp(count, AddWeights::kRowsPerItem), AddWeights::kRowsPerItem),
                       AddWeights{weighing, count});
    }
  }

  KNASTER_HD void AddAlone(uint64_t i) const {
    weighing.ForEachMention(i, [&](ClassIndex index) { ++weighing.view.classes[weighing.view.Find(index)].weight; });
  }

  template <typename Log>
  KNASTER_HD void Record(uint64_t i, Log& log) const {
    weighing.ForEachMention(i, [&](ClassIndex index) {
      const ClassIndex leader = weighing.view.Find(index);
      journal.Record(log, leader, Field::kWeight, weighing.view.classes[leader].weight);
    });
  }

  Weighing weighing;
  Journal journal;
  uint64_t count;
};

}  // namespace

template <typename Device>
void Weigh(Device& device, EGraph& egraph, std::span<const RowIndex> altered) {
  Extent& extent = egraph.extent;
  const uint64_t rows = extent.rows - extent.weighed_rows;
  const uint64_t count = altered.size() + rows;
  if (count == 0) return;
  ReserveJournal(device, egraph, count + extent.children - extent.weighed_children);
  const Weighing weighing{View(egraph), altered.data(), altered.size(), extent.weighed_rows};
  RunRound(device, count, WeighRows{weighing, Journal(egraph), count});
  extent.weighed_rows = extent.rows;
  extent.weighed_children = extent.children;
}
KNASTER_INSTANTIATE(Weigh);

template <typename Device>
void AccountForAssignments(Device& device, EGraph& egraph) {
  Workspace& work = egraph.work;
  const uint64_t first = std::exchange(work.accounted_count, work.altered_count);
  if (!std::exchange(work.has_assigned, false)) return;
  const std::span<const RowIndex> assigned(work.altered.data() + first, work.altered_count - first);
  egraph.extent.assignments += assigned.size();
  Weigh(device, egraph, assigned);
  for (const ListKind kind : {ListKind::kUses, ListKind::kMembers}) ExtendLists(device, egraph, kind, assigned);
}
KNASTER_INSTANTIATE(AccountForAssignments);

}  // namespace knaster::egraph
