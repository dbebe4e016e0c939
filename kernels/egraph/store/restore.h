// Completes tables that were read from storage, where anyone may have written them.
#pragma once

#include "absl/status/statusor.h"
#include "kernels/device/device.h"
#include "kernels/egraph/store/tables.h"

namespace knaster::egraph {

// What decides the roots of later unions, and through them the order in which rules add rows.
struct Balance {
  // By class, or empty. Weights that no e-graph of this size has are ignored.
  Buffer<uint32_t> weights;
  // As in IndexState.
  bool uses_stale = false;
  uint64_t added_uses = 0;
};

struct Unfinished {
  // Has its extent but for `duplicates`, and no index. A row's `children` say where its contents begin: the first in
  // `wide_children`, and the second in `children` or `literal_bits` below. The caller vouches for those, and that each
  // `eclass`, root and parent is a class. A class has only `link` and, if it is a root, `id`.
  EGraph egraph;
  Buffer<ClassIndex> children;
  Buffer<uint64_t> literal_bits;
  // The id that each class from `direct_ids` on was made with.
  Buffer<ClassId> sparse_ids;
  Balance balance;
};

// DATA_LOSS unless the children are classes, the links a forest, and the ids consistent.
template <typename Device>
absl::StatusOr<EGraph> Restore(Device& device, Unfinished unfinished);

}  // namespace knaster::egraph
