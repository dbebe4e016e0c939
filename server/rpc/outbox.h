// Sends a session's output and progress while it runs, and never waits for the client, since the call holds the device.
// For a client that falls behind, output queues in memory and reports of progress are added up.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "knaster/v1/saturation.pb.h"
#include "server/egglog/session.h"
#include "server/rpc/call.h"

namespace knaster::server {

class Outbox {
 public:
  static constexpr uint64_t kMostQueuedBytes = uint64_t{1} << 30;

  // With `for_retries`, the reply keeps the output too.
  Outbox(Call& call, bool for_retries);

  absl::Status Add(const egglog::Output& output);
  absl::Status Add(const egglog::Progress& progress);

  // Sends the progress that was held back.
  absl::Status Flush();

 private:
  absl::Status Post(v1::SaturationEvent event);
  absl::Status FlushUnlessBehind();

  Call& call_;
  std::shared_ptr<Transcript> transcript_;
  std::optional<v1::IterationProgress> held_;
  // Into the rules of `held_`, from the second report that it stands for.
  absl::flat_hash_map<std::string, int> place_of_rule_;
};

}  // namespace knaster::server
