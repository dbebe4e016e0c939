// One sorted run of an index. runs.h says how kernels read it.
#pragma once

#include "kernels/device/buffer.h"

namespace knaster::egraph {

struct Run {
  uint64_t allocated_bytes() const { return entries.allocated_bytes() + directory.allocated_bytes(); }

  // Pack(hash, row or fact), sorted.
  Buffer<uint64_t> entries;
  uint64_t size = 0;
  // Where each range of hashes begins, and then the end. A small run has none.
  Buffer<uint32_t> directory;
  uint32_t buckets = 0;
};

}  // namespace knaster::egraph
