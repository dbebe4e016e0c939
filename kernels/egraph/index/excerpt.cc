// A breadth-first search through the lists of members. Its arrays are sized by a guess, and it begins again with larger
// ones when they are full.
#include "kernels/egraph/index/excerpt.h"

#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/egraph/edit/insert.h"
#include "kernels/egraph/index/class_lists.h"

namespace knaster::egraph {
namespace {

constexpr uint64_t kFirstGuess = 256;
constexpr uint64_t kGuessGrowth = 8;

struct SearchCounts {
  // The classes before `opened` have had their rows listed.
  uint64_t opened;
  uint64_t classes;
  uint64_t rows;
};

struct SearchRound {
  KNASTER_HD bool IsFull(const SearchCounts& now) const { return Max(now.classes, now.rows) > room; }
  KNASTER_HD bool HasWork(const SearchCounts& now) const { return now.opened < now.classes && !IsFull(now); }
  KNASTER_HD bool IsNarrow(const SearchCounts& now) const { return now.classes - now.opened <= narrow_limit; }
  KNASTER_HD uint64_t Cost(const SearchCounts& now) const { return 16 + (now.classes - now.opened) / 64; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const SearchCounts& now) const {
    executor.ForEach(now.classes - now.opened, [*this, now] KNASTER_KERNEL(uint64_t i) {
      Open<Executor::kOneThread>(ClassIndex(classes[now.opened + i]));
    });
    executor.Once([*this, now] KNASTER_KERNEL() { progress->opened = now.classes; });
  }

  // Adds a row or a class to the set, and to its list if it is new. False once the lists are full. Threads that are
  // under way then may still fill the set, so a probe ends after one turn.
  template <bool kAlone>
  KNASTER_HD bool Add(uint32_t key, uint64_t* list, uint64_t& size, bool& is_new) const {
    uint32_t found = key;
    uint32_t probes = 0;
    Probe(HomeSlot(Scramble(key), slots), slots, [&](uint32_t slot) {
      found = atomic::CompareExchange<kAlone>(seen[slot], kNone, key);
      return found == kNone || found == key || ++probes == slots || atomic::Load<kAlone>(size) > room;
    });
    is_new = found != key;
    const uint64_t place = is_new ? atomic::Add<kAlone>(size, found == kNone ? 1 : room + 1) : 0;
    if (is_new && place < room) list[place] = key & ~ListNode::kClass;
    return place < room;
  }

  template <bool kAlone>
  KNASTER_HD bool AddClass(ClassIndex leader) const {
    bool is_new = false;
    return Add<kAlone>(leader | ListNode::kClass, classes, progress->classes, is_new);
  }

  template <bool kAlone>
  KNASTER_HD void Open(ClassIndex leader) const {
    members.Walk(leader, [&](RowIndex row) {
      if (!view.IsLive(row) || view.Resolve(view.rows[row].eclass) != leader) return true;
      bool is_new = false;
      bool fits = Add<kAlone>(row, rows, progress->rows, is_new);
      const RowKey key = view.Key(row);
      for (uint32_t i = 0; i < key.arity && is_new && fits; ++i) fits = AddClass<kAlone>(view.Resolve(key.children[i]));
      return fits;
    });
  }

  View view;
  ListView members;
  SearchCounts* progress;
  uint64_t room;
  uint64_t narrow_limit;
  uint32_t* seen;
  uint32_t slots;
  uint64_t* classes;
  uint64_t* rows;
};

struct ExcerptKey {
  KNASTER_HD uint32_t op() const { return key.op(); }
  KNASTER_HD uint32_t arity() const { return key.arity(); }
  KNASTER_HD uint64_t Bits() const { return key.Bits(); }
  KNASTER_HD ClassIndex Child(uint32_t i) const { return ClassIndex(LowerBound(classes, count, key.Child(i))); }

  StoredKey key;
  const uint64_t* classes;
  uint64_t count;
};

// `rows` and `classes` are sorted. The class after those stands for kNoClass.
template <typename Device>
Excerpt CopyOut(Device& device, const EGraph& egraph, const Buffer<uint64_t>& listed_rows,
                const Buffer<uint64_t>& listed_classes, const Buffer<ClassIndex>& asked) {
  const View view(egraph);
  const uint64_t* rows = listed_rows.data();
  const uint64_t* classes = listed_classes.data();
  const uint64_t count = listed_classes.size();
  Excerpt excerpt;
  EGraph& part = excerpt.egraph;
  Extent& extent = part.extent;
  extent.rows = extent.live_rows = listed_rows.size();
  extent.classes = extent.live_classes = count + 1;
  const Buffer<uint64_t> wide_offsets =
      Offsets(device, extent.rows, [=] KNASTER_KERNEL(uint64_t i) { return view.Arity(RowIndex(rows[i])); });
  const uint64_t* wide_before = wide_offsets.data();
  extent.children = extent.wide_children = TotalOf(device, wide_offsets);
  extent.most_children = egraph.extent.most_children;
  extent.has_costs = egraph.extent.has_costs;
  extent.literals = egraph.extent.literals > 0;
  Arrays::ForEachArray([&](auto size_of, auto& array) { device.Grow(array, 0, size_of(extent)); }, part);
  const RowWriter writer(part);
  const uint64_t* costs = egraph.costs.data();
  device.ForEach(count + 1, [=] KNASTER_KERNEL(uint64_t i) {
    writer.view.classes[i] = {ClassIndex(i), i < count ? view.classes[classes[i]].id : 0, 1, 0};
  });
  excerpt.rows = Tabulate<RowIndex>(device, extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    const auto row = RowIndex(rows[i]);
    const auto eclass = ClassIndex(LowerBound(classes, count, view.Resolve(view.rows[row].eclass)));
    writer.WriteRow(RowIndex(i), ExcerptKey{{view, view.Key(row)}, classes, count},
                    view.rows[row].shape & ~kMostChildren, eclass, Row::kDetached, wide_before[i]);
    if (writer.costs != nullptr) writer.costs[i] = costs[row];
    return row;
  });
  const ClassIndex* roots = asked.data();
  excerpt.roots = Tabulate<ClassIndex>(device, asked.size(), [=] KNASTER_KERNEL(uint64_t i) {
    return ClassIndex(LowerBound(classes, count, roots[i]));
  });
  return excerpt;
}

}  // namespace

template <typename Device>
std::optional<Excerpt> TakeExcerpt(Device& device, const EGraph& egraph, const Buffer<ClassIndex>& asked,
                                   uint64_t most) {
  if (asked.size() > most) return std::nullopt;
  const ListView members = ListsForReader(device, egraph, ListKind::kMembers);
  const ClassIndex* roots = asked.data();
  for (uint64_t room = Min(most, Max<uint64_t>(kFirstGuess, 2 * asked.size())); device.ok();
       room = Min(most, room * kGuessGrowth)) {
    Buffer<uint32_t> seen = device.template Allocate<uint32_t>(Min<uint64_t>(4 * room + 4, kNone));
    device.FillBytes(seen.data(), seen.size(), 0xFF);
    Buffer<uint64_t> classes = device.template Allocate<uint64_t>(room);
    Buffer<uint64_t> rows = device.template Allocate<uint64_t>(room);
    Buffer<SearchCounts> counts = device.UploadOne(SearchCounts{});
    if (!device.ok()) break;
    const SearchRound round{View(egraph),
                            members,
                            counts.data(),
                            room,
                            device.traits().narrow_limit / 16,
                            seen.data(),
                            static_cast<uint32_t>(seen.size()),
                            classes.data(),
                            rows.data()};
    device.ForEach(asked.size(), [=] KNASTER_KERNEL(uint64_t i) {
      if (roots[i] != kNoClass) round.AddClass<false>(roots[i]);
    });
    const SearchCounts done = RunRounds(device, round);
    if (round.IsFull(done) && room == most) break;
    if (round.IsFull(done)) continue;
    classes.Truncate(done.classes);
    rows.Truncate(done.rows);
    device.Sort(classes);
    device.Sort(rows);
    return CopyOut(device, egraph, rows, classes, asked);
  }
  return std::nullopt;
}
KNASTER_INSTANTIATE(TakeExcerpt);

}  // namespace knaster::egraph
