#pragma once

#include <utility>

#include "absl/functional/any_invocable.h"

namespace knaster::server {

// Something held, such as a lock or a turn, which its destruction gives up.
class Hold {
 public:
  Hold() = default;
  explicit Hold(absl::AnyInvocable<void()> release) : release_(std::move(release)) {}
  Hold(Hold&& other) noexcept : release_(std::exchange(other.release_, nullptr)) {}
  Hold& operator=(Hold other) noexcept {
    release_.swap(other.release_);
    return *this;
  }
  ~Hold() {
    if (release_) release_();
  }

  explicit operator bool() const { return static_cast<bool>(release_); }

 private:
  absl::AnyInvocable<void()> release_;
};

}  // namespace knaster::server
