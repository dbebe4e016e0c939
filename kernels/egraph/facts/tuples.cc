#include "kernels/egraph/facts/tuples.h"

#include "kernels/device/target.h"

namespace knaster::egraph {

template <typename Device>
void CopyTuples(Device& device, Tuples source, uint64_t count, Tuples target) {
  if (source.wide == target.wide) return device.Copy(source.words, count * source.stride, target.words);
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) { target.CopyFrom(source, i, i); });
}
KNASTER_INSTANTIATE(CopyTuples);

template <typename Device>
void Widen(Device& device, TupleList& list, uint32_t columns) {
  if ((columns & ~list.wide) == 0) return;
  TupleList wider{list.columns, list.wide | columns, list.size};
  wider.words = device.template Allocate<uint32_t>(list.capacity() * wider.stride());
  CopyTuples(device, list.view(), list.size, wider.view());
  if (device.ok()) list = std::move(wider);
}
KNASTER_INSTANTIATE(Widen);

}  // namespace knaster::egraph
