// The daemon's settings, and its command line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "absl/time/time.h"
#include "kernels/device/backend.h"
#include "server/access/tls.h"
#include "server/catalog/quota_options.h"
#include "server/observe/log.h"
#include "server/program/cache_options.h"

namespace knaster::server {

// The CPU's default memory limit: of the host's memory, or for a private daemon of what is available at its start.
inline constexpr uint64_t kHostMemoryPercent = 80;
inline constexpr uint64_t kPrivateMemoryPercent = 50;

struct Options {
  std::string listen;
  // These three may be empty.
  std::string health_listen;
  std::string metrics_listen;
  std::string token_file;
  TlsFiles tls;
  LogLevel log_level = LogLevel::kInfo;
  // "auto", "cuda" or "cpu".
  std::string backend = "auto";
  // With "auto". docs/performance.md gives the reason for it.
  uint64_t gpu_from_bytes = uint64_t{2} << 20;
  BackendOptions backend_options;
  std::optional<uint64_t> host_memory_limit;
  QuotaOptions quotas;
  ProgramCacheOptions programs;
  uint32_t max_jobs = 8;
  uint32_t max_calls = 1024;
  absl::Duration idle_time = absl::Minutes(1);
  absl::Duration longest_call_time = absl::Hours(1);
  absl::Duration check_interval = absl::Minutes(10);
  absl::Duration drain_time = absl::Seconds(5);
  bool insecure = false;
  bool insecure_metrics = false;
  // A private daemon has one user, who is in control already, and shares a machine with that user's other work.
  bool exit_with_stdin = false;
};

// The options or, when it has printed help or an error instead, the exit status.
std::variant<Options, int> ParseOptions(int argc, char** argv);

}  // namespace knaster::server
