#include "server/observe/call_record.h"

#include <algorithm>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace knaster::server {
namespace {

constexpr size_t kLongestRequestId = 128;

// A client's mistake is nothing for the operator to act on.
LogLevel LevelOf(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kInternal:
    case absl::StatusCode::kUnknown:
    case absl::StatusCode::kDataLoss:
      return LogLevel::kError;
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kUnavailable:
      return LogLevel::kWarning;
    default:
      return LogLevel::kInfo;
  }
}

}  // namespace

std::string RequestIdFor(std::string_view offered) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("-_.:", c); };
  if (!offered.empty() && offered.size() <= kLongestRequestId && std::ranges::all_of(offered, allowed)) {
    return std::string(offered);
  }
  // Not a count, which would tell a client how many calls others make.
  thread_local std::mt19937_64 random(uint64_t{std::random_device()()} << 32 | std::random_device()());
  return absl::StrCat(absl::Hex(random(), absl::kZeroPad16));
}

void LogCall(Log& log, const CallRecord& call) {
  const LogLevel level = LevelOf(call.status);
  if (!log.Wants(level)) return;
  log.Write(level, "call",
            {{"request_id", call.request_id},
             {"method", call.method},
             {"code", absl::StatusCodeToString(call.status.code())},
             {"workspace", call.workspace},
             {"token_name", call.token_name},
             {"peer", call.peer},
             {"seconds", call.duration},
             {"queue_seconds", absl::Seconds(call.statistics.queue_seconds())},
             {"run_seconds", absl::Seconds(call.statistics.run_seconds())},
             {"message", call.status.message()}});
}

}  // namespace knaster::server
