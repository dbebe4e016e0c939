#include "server/observe/log.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <climits>

#include "absl/log/globals.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/text/quote.h"
#include "utf8_validity.h"

namespace knaster::server {
namespace {

constexpr size_t kMostWaitingLines = 4096;
constexpr size_t kLongestText = 512;
constexpr absl::Duration kClosingTime = absl::Seconds(1);
constexpr int kPollMilliseconds = 100;
constexpr std::array<std::string_view, 3> kLevelNames = {"info", "warning", "error"};

// Takes the first character off the text. A byte that begins none counts as U+FFFD.
uint32_t TakeCharacter(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const int ones = std::countl_one(first);
  const std::string_view bytes = text.substr(0, std::max(ones, 1));
  const bool valid = ones == 0 || utf8_range::IsStructurallyValid(bytes);
  text.remove_prefix(valid ? bytes.size() : 1);
  if (!valid) return 0xFFFD;
  uint32_t character = first & (0x7FU >> ones);
  for (const char byte : bytes.substr(1)) character = character << 6 | (byte & 0x3F);
  return character;
}

// In ASCII alone, so that no character can end a line or steer a terminal.
void AppendText(std::string& line, std::string_view text) {
  line += '"';
  for (std::string_view rest = Prefix(text, kLongestText); !rest.empty();) {
    const uint32_t character = TakeCharacter(rest);
    if (character > 0xFFFF) {
      absl::StrAppendFormat(&line, "\\u%04x\\u%04x", 0xD7C0 + (character >> 10), 0xDC00 + (character & 0x3FF));
    } else if (character < ' ' || character > '~') {
      absl::StrAppendFormat(&line, "\\u%04x", character);
    } else {
      if (character == '"' || character == '\\') line += '\\';
      line += static_cast<char>(character);
    }
  }
  line += text.size() > kLongestText ? "...\"" : "\"";
}

void AppendField(std::string& line, const LogField& field) {
  const auto* text = std::get_if<std::string_view>(&field.value);
  if (text != nullptr && text->empty()) return;
  absl::StrAppend(&line, ",\"", field.name, "\":");
  if (text != nullptr) {
    AppendText(line, *text);
  } else if (const auto* count = std::get_if<uint64_t>(&field.value)) {
    absl::StrAppend(&line, *count);
  } else {
    absl::StrAppendFormat(&line, "%.6f", absl::ToDoubleSeconds(std::get<absl::Duration>(field.value)));
  }
}

}  // namespace

Log::Log(LogLevel least) : least_(least) {
  if (least_ == LogLevel::kOff) return;
  printer_ = std::jthread([this] { Drain(); });
  absl::AddLogSink(this);
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
}

Log::~Log() {
  if (least_ == LogLevel::kOff) return;
  absl::RemoveLogSink(this);
  const absl::MutexLock lock(mutex_);
  give_up_at_ = absl::Now() + kClosingTime;
}

void Log::Write(LogLevel level, std::string_view event, absl::Span<const LogField> fields) {
  if (!Wants(level)) return;
  std::string line =
      absl::StrCat(R"({"time":")", absl::FormatTime("%Y-%m-%d%ET%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone()),
                   R"(","level":")", kLevelNames.at(static_cast<size_t>(level)), R"(","event":")", event, "\"");
  for (const LogField& field : fields) AppendField(line, field);
  line += "}\n";
  const absl::MutexLock lock(mutex_);
  if (lines_.size() < kMostWaitingLines) {
    lines_.push_back(std::move(line));
  } else {
    ++dropped_lines_;
  }
}

uint64_t Log::dropped_lines() const {
  const absl::MutexLock lock(mutex_);
  return dropped_lines_;
}

// What gRPC traces below this severity includes headers, and so tokens.
void Log::Send(const absl::LogEntry& entry) {
  if (entry.log_severity() != absl::LogSeverity::kError) return;
  Write(LogLevel::kError, "library", {{"source", entry.source_basename()}, {"message", entry.text_message()}});
}

void Log::Drain() {
  const auto ready = [this] { return !lines_.empty() || give_up_at_ != absl::InfiniteFuture(); };
  const absl::MutexLock lock(mutex_);
  for (mutex_.Await(absl::Condition(&ready)); !lines_.empty(); mutex_.Await(absl::Condition(&ready))) {
    const std::string line = std::move(lines_.front());
    lines_.pop_front();
    mutex_.unlock();
    const bool printed = Print(line);
    mutex_.lock();
    if (!printed) ++dropped_lines_;
  }
}

// A pipe that is ready takes PIPE_BUF bytes without blocking.
bool Log::Print(std::string_view line) const {
  while (!line.empty()) {
    if (const absl::MutexLock lock(mutex_); absl::Now() > give_up_at_) return false;
    pollfd output{.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&output, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t written = write(STDERR_FILENO, line.data(), std::min<size_t>(line.size(), PIPE_BUF));
    if (written < 0 && errno != EINTR && errno != EAGAIN) return false;
    if (written > 0) line.remove_prefix(written);
  }
  return true;
}

}  // namespace knaster::server
