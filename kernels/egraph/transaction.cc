#include "kernels/egraph/transaction.h"

#include "base/status_macros.h"
#include "kernels/device/target.h"
#include "kernels/egraph/class_ids.h"
#include "kernels/egraph/indexes.h"
#include "kernels/egraph/view.h"

namespace knaster::egraph {
namespace {

// Ids and costs only fall, so the greatest old value is the first, and entries can be undone in any order.
template <typename Device>
void UndoLogs(Device& device, EGraph& egraph, const Journal& journal) {
  const Progress logged = device.Read(journal.progress.data());
  const View view(egraph);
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

void Commit(EGraph& egraph, const Progress& done) {
  egraph.extent.live_rows -= done.collapsed;
  egraph.extent.live_classes -= done.merges;
  egraph.extent.duplicates = done.duplicates;
  egraph.index.slots_used = done.slots_used;
  egraph.index.added_uses = done.added_uses;
  if (done.duplicates == 0) egraph.duplicates = {};
}

}  // namespace

template <typename Device>
absl::Status Transact(Device& device, EGraph& egraph, absl::FunctionRef<absl::Status(Journal&)> change) {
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
    Commit(egraph, journal.seen);
  } else {
    RollBack(device, egraph, journal);
  }
  return status;
}
KNASTER_INSTANTIATE(Transact);

}  // namespace knaster::egraph
