#include "kernels/egraph/edit/insert.h"

#include "kernels/device/target.h"
#include "kernels/egraph/store/journal.h"

namespace knaster::egraph {
namespace {

struct EnterCounts {
  uint64_t duplicates;
  uint64_t slots_used;
};

template <typename Device>
void EnterFrom(Device& device, EGraph& egraph, uint64_t first, bool expects_copies) {
  EnterCounts* counts = StageCounts(device, egraph, EnterCounts{egraph.extent.duplicates, egraph.status.slots_used});
  if (counts == nullptr) return;
  device.ForEach(egraph.extent.rows - first, EnterRows<>{HashCons(egraph), nullptr, first, expects_copies},
                 Queue<RowIndex>{egraph.duplicates.data(), &counts->duplicates}, Sum{&counts->slots_used});
  const EnterCounts done = device.Read(counts);
  egraph.extent.duplicates = done.duplicates;
  egraph.status.slots_used = done.slots_used;
}

}  // namespace

template <typename Device>
void EnterNewRows(Device& device, EGraph& egraph, uint64_t first) {
  const Extent& extent = egraph.extent;
  const uint64_t count = extent.rows - first;
  if (Max(extent.rows, egraph.status.slots_used + count) >= HashCons(egraph).Room()) {
    return Rehash(device, egraph, extent.rows, count);
  }
  if (count == 0) return;
  BeginRevision(egraph);
  device.Grow(egraph.duplicates, extent.duplicates, extent.duplicates + count);
  EnterFrom(device, egraph, first, true);
}
KNASTER_INSTANTIATE(EnterNewRows);

template <typename Device>
void Rehash(Device& device, EGraph& egraph, uint64_t rows, uint64_t new_duplicates) {
  BeginRevision(egraph);
  device.Grow(egraph.duplicates, egraph.extent.duplicates, egraph.extent.duplicates + new_duplicates);
  if (const uint64_t size = HashCons::SlotsFor(Min(rows, kMostRows)); size > egraph.slots.size()) {
    // The old hash-cons stays until there is a new one, since an undo will need one and may not allocate.
    Buffer<uint32_t> slots = device.template Allocate<uint32_t>(size);
    if (device.ok()) egraph.slots = std::move(slots);
  }
  device.FillBytes(egraph.slots.data(), egraph.slots.size(), 0xFF);
  egraph.status.slots_used = 0;
  EnterFrom(device, egraph, 0, new_duplicates > 0);
}
KNASTER_INSTANTIATE(Rehash);

}  // namespace knaster::egraph
