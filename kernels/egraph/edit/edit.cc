// The changes to an e-graph. Each checks all its input before it reaches an old entry.
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/egraph/edit/append.h"
#include "kernels/egraph/edit/insert.h"
#include "kernels/egraph/edit/pairs.h"
#include "kernels/egraph/edit/rebuild.h"
#include "kernels/egraph/edit/refresh.h"
#include "kernels/egraph/edit/rewrites.h"
#include "kernels/egraph/edit/weights.h"
#include "kernels/egraph/index/class_lists.h"
#include "kernels/egraph/store/class_ids.h"
#include "kernels/egraph/store/journal.h"
#include "kernels/egraph/store/reclaim.h"

namespace knaster::egraph {
namespace {

// `keys` are sorted.
template <typename Device>
absl::Status CheckSimultaneous(Device& device, const Buffer<uint64_t>& keys, const std::string& field) {
  const uint64_t* rewrites = keys.data();
  const uint64_t count = keys.size();
  const uint64_t repeat = FindFirst(
      device, count, [=] KNASTER_KERNEL(uint64_t i) { return i > 0 && High(rewrites[i - 1]) == High(rewrites[i]); });
  if (repeat != kNotFound) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, ": class ", High(device.Read(rewrites + repeat)), " is a source more than once"));
  }
  const uint64_t chained = FindFirst(device, count, [=] KNASTER_KERNEL(uint64_t i) {
    const uint64_t at = LowerBound(rewrites, count, Pack(Low(rewrites[i]), 0));
    return at < count && High(rewrites[at]) == Low(rewrites[i]);
  });
  if (chained != kNotFound) {
    return absl::InvalidArgumentError(absl::StrCat(field, ": class ", Low(device.Read(rewrites + chained)),
                                                   " is both a source and a target; CompactUnions resolves chains"));
  }
  return device.status();
}

template <typename Device>
absl::Status CheckAsGiven(Device& device, const ClassPairs& rewrites) {
  const ClassId* sources = rewrites.left.ids.data();
  const ClassId* targets = rewrites.right.ids.data();
  Buffer<uint64_t> keys = Tabulate<uint64_t>(device, rewrites.left.ids.size(),
                                             [=] KNASTER_KERNEL(uint64_t i) { return Pack(sources[i], targets[i]); });
  device.Sort(keys);
  return CheckSimultaneous(device, keys, rewrites.left.field);
}

// Old ids can hide a repeat or a chain. Rewrites that are already in effect are left out.
template <typename Device>
absl::StatusOr<ClassPairs> CheckAsResolved(Device& device, const EGraph& egraph,
                                           const Buffer<ClassIndex>& source_leaders,
                                           const Buffer<ClassIndex>& target_leaders, const std::string& field) {
  const View view(egraph);
  const ClassIndex* sources = source_leaders.data();
  const ClassIndex* targets = target_leaders.data();
  const uint64_t count = source_leaders.size();
  Buffer<uint64_t> keys = Collect<uint64_t>(device, count, count, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
    if (sources[i] != targets[i]) out.Put(Pack(view.classes[sources[i]].id, view.classes[targets[i]].id));
  });
  SortUnique(device, keys);
  KNASTER_RETURN_IF_ERROR(CheckSimultaneous(device, keys, field + ", with old ids resolved"));
  return Unpack(device, keys);
}

// Merging leaves the smallest id on each leader, but a rewrite's target keeps its own. It must be the last step.
template <typename Device>
void RestoreTargetIds(Device& device, EGraph& egraph, const Buffer<ClassIndex>& indexes, const Buffer<ClassId>& ids) {
  ReserveJournal(device, egraph, ids.size());
  const View view(egraph);
  const Journal journal(egraph);
  const ClassIndex* index = indexes.data();
  const ClassId* id = ids.data();
  device.ForEach(
      ids.size(),
      [=] KNASTER_KERNEL(uint64_t i, auto& log) {
        const ClassIndex leader = view.Find(index[i]);
        // Several sources may have one target.
        const ClassId before = atomic::Exchange(view.classes[leader].id, id[i]);
        if (before != id[i]) journal.Record(log, leader, Field::kId, before);
      },
      journal.sink);
}

template <typename Device>
uint64_t UniteLeaders(Device& device, EGraph& egraph, Buffer<ClassIndex> left, Buffer<ClassIndex> right,
                      uint64_t max_rounds) {
  const uint64_t count = left.size();
  const ClassIndex* lefts = left.data();
  const ClassIndex* rights = right.data();
  egraph.work.pairs =
      Tabulate<uint64_t>(device, count, [=] KNASTER_KERNEL(uint64_t i) { return Pack(lefts[i], rights[i]); });
  left = {};
  right = {};
  return Rebuild(device, egraph, count, max_rounds);
}

}  // namespace

template <typename Device>
absl::Status AddRows(Device& device, EGraph& egraph, Additions additions, const RowCheck& check) {
  const uint64_t first = egraph.extent.rows;
  KNASTER_RETURN_IF_ERROR(Append(device, egraph, std::move(additions)));
  if (check) KNASTER_RETURN_IF_ERROR(check({}, {}));
  EnterNewRows(device, egraph, first);
  return device.status();
}
KNASTER_INSTANTIATE(AddRows);

template <typename Device>
absl::StatusOr<EGraph> Create(Device& device, Additions contents) {
  EGraph egraph;
  KNASTER_RETURN_IF_ERROR(AddRows(device, egraph, std::move(contents)));
  egraph.duplicates.Truncate(egraph.extent.duplicates);
  egraph.duplicates = device.Clone(egraph.duplicates);
  Refresh(device, egraph);
  Weigh(device, egraph);
  // The first edit then costs what any other does.
  if (!IsWide(0, egraph.extent)) BuildLists(device, egraph, ListKind::kUses);
  CountIndexBytes(egraph);
  egraph.extent.pinned_classes = egraph.extent.classes;
  NoteSweep(egraph, {});
  FreeScratch(egraph);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return egraph;
}
KNASTER_INSTANTIATE(Create);

template <typename Device>
absl::StatusOr<Canonicalized> Canonicalize(Device& device, EGraph& egraph, Additions additions, ClassPairs merges,
                                           std::optional<uint64_t> max_rounds, const RowCheck& check) {
  KNASTER_RETURN_IF_ERROR(CheckPaired(merges));
  const uint64_t first = egraph.extent.rows;
  KNASTER_RETURN_IF_ERROR(Append(device, egraph, std::move(additions)));
  KNASTER_ASSIGN_OR_RETURN(Buffer<ClassIndex> left, ReviveClasses(device, egraph, merges.left));
  KNASTER_ASSIGN_OR_RETURN(Buffer<ClassIndex> right, ReviveClasses(device, egraph, merges.right));
  if (check) KNASTER_RETURN_IF_ERROR(check(left, right));
  EnterNewRows(device, egraph, first);
  Canonicalized result;
  result.rounds = UniteLeaders(device, egraph, std::move(left), std::move(right), max_rounds.value_or(UINT64_MAX));
  result.converged = CollapseIfConverged(device, egraph);
  Buffer<ClassId> retired = ListRetiredIds(device, egraph);
  // An early refresh frees the list of merges before the reply takes more memory. With a check, the e-graph may have
  // functions, whose values the caller must merge first.
  if (!check) Refresh(device, egraph);
  result.rewrites = ListRewrites(device, egraph, std::move(retired));
  KNASTER_RETURN_IF_ERROR(device.status());
  return result;
}
KNASTER_INSTANTIATE(Canonicalize);

template <typename Device>
absl::Status ApplyRewrites(Device& device, EGraph& egraph, ClassPairs rewrites, const RowCheck& check) {
  KNASTER_RETURN_IF_ERROR(CheckPaired(rewrites));
  KNASTER_RETURN_IF_ERROR(CheckAsGiven(device, rewrites));
  KNASTER_ASSIGN_OR_RETURN(Buffer<ClassIndex> sources, ReviveClasses(device, egraph, rewrites.left));
  Buffer<ClassId> new_targets = device.Clone(rewrites.right.ids);
  InternClasses(device, egraph, {.loose = &new_targets});
  KNASTER_ASSIGN_OR_RETURN(Buffer<ClassIndex> targets, ResolveClasses(device, egraph, rewrites.right));
  KNASTER_ASSIGN_OR_RETURN(const ClassPairs effective,
                           CheckAsResolved(device, egraph, sources, targets, rewrites.left.field));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassIndex> keepers, ResolveClasses(device, egraph, effective.right));
  if (check) KNASTER_RETURN_IF_ERROR(check(sources, targets));
  UniteLeaders(device, egraph, std::move(sources), std::move(targets), /*max_rounds=*/0);
  RestoreTargetIds(device, egraph, keepers, effective.right.ids);
  return device.status();
}
KNASTER_INSTANTIATE(ApplyRewrites);

}  // namespace knaster::egraph
