// How a program's errors and a request's limits travel: as statuses that can be told from the daemon's own failures.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/egglog/syntax/source.h"

namespace knaster::egglog {

enum class StopReason : uint8_t;

// Bytes of a command's text. In a form it counts nodes, and an empty one means the whole form.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;
};

// A command and its place. For a form `line` is 0, and `file` is its field.
struct Origin {
  std::string_view file;
  uint32_t line = 0;
  uint32_t column = 0;
  std::string_view text;

  Span whole() const { return {0, static_cast<uint32_t>(text.size())}; }
  Location location() const { return {std::string(file), line, column}; }

  // The text from `offset` on.
  Origin From(size_t offset) const;

  // For syntax and types.
  absl::Status Invalid(Span span, std::string_view message) const;
  // For a part of the language that is left for later. `part` is a plural.
  absl::Status Unsupported(Span span, std::string_view part) const;
  // For what goes wrong at run time. Only these are what `fail` expects.
  absl::Status Failed(Span span, std::string_view message) const;
  // For a command that ran out of time.
  absl::Status Exhausted(std::string_view message) const;
};

// An origin that outlives its request.
class KeptOrigin {
 public:
  KeptOrigin() = default;
  explicit KeptOrigin(const Origin& origin) : start_(origin.location()), text_(origin.text) {}

  Origin view() const { return {start_.file, start_.line, start_.column, text_}; }
  uint64_t bytes() const { return start_.file.size() + text_.size(); }

 private:
  Location start_;
  std::string text_;
};

// Empty unless the status came from an Origin.
std::optional<Diagnostic> DiagnosticOf(const absl::Status& status);

absl::Status LimitMet(StopReason reason);
std::optional<StopReason> LimitOf(const absl::Status& status);

}  // namespace knaster::egglog
