#include "server/program/default_grid.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/program/index_bounds.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

// How far a buffer's loads, or its writes, get under the default grid. Only those at indexes that follow an id count.
struct Coverage {
  bool any = false;
  bool tight = true;
  // The fewest workgroups with which one of them comes to the buffer's end.
  double workgroups = HUGE_VAL;
};

class GridCheck {
 public:
  GridCheck(const CheckedProgram& checked, std::span<const uint32_t> lengths, uint32_t output)
      : checked_(checked),
        lengths_(lengths),
        output_(output),
        width_(checked.ir.workgroup_size[0]),
        workgroups_((uint64_t{lengths[output]} + width_ - 1) / width_),
        use_(FindIdUse(checked.ir)) {}

  uint32_t workgroups() const { return workgroups_; }

  absl::Status Run() const {
    if (use_.along_y_or_z) return Refuse("the program reads an id along y or z");
    if (!use_.along_x) return CheckRepeats();
    KNASTER_RETURN_IF_ERROR(CheckOutputs());
    bool all_end = true;
    bool output_ends = true;
    bool output_is_written = false;
    for (const BufferAccess& access : use_.accesses) {
      if (!access.writes) continue;
      // Further workgroups would write only past the end.
      const bool ends = access.index.slope > 0 && WorkgroupsToEnd(access) <= workgroups_;
      all_end &= ends;
      output_ends &= ends || access.buffer != output_;
      output_is_written |= access.buffer == output_;
    }
    return all_end ? absl::OkStatus() : CheckInputs(output_is_written && output_ends);
  }

 private:
  // An index of unknown shape is taken to give each invocation one element.
  double WorkgroupsToEnd(const BufferAccess& access) const {
    const IndexBound& index = access.index;
    const double length = lengths_[access.buffer];
    return std::ceil(index.slope > 0 ? (length - index.offset) / index.slope : length / width_);
  }

  Coverage CoverageOf(uint32_t buffer, bool writes) const {
    Coverage coverage;
    for (const BufferAccess& access : use_.accesses) {
      if (access.buffer != buffer || access.writes != writes || !access.index.follows_id) continue;
      coverage.any = true;
      coverage.tight &= access.index.tight && access.index.slope >= width_;
      coverage.workgroups = std::min(coverage.workgroups, WorkgroupsToEnd(access));
    }
    return coverage;
  }

  // Without an id every workgroup does the same, which matters once it builds on what another has written.
  absl::Status CheckRepeats() const {
    std::vector<bool> is_read(lengths_.size());
    for (const BufferAccess& access : use_.accesses) is_read[access.buffer] = is_read[access.buffer] || access.reads;
    for (const BufferAccess& access : use_.accesses) {
      if (workgroups_ <= 1 || !access.writes || !is_read[access.buffer]) continue;
      return Refuse("the program reads no id, so each of ", workgroups_, " workgroups would update ",
                    Name(access.buffer), " alike");
    }
    return absl::OkStatus();
  }

  absl::Status CheckOutputs() const {
    for (uint32_t buffer = 0; buffer < lengths_.size(); ++buffer) {
      const Coverage writes = CoverageOf(buffer, true);
      if (buffer == output_ || !writes.any || !writes.tight || writes.workgroups <= workgroups_) continue;
      return Refuse("it would write only part of the ", lengths_[buffer], " elements of ", Name(buffer));
    }
    return absl::OkStatus();
  }

  // Where invocations write to places that are not their own, the inputs say how many of them there must be.
  absl::Status CheckInputs(bool elementwise) const {
    std::optional<double> needed;
    for (uint32_t buffer = 0; buffer < lengths_.size(); ++buffer) {
      const Coverage loads = CoverageOf(buffer, false);
      if (!loads.any || (elementwise && !loads.tight)) continue;
      if (loads.workgroups > workgroups_) {
        return Refuse("it would read only part of the ", lengths_[buffer], " elements of ", Name(buffer));
      }
      // A buffer that is loaded and stored at computed places is a table of results, and no input.
      if (loads.tight || !CoverageOf(buffer, true).any) needed = std::max(needed.value_or(0), loads.workgroups);
    }
    if (elementwise) return absl::OkStatus();
    if (!needed.has_value()) {
      return Refuse("the invocations do not each write their own element, and no input says how many they should be");
    }
    if (*needed == workgroups_ || use_.tests_bounds) return absl::OkStatus();
    return Refuse("the inputs are shorter, and the invocations past their ends would write too");
  }

  std::string Name(uint32_t buffer) const {
    return Quote(checked_.definition.buffers(static_cast<int>(buffer)).name());
  }

  template <typename... Pieces>
  absl::Status Refuse(const Pieces&... cause) const {
    return absl::InvalidArgumentError(absl::StrCat("the default grid has an invocation for each of the ",
                                                   lengths_[output_], " elements of ", Name(output_), ", but ",
                                                   cause..., "; give a grid (--grid), which counts workgroups"));
  }

  const CheckedProgram& checked_;
  const std::span<const uint32_t> lengths_;
  const uint32_t output_;
  const uint32_t width_;
  const uint32_t workgroups_;
  const IdUse use_;
};

}  // namespace

absl::StatusOr<program::Size3> DefaultGrid(const CheckedProgram& checked, std::span<const uint32_t> lengths) {
  const std::vector<program::BufferSlot>& slots = checked.ir.buffers;
  const auto output = std::ranges::find_if(slots, [](const program::BufferSlot& slot) {
    return slot.access == program::Access::kWriteOnly || slot.access == program::Access::kReadWrite;
  });
  if (output == slots.end()) {
    return absl::InvalidArgumentError("the program has no output for the grid to cover; give a grid");
  }
  const GridCheck check(checked, lengths, output - slots.begin());
  KNASTER_RETURN_IF_ERROR(check.Run());
  return program::Size3{check.workgroups(), 1, 1};
}

}  // namespace knaster::server
