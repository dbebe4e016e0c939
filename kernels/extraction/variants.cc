#include "kernels/extraction/variants.h"

#include "kernels/device/primitives.h"

namespace knaster::extraction {
namespace {

// Pack(the rank of its cost, row) for each row of a root that has a term, sorted.
template <typename Device>
Buffer<uint64_t> RankRows(Device& device, const SettledCosts& costs, uint64_t rows, const Buffer<ClassIndex>& roots) {
  const TreeCost cost = costs.rounded;
  Buffer<uint32_t> wanted_bits = device.template Zeros<uint32_t>(WordsFor(cost.labels.size));
  uint32_t* wanted = wanted_bits.data();
  const ClassIndex* root = roots.data();
  device.ForEach(roots.size(), [=] KNASTER_KERNEL(uint64_t i) { ClaimBit(wanted, root[i]); });
  const View view = cost.prices.view;
  Buffer<uint64_t> ranked = Select<uint64_t>(
      device, rows,
      [=] KNASTER_KERNEL(uint64_t row) {
        return cost(RowIndex(row)) != Labels::kUnset && HasBit(wanted, cost.labels.Leader(view.rows[row].eclass));
      },
      [=] KNASTER_KERNEL(uint64_t row) { return row; });

  const uint64_t count = ranked.size();
  uint64_t* key = ranked.data();
  // The rows with exact costs stand as zeros among the rounded ones, so that those rank after all of them.
  Buffer<uint64_t> rounded = Tabulate<uint64_t>(device, count, [=] KNASTER_KERNEL(uint64_t i) {
    return costs.ExactOfRow(RowOf(key[i])) == ExactLabels::kUnset ? costs.rounded(RowOf(key[i])) : 0;
  });
  device.Sort(rounded);
  Buffer<uint64_t> exact;
  if (costs.HasExact()) {
    exact = Tabulate<uint64_t>(device, count, [=] KNASTER_KERNEL(uint64_t i) { return costs.exact(RowOf(key[i])); });
    device.Sort(exact);
  }
  const uint64_t* sorted_rounded = rounded.data();
  const uint64_t* sorted_exact = exact.data();
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    const uint64_t whole = costs.ExactOfRow(RowOf(key[i]));
    key[i] = Pack(whole != ExactLabels::kUnset ? LowerBound(sorted_exact, count, whole)
                                               : LowerBound(sorted_rounded, count, costs.rounded(RowOf(key[i]))),
                  key[i]);
  });
  device.Sort(ranked);
  return ranked;
}

struct Picked {
  uint64_t begin;
  uint64_t end;
  // Where in the groups the one at `begin` lies.
  uint64_t first;
};

}  // namespace

template <typename Device>
Variants ListVariants(Device& device, const SettledCosts& costs, uint64_t rows, const Buffer<ClassIndex>& roots,
                      uint64_t most) {
  const TreeCost cost = costs.rounded;
  const Buffer<uint64_t> ranked_rows = RankRows(device, costs, rows, roots);
  const uint64_t* ranked = ranked_rows.data();
  const uint64_t count = ranked_rows.size();
  Buffer<uint64_t> groups = Tabulate<uint64_t>(device, count, [=] KNASTER_KERNEL(uint64_t i) {
    return Pack(cost.labels.Leader(cost.prices.view.rows[Low(ranked[i])].eclass), i);
  });
  device.Sort(groups);

  const uint64_t* grouped = groups.data();
  const ClassIndex* root = roots.data();
  Variants variants;
  variants.counts = Tabulate<uint32_t>(device, roots.size(), [=] KNASTER_KERNEL(uint64_t i) {
    return Min(most, LowerBound(grouped, count, Pack(root[i] + 1, 0)) - LowerBound(grouped, count, Pack(root[i], 0)));
  });
  const uint32_t* counts = variants.counts.data();
  const Buffer<uint64_t> offsets =
      Offsets(device, roots.size(), [=] KNASTER_KERNEL(uint64_t i) { return uint64_t{counts[i]}; });
  const uint64_t total = TotalOf(device, offsets);
  variants.rows = device.template Allocate<RowIndex>(total);
  variants.costs = device.template Allocate<double>(total);
  const uint64_t* offset = offsets.data();
  RowIndex* picked_rows = variants.rows.data();
  double* picked_costs = variants.costs.data();
  device.ForEachInSegments(
      roots.size(), total,
      [=] KNASTER_KERNEL(uint64_t i) {
        return Picked{offset[i], offset[i + 1], LowerBound(grouped, count, Pack(root[i], 0))};
      },
      [=] KNASTER_KERNEL(const Picked& picked, uint64_t at) {
        picked_rows[at] = RowOf(ranked[Low(grouped[picked.first + at - picked.begin])]);
        picked_costs[at] = costs.OfRow(picked_rows[at]);
      });
  return variants;
}
KNASTER_INSTANTIATE(ListVariants);

}  // namespace knaster::extraction
