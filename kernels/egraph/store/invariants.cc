#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/index/class_lists.h"
#include "kernels/egraph/index/table_logs.h"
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

// Lists may have a row more than once, and rows that have left.
template <typename Device>
absl::Status CheckLists(Device& device, const EGraph& egraph, ListKind kind) {
  if (!ListsOf(egraph, kind).built()) return absl::OkStatus();
  const View view(egraph);
  const ListView lists(ListsOf(egraph, kind));
  const bool is_weighed = egraph.extent.weighed_rows == egraph.extent.rows;
  const uint64_t too_long = CountIf(device, egraph.extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
    uint64_t length = 0;
    if (view.IsLeader(ClassIndex(i))) lists.Walk(ClassIndex(i), [&](RowIndex) { return ++length > 0; });
    return is_weighed && length >= view.classes[i].weight;
  });
  const uint64_t unlisted = CountIf(device, egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    const auto row = RowIndex(i);
    bool is_missing = false;
    for (uint32_t column = 0; column <= view.Arity(row) && view.IsLive(row); ++column) {
      if ((column == view.Arity(row) && !view.Has(row, Row::kFunction)) != (kind == ListKind::kMembers)) continue;
      bool is_listed = false;
      lists.Walk(view.Find(view.Column(row, column)), [&](RowIndex listed) { return !(is_listed = listed == row); });
      is_missing |= !is_listed;
    }
    return is_missing;
  });
  KNASTER_RETURN_IF_ERROR(Require(too_long == 0, "a leader's weight bounds its lists"));
  return Require(unlisted == 0, "a leader's lists have all its rows");
}

template <typename Device>
absl::Status CheckTime(Device& device, const EGraph& egraph) {
  const View view(egraph);
  const Epoch* stamps = egraph.extent.keeps_time() ? egraph.stamps.data() : nullptr;
  const Epoch epoch = egraph.extent.epoch;
  const uint64_t wrong = CountIf(device, egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    const auto row = RowIndex(i);
    bool is_wrong = stamps != nullptr && (stamps[i] >= epoch || (stamps[i] != kNever) != view.IsLive(row));
    for (uint32_t column = 0; column <= view.Arity(row) && view.canonical && view.IsLive(row); ++column) {
      is_wrong |= !view.IsLeader(view.Column(row, column));
    }
    return is_wrong;
  });
  KNASTER_RETURN_IF_ERROR(Require(wrong == 0, "live rows have stamps, and in a canonical e-graph mention leaders"));
  for (const TableLog& table : egraph.indexes->tables) {
    if (!table.built()) continue;
    const LogView log(egraph, table);
    const uint32_t op = table.op;
    const uint64_t logged =
        CountIf(device, table.size(), [=] KNASTER_KERNEL(uint64_t i) { return log.RowAt(i) != kNoRow; });
    const uint64_t live = CountIf(device, egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
      return view.rows[i].op == op && !view.Has(RowIndex(i), Row::kDead | Row::kLiteral);
    });
    KNASTER_RETURN_IF_ERROR(Require(logged == live && live == table.live_rows(), "a log has its table's live rows"));
  }
  return absl::OkStatus();
}

}  // namespace

template <typename Device>
absl::Status CheckInvariants(Device& device, const EGraph& egraph) {
  const HashCons hash_cons(egraph);
  const View view(egraph);
  const Extent& extent = egraph.extent;
  const RowIndex* duplicates = egraph.duplicates.data();
  const auto is_copy = [=] KNASTER_KERNEL(uint64_t i) {
    return view.IsLive(RowIndex(i)) && hash_cons.FirstCopy(RowIndex(i)) != i;
  };

  const uint64_t misplaced = CountIf(device, extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    const auto row = RowIndex(i);
    if (!view.IsLive(row)) return view.rows[row].slot != Row::kDetached;
    const RowIndex first = hash_cons.LookUp(hash_cons.KeyOf(row));
    const bool flagged = view.rows[row].shape & Row::kDuplicate;
    return first > row || view.rows[row].slot >= hash_cons.size || hash_cons.FirstCopy(row) != first ||
           flagged != (first < row);
  });
  KNASTER_RETURN_IF_ERROR(Require(misplaced == 0, "the hash-cons leads from each live row to its first copy"));
  const uint64_t copies = CountIf(device, extent.rows, is_copy);
  const uint64_t listed =
      CountIf(device, extent.duplicates, [=] KNASTER_KERNEL(uint64_t i) { return is_copy(duplicates[i]); });
  const uint64_t live =
      CountIf(device, extent.rows, [=] KNASTER_KERNEL(uint64_t i) { return view.IsLive(RowIndex(i)); });
  const uint64_t leaders =
      CountIf(device, extent.classes, [=] KNASTER_KERNEL(uint64_t i) { return view.IsLeader(ClassIndex(i)); });
  const uint64_t used = CountIf(
      device, hash_cons.size, [=] KNASTER_KERNEL(uint64_t slot) { return hash_cons.slots[slot] != HashCons::kEmpty; });
  KNASTER_RETURN_IF_ERROR(device.status());
  KNASTER_RETURN_IF_ERROR(
      Require(copies == extent.duplicates && listed == copies, "the duplicates list the later copies"));
  KNASTER_RETURN_IF_ERROR(Require(live == extent.live_rows && leaders == extent.live_classes, "the counts are true"));
  KNASTER_RETURN_IF_ERROR(
      Require(used == egraph.status.slots_used && used <= hash_cons.Room(), "the hash-cons has room"));
  KNASTER_RETURN_IF_ERROR(CheckLists(device, egraph, ListKind::kUses));
  KNASTER_RETURN_IF_ERROR(CheckLists(device, egraph, ListKind::kMembers));
  KNASTER_RETURN_IF_ERROR(CheckTime(device, egraph));
  return device.status();
}
KNASTER_INSTANTIATE(CheckInvariants);

}  // namespace knaster::egraph
