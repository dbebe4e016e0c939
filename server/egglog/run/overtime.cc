#include "server/egglog/run/overtime.h"

#include <algorithm>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace knaster::egglog {
namespace {

constexpr std::string_view kOvertimePayload = "egglog/overtime";

}  // namespace

Overtime::Overtime(absl::Time deadline, absl::Duration allowance)
    : end_(std::max(deadline, absl::Now()) + allowance), allowance_(allowance) {}

absl::Status Overtime::Check(std::string_view field) const {
  return end_ != absl::InfiniteFuture() && absl::Now() >= end_ ? Error(field) : absl::OkStatus();
}

absl::Status Overtime::Error(std::string_view field) const {
  absl::Status status = absl::ResourceExhaustedError(
      absl::StrCat(field, field.empty() ? "" : ": ",
                   "the time limit (limits.max_seconds, --max-time) has passed, and so has the further ",
                   absl::FormatDuration(allowance_), " that checks and extractions get"));
  status.SetPayload(kOvertimePayload, absl::Cord());
  return status;
}

bool Overtime::RanOut(const absl::Status& status) { return status.GetPayload(kOvertimePayload).has_value(); }

}  // namespace knaster::egglog
