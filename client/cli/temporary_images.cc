#include "client/cli/temporary_images.h"

#include <random>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/synchronization/notification.h"

namespace knaster::cli {
namespace {

// Several renewals in a row may fail before an image expires.
constexpr absl::Duration kRenewEvery = absl::Seconds(3);
constexpr absl::Duration kHousekeepingTimeout = absl::Seconds(5);

}  // namespace

TemporaryImages::TemporaryImages(client::Client client, bool on_server)
    : client_(std::move(client)), on_server_(on_server) {}

TemporaryImages::~TemporaryImages() { StopRenewing(); }

Temporary TemporaryImages::Add() {
  std::random_device random;
  Temporary temporary{absl::StrFormat("tmp-%08x%08x", random(), random()), {.durable = false}};
  if (!on_server_) return temporary;
  temporary.retention.expiry_seconds = kExpirySeconds;
  if (!renewer_.joinable()) renewer_ = std::thread([this] { KeepRenewing(); });
  const absl::MutexLock lock(mutex_);
  names_.push_back(temporary.name);
  return temporary;
}

std::vector<std::string> TemporaryImages::Remove() {
  StopRenewing();
  std::vector<std::string> missing;
  for (const std::string& name : Names()) {
    // After any other failure, the image expires.
    if (absl::IsNotFound(client_.DeleteImage(name, {.call = {.timeout = kHousekeepingTimeout}}).status())) {
      missing.push_back(name);
    }
  }
  return missing;
}

std::vector<std::string> TemporaryImages::Names() const {
  const absl::MutexLock lock(mutex_);
  return names_;
}

// A failure is no news: the image may still be on its way, and if it is gone, the call that needs it fails.
void TemporaryImages::KeepRenewing() {
  absl::Notification stopped;
  const client::Cancellation::Subscription subscription(stop_, [&] { stopped.Notify(); });
  while (!stopped.WaitForNotificationWithTimeout(kRenewEvery)) {
    for (const std::string& name : Names()) {
      client_.RenewImage(name, {.timeout = kHousekeepingTimeout, .cancellation = &stop_}).IgnoreError();
    }
  }
}

void TemporaryImages::StopRenewing() {
  stop_.Cancel();
  if (renewer_.joinable()) renewer_.join();
}

}  // namespace knaster::cli
