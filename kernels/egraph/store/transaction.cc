#include "kernels/egraph/store/transaction.h"

#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/index/indexes.h"
#include "kernels/egraph/store/class_ids.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {
namespace {

// But for `raised`, ids and costs only fall, so the greatest old value is the first, and entries can be undone in any
// order.
template <typename Device>
void UndoLogs(Device& device, EGraph& egraph, const Journal& journal) {
  const Progress logged = device.Read(journal.progress.data());
  const View view(egraph);
  const Rename* raised = journal.raised.data();
  device.ForEach(journal.raised.size(),
                 [=] KNASTER_KERNEL(uint64_t i) { atomic::Store(view.classes[raised[i].root].id, raised[i].old_id); });
  const Merge* merges = journal.merges.data();
  device.ForEach(logged.merges,
                 [=] KNASTER_KERNEL(uint64_t i) { view.classes[merges[i].loser].link = Class::kRoot | 1; });
  const Rename* renames = journal.renames.data();
  device.ForEach(logged.renames,
                 [=] KNASTER_KERNEL(uint64_t i) { atomic::Max(view.classes[renames[i].root].id, renames[i].old_id); });
  const RowIndex* collapsed = journal.collapsed.data();
  device.ForEach(logged.collapsed, [=] KNASTER_KERNEL(uint64_t i) { view.rows[collapsed[i]].slot = Row::kDetached; });
  const Inheritance* inheritances = journal.inheritances.data();
  uint64_t* costs = egraph.extent.has_costs ? egraph.costs.data() : nullptr;
  device.ForEach(logged.inheritances, [=] KNASTER_KERNEL(uint64_t i) {
    const Inheritance inherited = inheritances[i];
    if (costs != nullptr) atomic::Max(costs[inherited.row], inherited.old_cost);
    if (inherited.became_subsumed) atomic::And(view.rows[inherited.row].shape, ~Row::kSubsumed);
  });
}

template <typename Device>
void RollBack(Device& device, EGraph& egraph, Journal& journal) {
  const AnyDevice::Unstoppable unstoppable(device);
  if (journal.reached_old_entries) UndoLogs(device, egraph, journal);
  ForgetClasses(device, egraph, journal.before.classes);
  egraph.extent = journal.before;
  if (journal.reached_old_entries) {
    const View view(egraph);
    Progress* progress = journal.progress.data();
    device.ForEach(egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t row) { view.rows[row].shape &= ~Row::kDuplicate; });
    device.Once([=] KNASTER_KERNEL() { progress->duplicates = 0; });
    RehashInPlace(device, egraph, journal);
    egraph.index.slots_used = journal.seen.slots_used;
    egraph.index.uses_stale = true;
  }
  device.Wait().IgnoreError();
}

void UpdateCounts(EGraph& egraph, const Progress& done) {
  egraph.extent.live_rows -= done.collapsed;
  egraph.extent.live_classes -= done.merges;
  egraph.extent.duplicates = done.duplicates;
  egraph.index.slots_used = done.slots_used;
  egraph.index.added_uses = done.added_uses;
}

// Adds the index in each of a log's first `count` entries, if it is below `end`.
template <typename Entry, typename IndexOf>
void ListOld(AnyDevice& device, const Buffer<Entry>& log, uint64_t count, IndexOf index_of, uint64_t end,
             std::vector<uint32_t>& indexes) {
  std::vector<Entry> entries(count);
  device.Read(log.data(), std::span(entries));
  for (const Entry& entry : entries) {
    if (const uint32_t index = std::invoke(index_of, entry); index < end) indexes.push_back(index);
  }
}

// The roots that won a merge or that a new row uses.
template <typename Device>
Buffer<ClassIndex> ListReweighed(Device& device, const EGraph& egraph, const Journal& journal) {
  const View view(egraph);
  const Merge* merges = journal.merges.data();
  const uint64_t merge_count = journal.seen.merges;
  const Extent before = journal.before;
  return Collect<ClassIndex>(device, merge_count + egraph.extent.rows - before.rows,
                             merge_count + egraph.extent.children - before.children,
                             [=] KNASTER_KERNEL(uint64_t i, auto& out) {
                               if (i < merge_count) return out.Put(view.Find(merges[i].loser));
                               const RowKey key = view.Key(before.rows + i - merge_count);
                               for (uint32_t child = 0; child < key.arity; ++child)
                                 out.Put(view.Find(key.children[child]));
                             });
}

template <typename Device>
absl::StatusOr<Touched> ListTouchedEntries(Device& device, const EGraph& egraph, const Journal& journal) {
  const Progress& done = journal.seen;
  const Extent& before = journal.before;
  Touched touched;
  touched.before = before;
  ListOld(device, journal.collapsed, done.collapsed, std::identity(), before.rows, touched.rows);
  ListOld(device, journal.inheritances, done.inheritances, &Inheritance::row, before.rows, touched.rows);
  ListOld(device, journal.merges, done.merges, &Merge::loser, before.classes, touched.classes);
  ListOld(device, journal.renames, done.renames, &Rename::root, before.classes, touched.classes);
  ListOld(device, journal.raised, journal.raised.size(), &Rename::root, before.classes, touched.classes);
  touched.all_reweighed = journal.rebuilt_uses;
  if (!touched.all_reweighed) {
    const Buffer<ClassIndex> roots = ListReweighed(device, egraph, journal);
    ListOld(device, roots, roots.size(), std::identity(), before.classes, touched.reweighed);
  }
  KNASTER_RETURN_IF_ERROR(device.status());
  return touched;
}

}  // namespace

template <typename Device>
absl::Status Transact(Device& device, EGraph& egraph, absl::FunctionRef<absl::Status(Journal&)> change,
                      const Approval& approve) {
  Journal journal;
  journal.before = egraph.extent;
  journal.seen.duplicates = egraph.extent.duplicates;
  journal.seen.slots_used = egraph.index.slots_used;
  journal.seen.added_uses = egraph.index.added_uses;
  journal.progress = device.UploadOne(journal.seen);
  KNASTER_RETURN_IF_ERROR(device.status());

  absl::Status status = change(journal);
  // A failed device explains whatever the change made of its zeros.
  if (!device.Wait().ok()) status = device.status();
  if (status.ok()) {
    UpdateCounts(egraph, journal.seen);
    if (approve) status.Update(approve([&] { return ListTouchedEntries(device, egraph, journal); }));
  }
  if (!status.ok()) {
    RollBack(device, egraph, journal);
  } else if (egraph.extent.duplicates == 0) {
    egraph.duplicates = {};
  }
  return status;
}
KNASTER_INSTANTIATE(Transact);

}  // namespace knaster::egraph
