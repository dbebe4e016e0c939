#include "server/scheduler/stop.h"

#include "absl/strings/str_cat.h"

namespace knaster::server {

absl::Status Stop::Check() const {
  const int64_t client_due = client_due_nanos_.load(std::memory_order_relaxed);
  if (deadline_ != absl::InfiniteFuture() || last_moment_ != absl::InfiniteFuture() || client_due != INT64_MAX) {
    const int64_t nanos = absl::GetCurrentTimeNanos();
    const absl::Time now = absl::FromUnixNanos(nanos);
    if (now >= deadline_) return absl::DeadlineExceededError("the deadline passed before the work was done");
    if (now >= last_moment_) {
      return absl::DeadlineExceededError(absl::StrCat("the call has taken the daemon's longest time of ",
                                                      absl::FormatDuration(longest_time_), " (--max-call-seconds)"));
    }
    if (nanos >= client_due) {
      return absl::DeadlineExceededError("the client did not read the reply within the daemon's --idle-timeout");
    }
  }
  const uint32_t reasons = reasons_.load(std::memory_order_relaxed);
  if (reasons == 0) return absl::OkStatus();
  if (reasons & kByOperator) return absl::CancelledError("the call was cancelled by an operator");
  if (reasons & kByClient) return absl::CancelledError("the call was cancelled");
  if (reasons & kInTheWay) {
    return absl::ResourceExhaustedError(
        "over the memory limit: other calls wait for the image of this dry run, and there is no room for a copy");
  }
  return absl::AbortedError("other calls need this one's memory");
}

}  // namespace knaster::server
