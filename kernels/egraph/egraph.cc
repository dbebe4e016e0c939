#include "kernels/egraph/egraph.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace knaster::egraph {

absl::StatusOr<EGraph> Clone(AnyDevice& device, const EGraph& egraph) {
  EGraph copy;
  copy.extent = egraph.extent;
  copy.index = egraph.index;
  EGraph::ForEachBuffer([&](auto& target, const auto& source) { target = device.Clone(source); }, copy, egraph);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return copy;
}

uint64_t AllocatedBytes(const EGraph& egraph) {
  uint64_t bytes = 0;
  EGraph::ForEachBuffer([&](const auto& buffer) { bytes += buffer.allocated_bytes(); }, egraph);
  return bytes;
}

absl::Status CheckPaired(const ClassPairs& pairs) {
  if (pairs.left.ids.size() == pairs.right.ids.size()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(pairs.left.field, " has ", pairs.left.ids.size(), " classes, but ",
                                                 pairs.right.field, " has ", pairs.right.ids.size()));
}

absl::Status CheckTableSizes(const Extent& extent, const Extent& added) {
  if (extent.rows + added.rows > kMostRows ||
      extent.classes + added.classes + extent.children + added.children > kMostWeight) {
    return absl::ResourceExhaustedError(absl::StrCat("an e-graph has at most ", kMostRows, " rows, and at most ",
                                                     kMostWeight, " classes and children together"));
  }
  // Dropping dead rows lowers `children` and not this, so the limit above does not bound it.
  if (extent.wide_children + added.wide_children > kNone) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the rows with more than ", Row::kInlineChildren, " children have at most ", kNone,
                     " children together, and those of deleted and collapsed rows still count"));
  }
  if (extent.roots + added.roots > kNone) {
    return absl::ResourceExhaustedError(absl::StrCat("an e-graph has at most ", kNone, " roots"));
  }
  return absl::OkStatus();
}

}  // namespace knaster::egraph
