#include "client/cpp/retries.h"

#include <algorithm>
#include <optional>
#include <random>
#include <string>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "knaster/v1/common.pb.h"
#include "knaster/v1/programs.pb.h"
#include "proto/framing.h"

namespace knaster::client {
namespace {

using google::protobuf::DownCastMessage;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr absl::Duration kLongestDelay = absl::Seconds(5);

bool Has(const Message& message, std::string_view name) {
  const FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(name);
  return field != nullptr && message.GetReflection()->HasField(message, field);
}

// Null for a request that changes nothing.
std::string* RequestIdField(Message& request) {
  if (auto* dispatch = google::protobuf::DynamicCastMessage<v1::DispatchRequest>(&request); dispatch != nullptr) {
    const auto may_change = [](const v1::DispatchBuffer& buffer) {
      return buffer.has_resident() || !buffer.keep().empty();
    };
    return std::ranges::any_of(dispatch->buffers(), may_change) ? dispatch->mutable_request_id() : nullptr;
  }
  Message* holder = Has(request, "keep") ? framing::FindField(request, "keep.name").holder : &request;
  const FieldDescriptor* change = holder->GetDescriptor()->FindFieldByName("change");
  if (change == nullptr || !Has(*holder, "name") || Has(*holder, "dry_run")) return nullptr;
  return DownCastMessage<v1::Change>(holder->GetReflection()->MutableMessage(holder, change))->mutable_request_id();
}

}  // namespace

void GiveRequestId(Message& request) {
  std::string* id = RequestIdField(request);
  if (id == nullptr || !id->empty()) return;
  // Seeded anew each time, so that a forked process repeats no id of its parent.
  std::random_device random;
  for (int word = 0; word < 4; ++word) absl::StrAppend(id, absl::Hex(random(), absl::kZeroPad8));
}

Retries::Retries(uint32_t attempts, std::string_view method, const CallOptions& options)
    : attempts_left_(attempts),
      is_delete_(method.ends_with("/DeleteImage")),
      cancellation_(options.cancellation),
      deadline_(absl::Now() + options.timeout) {}

CallOptions Retries::OptionsOfAttempt() const {
  return {.timeout = deadline_ - absl::Now(), .cancellation = cancellation_};
}

absl::Status Retries::WaitAfter(const absl::Status& failure) {
  const std::optional<absl::Duration> asked = RetryDelayOf(failure);
  const bool safe = asked.has_value() || (absl::IsUnavailable(failure) && !is_delete_);
  if (!safe || --attempts_left_ == 0) return failure;
  const absl::Time next = absl::Now() + asked.value_or(delay_ * absl::Uniform(absl::BitGen(), 0.8, 1.2));
  delay_ = std::min(2 * delay_, kLongestDelay);

  absl::Notification cancelled;
  std::optional<Cancellation::Subscription> subscription;
  if (cancellation_ != nullptr) subscription.emplace(*cancellation_, [&] { cancelled.Notify(); });
  if (cancelled.WaitForNotificationWithDeadline(std::min(next, deadline_))) {
    return absl::CancelledError(absl::StrCat("cancelled before another attempt, after: ", failure.message()));
  }
  if (next < deadline_) return absl::OkStatus();
  return absl::DeadlineExceededError(absl::StrCat("no time was left for another attempt, after: ", failure.message()));
}

}  // namespace knaster::client
