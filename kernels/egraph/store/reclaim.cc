#include "kernels/egraph/store/reclaim.h"

#include "kernels/device/primitives.h"
#include "kernels/egraph/edit/insert.h"
#include "kernels/egraph/edit/weights.h"
#include "kernels/egraph/facts/compact.h"
#include "kernels/egraph/store/class_ids.h"
#include "kernels/egraph/store/id_map.h"

namespace knaster::egraph {
namespace {

// A compaction must free one part in this many.
constexpr uint64_t kLeastShare = 3;

template <typename Device>
uint64_t CountBits(Device& device, const Buffer<uint32_t>& bits) {
  const uint32_t* words = bits.data();
  return Reduce<Sum>(device, bits.size(), [=] KNASTER_KERNEL(uint64_t i, auto& sum) { sum.Put(PopCount(words[i])); });
}

// The leaders that something leads to: a fact, a row other than a literal's, one of the roots, or a pinned class.
template <typename Device>
Buffer<uint32_t> MarkUsedLeaders(Device& device, const EGraph& egraph) {
  const Extent extent = egraph.extent;
  const View view(egraph);
  const IdMap map(egraph);
  const ClassIndex* roots = egraph.roots.data();
  Buffer<uint32_t> bits = device.template Zeros<uint32_t>(WordsFor(extent.classes));
  uint32_t* used = bits.data();
  device.ForEach(extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    const auto row = RowIndex(i);
    if (row >= extent.pinned_rows && view.Has(row, Row::kDead | Row::kLiteral)) return;
    for (uint32_t column = 0, arity = view.Arity(row); column <= arity; ++column) {
      const ClassIndex index = view.Column(row, column);
      ClaimBit(used, view.IsLive(row) ? view.Resolve(index) : view.Find(index));
    }
  });
  device.ForEach(extent.roots, [=] KNASTER_KERNEL(uint64_t i) { ClaimBit(used, view.Find(roots[i])); });
  MarkMentioned(device, egraph.facts, Mention::kClasses, used);
  // Two ids that are known to be equal must stay so.
  device.ForEach(extent.published_classes, [=] KNASTER_KERNEL(uint64_t i) {
    const auto index = ClassIndex(i);
    const bool is_alias = !view.classes[i].flags && map.OwnId(index) != view.Representative(index);
    if (is_alias || i < extent.pinned_classes) ClaimBit(used, view.Find(index));
  });
  return bits;
}

}  // namespace

template <typename Device>
std::optional<Swept> Sweep(Device& device, const EGraph& egraph, StringSizes strings) {
  const Extent extent = egraph.extent;
  const uint64_t dead_facts = egraph.facts.size - egraph.facts.live;
  const uint64_t dead = extent.rows - extent.live_rows + dead_facts;
  // An assignment leaves the weights higher, and only a compaction lowers them again.
  const bool must_weigh = extent.assignments > kMostRows / 2;
  const uint64_t all = extent.rows + extent.classes + egraph.facts.size;
  // Rows and strings differ in size, so the wide rows and the strings may decide alone.
  const bool has_wide_garbage = dead > extent.dead_when_swept && extent.wide_children > 8 * all;
  const bool has_long_strings = strings.bytes > 32 * all;
  // Literals that no row has ever mentioned are few enough to ignore while they are outnumbered.
  const uint64_t suspects = Max(dead, extent.classes - extent.live_classes) + extent.assignments +
                            (2 * extent.literals - Min(2 * extent.literals, extent.live_rows + egraph.facts.live));
  const uint64_t most_freed = dead + extent.literals + extent.classes - extent.pinned_classes;
  const bool may_pay = suspects * kLeastShare >= extent.rows + egraph.facts.size && most_freed * kLeastShare >= all;
  if (!may_pay && !has_wide_garbage && !has_long_strings && !must_weigh) return std::nullopt;

  const View view(egraph);
  const IdMap map(egraph);
  const Buffer<uint32_t> used_leaders = MarkUsedLeaders(device, egraph);
  const uint32_t* used = used_leaders.data();
  Swept swept{.string_count = strings.count};
  swept.classes = BitsWhere(device, extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
    const auto index = ClassIndex(i);
    const ClassIndex leader = view.Find(index);
    const bool is_seen = i < extent.published_classes && !view.classes[i].flags;
    return HasBit(used, leader) && (leader == index || is_seen || map.OwnId(index) == view.classes[leader].id);
  });
  swept.strings = device.template Zeros<uint32_t>(WordsFor(strings.count));
  uint32_t* used_strings = swept.strings.data();
  swept.rows = BitsWhere(device, extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    const Row& row = view.rows[i];
    if (!(row.shape & Row::kLiteral)) return i < extent.pinned_rows || !(row.shape & Row::kDead);
    if (!HasBit(used, row.eclass)) return false;
    if (LiteralOf(row).type == Type::kString) ClaimBit(used_strings, LiteralOf(row).bits);
    return true;
  });
  MarkMentioned(device, egraph.facts, Mention::kStrings, used_strings);
  const uint64_t freed = all - egraph.facts.live - CountBits(device, swept.rows) - CountBits(device, swept.classes);
  const uint64_t freed_strings = strings.count - CountBits(device, swept.strings);
  const bool pays = freed * kLeastShare >= all || has_wide_garbage || (freed_strings > 0 && has_long_strings);
  return device.ok() && (pays || must_weigh) ? std::optional(std::move(swept)) : std::nullopt;
}
KNASTER_INSTANTIATE(Sweep);

namespace {

template <typename Device>
void CopyClasses(Device& device, const EGraph& egraph, const Buffer<uint64_t>& class_ranks, Ranks classes,
                 EGraph& copy) {
  Extent& extent = copy.extent;
  const View from(egraph);
  const IdMap map(egraph);
  Reserve(device, copy.classes, 0, extent.classes);
  Buffer<ClassId> all_ids = device.template Allocate<ClassId>(extent.classes);
  Class* to = copy.classes.data();
  ClassId* ids = all_ids.data();
  ForEachRanked(device, classes.bits, class_ranks, [=] KNASTER_KERNEL(uint64_t i, uint64_t rank) {
    const auto index = ClassIndex(i);
    to[rank] = {ClassIndex(classes.Of(from.Find(index))), from.classes[i].id, 1, from.classes[i].flags};
    ids[rank] = map.OwnId(index);
  });
  extent.live_classes =
      Reduce<Sum>(device, extent.classes, [=] KNASTER_KERNEL(uint64_t i, auto& sum) { sum.Put(to[i].parent == i); });
  extent.direct_ids =
      Min(extent.classes, FindFirst(device, extent.classes, [=] KNASTER_KERNEL(uint64_t i) { return ids[i] != i; }));
  extent.mapped_ids = extent.classes - extent.direct_ids;
  Reserve(device, copy.own_ids, 0, extent.mapped_ids);
  device.Copy(ids + extent.direct_ids, extent.mapped_ids, copy.own_ids.data());
  if (extent.mapped_ids > 0) MapIds(device, copy, extent.mapped_ids);

  const auto dropped_id = [=] KNASTER_KERNEL(uint64_t i, auto& extreme) {
    if (!HasBit(classes.bits, i)) extreme.Put(uint64_t{map.OwnId(ClassIndex(i))} + 1);
  };
  if (const uint64_t end = Reduce<Greatest>(device, egraph.extent.classes, dropped_id); end > 0) {
    const uint64_t begin = Reduce<Least>(device, egraph.extent.classes, dropped_id) - 1;
    extent.vacant_begin = extent.vacant_end == 0 ? begin : Min(extent.vacant_begin, begin);
    extent.vacant_end = Max(extent.vacant_end, end);
  }
  const uint64_t published = egraph.extent.published_classes;
  extent.published_classes = Reduce<Sum>(device, WordsFor(published), [=] KNASTER_KERNEL(uint64_t word, auto& sum) {
    sum.Put(PopCount(classes.bits[word] & BitsInRange(word, published)));
  });
}

// A row as the copy is to have it.
struct RenumberedKey {
  KNASTER_HD uint32_t op() const { return key.op; }
  KNASTER_HD uint32_t arity() const { return key.arity; }
  KNASTER_HD ClassIndex Child(uint32_t i) const { return LeaderOf(key.children[i]); }
  KNASTER_HD uint64_t Bits() const { return bits; }
  KNASTER_HD ClassIndex LeaderOf(ClassIndex index) const {
    return ClassIndex(classes.Of(is_live ? view.Resolve(index) : view.Find(index)));
  }

  const View& view;
  const Ranks& classes;
  RowKey key;
  uint64_t bits;
  bool is_live;
};

template <typename Device>
void CopyRows(Device& device, const EGraph& egraph, const Swept& swept, Ranks classes, Ranks strings, EGraph& copy) {
  Extent& extent = copy.extent;
  const View from(egraph);
  const uint32_t* kept = swept.rows.data();
  Buffer<Growth> sums = device.UploadOne(Growth{});
  if (!device.ok()) return;
  Growth* sum = sums.data();
  device.ForEach(
      egraph.extent.rows,
      [=] KNASTER_KERNEL(uint64_t i, auto& live, auto& literals, auto& children, auto& wide_children) {
        if (!HasBit(kept, i)) return;
        Growth own;
        own.AddRow(from.Arity(RowIndex(i)), false, from.Has(RowIndex(i), Row::kLiteral));
        live.Put(from.IsLive(RowIndex(i)));
        literals.Put(own.literals);
        children.Put(own.children);
        wide_children.Put(own.wide_children);
      },
      Sum{&sum->rows}, Sum{&sum->literals}, Sum{&sum->children}, Sum{&sum->wide_children});
  const Growth sizes = device.Read(sum);
  const Buffer<uint64_t> row_ranks = RankWords(device, kept, swept.rows.size());
  extent.rows = extent.refreshed_rows = TotalOf(device, row_ranks);
  extent.live_rows = sizes.rows;
  extent.literals = sizes.literals;
  extent.children = sizes.children;
  extent.wide_children = sizes.wide_children;
  Arrays::ForEachArray([&](auto size_of, auto& array) { Reserve(device, array, 0, size_of(extent)); }, copy);
  const bool has_wide = extent.wide_children > 0;
  const Buffer<uint64_t> wide_offsets =
      Offsets(device, has_wide ? egraph.extent.rows : 0,
              [=] KNASTER_KERNEL(uint64_t i) { return HasBit(kept, i) ? WideChildren(from.Arity(RowIndex(i))) : 0; });
  const uint64_t* wide_before = wide_offsets.data();
  const RowWriter writer(copy);
  const uint64_t* costs = egraph.costs.data();
  const Epoch* from_stamps = egraph.stamps.data();
  Epoch* stamps = extent.keeps_time() ? copy.stamps.data() : nullptr;
  ForEachRanked(device, kept, row_ranks, [=] KNASTER_KERNEL(uint64_t i, uint64_t rank) {
    const Row& row = from.rows[i];
    const Literal literal = row.shape & Row::kLiteral ? LiteralOf(row) : Literal{};
    const RenumberedKey key{from, classes, from.Key(RowIndex(i)),
                            literal.type == Type::kString ? strings.Of(literal.bits) : literal.bits,
                            from.IsLive(RowIndex(i))};
    writer.WriteRow(RowIndex(rank), key, row.shape & ~kMostChildren, key.LeaderOf(row.eclass), Row::kDetached,
                    has_wide ? wide_before[i] : 0);
    if (writer.costs != nullptr) writer.costs[rank] = costs[i];
    if (stamps != nullptr) stamps[rank] = from_stamps[i];
  });
}

}  // namespace

template <typename Device>
void Compact(Device& device, EGraph& egraph, const Swept& swept) {
  EGraph copy;
  Extent& extent = copy.extent = egraph.extent;
  const Buffer<uint64_t> class_ranks = RankWords(device, swept.classes.data(), swept.classes.size());
  const Ranks classes{swept.classes.data(), class_ranks.data()};
  extent.classes = TotalOf(device, class_ranks);
  extent.weighed_rows = extent.weighed_children = extent.assignments = 0;
  extent.canonical = true;
  CopyClasses(device, egraph, class_ranks, classes, copy);
  const Buffer<uint64_t> string_ranks = RankWords(device, swept.strings.data(), swept.strings.size());
  const Ranks strings{swept.strings.data(), string_ranks.data()};
  CopyRows(device, egraph, swept, classes, strings, copy);
  copy.facts = CopyLiveFacts(device, egraph.facts, classes, strings);

  const View from(egraph);
  const ClassIndex* from_roots = egraph.roots.data();
  const Epoch* from_stamps = egraph.root_stamps.data();
  ClassIndex* roots = copy.roots.data();
  Epoch* stamps = extent.keeps_time() ? copy.root_stamps.data() : nullptr;
  const auto latest = Epoch(extent.epoch - 1);
  device.ForEach(extent.roots, [=] KNASTER_KERNEL(uint64_t i) {
    roots[i] = ClassIndex(classes.Of(from.Find(from_roots[i])));
    if (stamps != nullptr) stamps[i] = from.IsLeader(from_roots[i]) ? from_stamps[i] : latest;
  });
  // What has made so much garbage tends to need the room again, so the hash-cons stays unless it is far too large.
  if (egraph.slots.size() > HashCons::SlotsFor(3 * extent.rows)) {
    copy.slots = device.template Allocate<uint32_t>(HashCons::SlotsFor(2 * extent.rows));
  }
  StageCounts(device, copy, uint64_t{0});
  if (!device.Wait().ok()) return;

  if (copy.slots.empty()) copy.slots = std::move(egraph.slots);
  egraph = std::move(copy);
  const AnyDevice::Unstoppable unstoppable(device);
  Rehash(device, egraph, 0, 0);
  if (egraph.extent.keeps_time()) egraph.status.journaled_revision = egraph.status.revision;
  egraph.status.rewritten = true;
}
KNASTER_INSTANTIATE(Compact);

}  // namespace knaster::egraph
