// The daemon's log: one JSON object a line, on standard error. Thread-safe.
// A thread of its own writes, so a reader that stalls costs lines, and never holds up a call.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <thread>
#include <variant>

#include "absl/log/log_sink.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "absl/types/span.h"

namespace knaster::server {

enum class LogLevel : uint8_t { kInfo, kWarning, kError, kOff };

struct LogField {
  std::string_view name;
  // Text may be anybody's: it is escaped and cut short. Empty text leaves the field out. A duration is in seconds.
  std::variant<std::string_view, uint64_t, absl::Duration> value;
};

// Unless it is off, it also takes over the errors that libraries log.
class Log final : private absl::LogSink {
 public:
  explicit Log(LogLevel least);
  // Gives the lines that are left a moment to be read.
  ~Log() override;

  bool Wants(LogLevel level) const { return level >= least_; }
  void Write(LogLevel level, std::string_view event, absl::Span<const LogField> fields = {});
  uint64_t dropped_lines() const;

 private:
  void Send(const absl::LogEntry& entry) override;
  void Drain();
  bool Print(std::string_view line) const;

  const LogLevel least_;
  mutable absl::Mutex mutex_;
  std::deque<std::string> lines_ ABSL_GUARDED_BY(mutex_);
  uint64_t dropped_lines_ ABSL_GUARDED_BY(mutex_) = 0;
  // Finite once the log is closing.
  absl::Time give_up_at_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  std::jthread printer_;
};

}  // namespace knaster::server
