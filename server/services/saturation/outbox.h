// Sends a session's output and progress while it runs, and never waits for the client, since the call holds the device.
// For a client that falls behind, output queues in memory and reports of progress are added up. A call that has begun
// again sends nothing twice.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/crc/crc32c.h"
#include "knaster/v1/saturation.pb.h"
#include "server/egglog/run/session.h"
#include "server/runtime/call.h"

namespace knaster::server {

class Outbox {
 public:
  static constexpr uint64_t kMostQueuedBytes = uint64_t{1} << 30;

  // With `for_retries`, the reply keeps the output too.
  Outbox(Call& call, bool for_retries);

  absl::Status Add(const egglog::Output& output);
  absl::Status Add(const egglog::IterationReport& progress);

  // At the end of the work. Sends the progress that was held back.
  absl::Status Close();

  // Before a change is made: waits until the client has all of the call's output, so that it gets both or no change.
  static absl::Status AwaitDelivery(Call& call);

 private:
  absl::Status Flush();
  absl::Status Post(v1::SaturationEvent event);
  absl::Status FlushUnlessBehind();

  Call& call_;
  // Of this attempt.
  uint64_t pieces_ = 0;
  absl::crc32c_t checksum_{0};
  std::shared_ptr<Transcript> transcript_;
  std::optional<v1::IterationProgress> held_;
  // Into the rules of `held_`, from the second report that it stands for.
  absl::flat_hash_map<std::string, int> place_of_rule_;
};

}  // namespace knaster::server
