#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/edit/rebuild_phases.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/store/hash_cons.h"

namespace knaster::egraph {
namespace {

absl::Status Require(bool holds, const char* invariant) {
  return holds ? absl::OkStatus() : absl::InternalError(absl::StrCat("e-graph invariant broken: ", invariant));
}

template <typename Device, typename Predicate>
uint64_t CountIf(Device& device, uint64_t count, Predicate holds) {
  return Reduce<Sum>(device, count, [=] KNASTER_KERNEL(uint64_t i, auto& sum) { sum.Put(holds(i)); });
}

// Counts a ring's uses, and those of them whose rows are live.
struct UseCounter {
  KNASTER_HD void Put(RowIndex row) {
    ++all;
    live += view.IsLive(row);
  }
  View view;
  uint64_t all = 0;
  uint64_t live = 0;
};

template <typename Device>
absl::Status CheckUses(Device& device, const EGraph& egraph) {
  const View view(egraph);
  Buffer<uint32_t> counts = device.template Zeros<uint32_t>(egraph.extent.classes);
  uint32_t* expected = counts.data();
  device.ForEach(egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t row) {
    const RowKey key = view.Key(row);
    for (uint32_t i = 0; i < key.arity; ++i) atomic::Add(expected[view.Find(key.children[i])], view.IsLive(row));
  });
  const AbsorbLosers<> rings{view, nullptr, egraph.uses.data(), egraph.added_uses.data(), true};
  const uint64_t wrong = CountIf(device, egraph.extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
    if (view.Find(i) != i) return false;
    UseCounter uses{view};
    rings.ListUses(i, uses);
    return uses.live != expected[i] || uses.all >= (view.classes[i].link & ~Class::kRoot);
  });
  return Require(wrong == 0, "a root's ring has all its uses, and its weight bounds them");
}

}  // namespace

template <typename Device>
absl::Status CheckInvariants(Device& device, const EGraph& egraph) {
  const HashCons table(egraph);
  const View view(egraph);
  const Extent& extent = egraph.extent;
  const RowIndex* duplicates = egraph.duplicates.data();
  const auto is_copy = [=] KNASTER_KERNEL(uint64_t row) { return view.IsLive(row) && table.FirstCopy(row) != row; };

  const uint64_t misplaced = CountIf(device, extent.rows, [=] KNASTER_KERNEL(uint64_t row) {
    if (!view.IsLive(row)) return false;
    const RowIndex first = table.LookUp(view.Key(row));
    const bool flagged = view.rows[row].shape & Row::kDuplicate;
    return first > row || view.rows[row].slot >= table.size || table.FirstCopy(row) != first ||
           flagged != (first < row);
  });
  KNASTER_RETURN_IF_ERROR(Require(misplaced == 0, "the hash-cons leads from each live row to its first copy"));
  const uint64_t copies = CountIf(device, extent.rows, is_copy);
  const uint64_t listed =
      CountIf(device, extent.duplicates, [=] KNASTER_KERNEL(uint64_t i) { return is_copy(duplicates[i]); });
  const uint64_t live = CountIf(device, extent.rows, [=] KNASTER_KERNEL(uint64_t row) { return view.IsLive(row); });
  const uint64_t roots = CountIf(device, extent.classes, [=] KNASTER_KERNEL(uint64_t i) { return view.Find(i) == i; });
  const uint64_t used =
      CountIf(device, table.size, [=] KNASTER_KERNEL(uint64_t slot) { return table.slots[slot] != HashCons::kEmpty; });
  KNASTER_RETURN_IF_ERROR(device.status());
  KNASTER_RETURN_IF_ERROR(
      Require(copies == extent.duplicates && listed == copies, "the duplicates list the later copies"));
  KNASTER_RETURN_IF_ERROR(Require(live == extent.live_rows && roots == extent.live_classes, "the counts are true"));
  KNASTER_RETURN_IF_ERROR(Require(used == egraph.index.slots_used && used <= table.Room(), "the hash-cons has room"));
  if (!egraph.index.uses_stale) KNASTER_RETURN_IF_ERROR(CheckUses(device, egraph));
  return device.status();
}
KNASTER_INSTANTIATE(CheckInvariants);

}  // namespace knaster::egraph
