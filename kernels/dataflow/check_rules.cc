#include "kernels/dataflow/check_rules.h"

#include <initializer_list>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"

namespace knaster::dataflow {
namespace {

struct Dimension {
  const char* noun;
  const char* field;
  uint32_t size;
};

struct TupleBounds {
  uint32_t width;
  uint32_t sizes[4];
};

template <typename Device>
absl::Status CheckList(Device& device, const Buffer<uint32_t>& list, const char* name,
                       std::initializer_list<Dimension> dimensions) {
  TupleBounds bounds{};
  for (const Dimension& dimension : dimensions) bounds.sizes[bounds.width++] = dimension.size;
  if (list.size() % bounds.width != 0) {
    return absl::InvalidArgumentError(absl::StrCat("rules.", name, " has ", list.size(),
                                                   " numbers, which is not a whole count of tuples of ", bounds.width));
  }
  if (list.size() / bounds.width > kMostRules) {
    return absl::ResourceExhaustedError(absl::StrCat("rules.", name, " has more than ", kMostRules, " rules"));
  }
  const uint32_t* values = list.data();
  const uint64_t bad = FindFirst(
      device, list.size(), [=] KNASTER_KERNEL(uint64_t i) { return values[i] >= bounds.sizes[Low(i) % bounds.width]; });
  if (bad == kNotFound) return device.status();
  const Dimension& dimension = dimensions.begin()[bad % bounds.width];
  return absl::InvalidArgumentError(absl::StrCat("rules.", name, "[", bad / bounds.width, "] names ", dimension.noun,
                                                 " ", device.Read(values + bad), ", but ", dimension.field, " is ",
                                                 dimension.size));
}

}  // namespace

template <typename Device>
absl::Status CheckRules(Device& device, const Rules& rules) {
  const uint64_t blocks = uint64_t{rules.num_procs} * rules.blocks_per_proc;
  if (rules.facts_per_proc > 0 && blocks > graph::kMostNodes / rules.facts_per_proc) {
    return absl::InvalidArgumentError(absl::StrCat("num_procs * blocks_per_proc * facts_per_proc is ", rules.num_procs,
                                                   " * ", rules.blocks_per_proc, " * ", rules.facts_per_proc,
                                                   ", which overflows the limit of ", graph::kMostNodes, " nodes"));
  }
  const Dimension procedure{"procedure", "num_procs", rules.num_procs};
  const Dimension block{"block", "blocks_per_proc", rules.blocks_per_proc};
  const Dimension fact{"fact", "facts_per_proc", rules.facts_per_proc};
  KNASTER_RETURN_IF_ERROR(CheckList(device, rules.intra_edges, "intra_edges", {procedure, block, block}));
  KNASTER_RETURN_IF_ERROR(CheckList(device, rules.inter_edges, "inter_edges", {procedure, block, procedure, block}));
  KNASTER_RETURN_IF_ERROR(CheckList(device, rules.flow_gen, "flow_gen", {procedure, block, fact}));
  return CheckList(device, rules.flow_kill, "flow_kill", {procedure, block, fact});
}
KNASTER_INSTANTIATE(CheckRules);

}  // namespace knaster::dataflow
