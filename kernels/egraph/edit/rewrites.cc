#include "kernels/egraph/edit/rewrites.h"

#include "kernels/egraph/edit/pairs.h"
#include "kernels/egraph/store/id_map.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {
namespace {

// Where one id in this many is retired, a bitset of all ids takes no more memory than keys to sort.
constexpr uint64_t kIdsPerDenseRewrite = 32;

// An id that a change retires is last held by a loser, or by a root that took a smaller one. It may be found twice.
// Sink: the ids, packed with their representatives if `kAsKeys`.
template <bool kAsKeys>
struct FindRetired {
  static constexpr int kStages = 2;
  struct State {
    ClassIndex holder;
    ClassId id;
  };

  FindRetired(const EGraph& egraph, const Journal& journal)
      : view(egraph),
        merges(journal.merges.data()),
        renames(journal.renames.data()),
        merge_count(journal.seen.merges) {}

  KNASTER_HD void Prepare(int stage, uint64_t i, State& state) const {
    if (stage == 0) {
      state.holder = i < merge_count ? merges[i].loser : renames[i - merge_count].root;
      Prefetch(&view.classes[state.holder]);
    } else {
      state.id = i < merge_count ? view.classes[state.holder].id : renames[i - merge_count].old_id;
      view.PrefetchParent(state.holder);
    }
  }

  template <typename Retired>
  KNASTER_HD void operator()(const State& state, Retired& retired) const {
    const ClassId representative = view.Representative(state.holder);
    if (state.id != representative) retired.Put(kAsKeys ? Pack(state.id, representative) : state.id);
  }

  View view;
  const Merge* merges;
  const Rename* renames;
  uint64_t merge_count;
};

template <typename Device>
ClassPairs ListBySorting(Device& device, const EGraph& egraph, const Journal& journal) {
  const uint64_t count = journal.seen.merges + journal.seen.renames;
  Buffer<uint64_t> keys = Collect<uint64_t>(device, count, count, FindRetired<true>(egraph, journal));
  // Each merge retires one id, so any more are repeats.
  if (keys.size() == journal.seen.merges) {
    device.Sort(keys);
  } else {
    SortUnique(device, keys);
  }
  return Unpack(device, keys);
}

template <typename Device>
ClassPairs ListByMarking(Device& device, const EGraph& egraph, const Journal& journal) {
  const uint64_t count = journal.seen.merges + journal.seen.renames;
  Buffer<uint32_t> retired = device.template Zeros<uint32_t>(WordsFor(egraph.extent.next_class_id));
  WithBitSink(device, retired.data(), retired.size(), count,
              [&](SetBits sink) { device.ForEach(count, FindRetired<false>(egraph, journal), sink); });
  const Buffer<uint64_t> ranks = RankWords(device, retired.data(), retired.size());
  ClassPairs rewrites;
  rewrites.left.ids = device.template Allocate<ClassId>(journal.seen.merges);
  rewrites.right.ids = device.template Allocate<ClassId>(journal.seen.merges);
  ClassId* ids = rewrites.left.ids.data();
  ClassId* representatives = rewrites.right.ids.data();
  const View view(egraph);
  const IdMap map(egraph);
  ForEachRanked(device, retired.data(), ranks, [=] KNASTER_KERNEL(uint64_t id, uint64_t rank) {
    ids[rank] = id;
    representatives[rank] = view.Representative(map.IndexOf(id));
  });
  return rewrites;
}

}  // namespace

template <typename Device>
ClassPairs ListRewrites(Device& device, const EGraph& egraph, const Journal& journal) {
  const bool dense = journal.seen.merges > egraph.extent.next_class_id / kIdsPerDenseRewrite;
  return dense ? ListByMarking(device, egraph, journal) : ListBySorting(device, egraph, journal);
}
KNASTER_INSTANTIATE(ListRewrites);

}  // namespace knaster::egraph
