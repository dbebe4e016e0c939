// Pairs of classes as sort keys.
#pragma once

#include "kernels/device/primitives.h"
#include "kernels/egraph/egraph.h"

namespace knaster::egraph {

template <typename Device>
ClassPairs Unpack(Device& device, const Buffer<uint64_t>& keys) {
  ClassPairs pairs;
  pairs.left.ids = device.template Allocate<ClassId>(keys.size());
  pairs.right.ids = device.template Allocate<ClassId>(keys.size());
  const uint64_t* packed = keys.data();
  ClassId* left = pairs.left.ids.data();
  ClassId* right = pairs.right.ids.data();
  device.ForEach(keys.size(), [=] KNASTER_KERNEL(uint64_t i) {
    left[i] = High(packed[i]);
    right[i] = Low(packed[i]);
  });
  return pairs;
}

}  // namespace knaster::egraph
