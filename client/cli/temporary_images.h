// The images that last as long as a command. On a server they have a short expiry, which a thread keeps putting off,
// so that they also end soon after a command that was killed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "client/cpp/client.h"

namespace knaster::cli {

// What to make a temporary image with.
struct Temporary {
  std::string name;
  client::RetentionChange retention;
};

class TemporaryImages {
 public:
  static constexpr uint32_t kExpirySeconds = 20;

  // A private daemon ends with the command, so its images need neither an expiry nor a delete.
  TemporaryImages(client::Client client, bool on_server);
  TemporaryImages(const TemporaryImages&) = delete;
  TemporaryImages& operator=(const TemporaryImages&) = delete;
  ~TemporaryImages();

  // A fresh name, which is renewed from now on.
  Temporary Add();

  // Stops renewing, and deletes them. Gives the names of those that the server did not have.
  std::vector<std::string> Remove();

 private:
  std::vector<std::string> Names() const;
  void KeepRenewing();
  void StopRenewing();

  const client::Client client_;
  const bool on_server_;
  client::Cancellation stop_;
  std::thread renewer_;
  mutable absl::Mutex mutex_;
  std::vector<std::string> names_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace knaster::cli
