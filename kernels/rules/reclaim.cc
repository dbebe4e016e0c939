#include "kernels/rules/reclaim.h"

#include "base/status_macros.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/index/indexes.h"
#include "kernels/egraph/store/reclaim.h"

namespace knaster::rules {
namespace {

egraph::StringSizes SizesOf(const Strings* strings) {
  return strings == nullptr ? egraph::StringSizes() : egraph::StringSizes{strings->size(), strings->size_bytes()};
}

}  // namespace

absl::Status Reclaim(AnyDevice& device, egraph::EGraph& egraph, Strings* strings, bool before_mark,
                     absl::FunctionRef<absl::StatusOr<bool>()> close_marks) {
  if (!IsSweepDue(egraph, SizesOf(strings), before_mark)) return absl::OkStatus();
  const std::optional<egraph::Swept> swept =
      On(device, [&](auto& own) { return Sweep(own, egraph, SizesOf(strings)); });
  bool compacts = swept.has_value() && MakeRoomForCopies(device, egraph, 1);
  if (compacts) {
    KNASTER_ASSIGN_OR_RETURN(compacts, close_marks());
  }
  if (compacts && swept.has_value()) {
    // The copy needs none of these.
    DropIndexes(egraph);
    egraph.pending_parents = {};
    const std::vector<uint32_t> kept_strings = device.Download(swept->strings);
    On(device, [&](auto& own) { Compact(own, egraph, *swept); });
    KNASTER_RETURN_IF_ERROR(device.status());
    if (strings != nullptr) strings->KeepOnly(kept_strings);
  }
  NoteSweep(egraph, SizesOf(strings));
  return device.status();
}

}  // namespace knaster::rules
