// What a thread has found wrong in its share of a file. Lines are counted only for what is reported in the end.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/formats/input.h"

namespace knaster::formats {

class Findings {
 public:
  bool ok() const { return !error_.has_value(); }

  // Only the first error is kept.
  void Refuse(const char* position, std::string_view cause) {
    if (ok()) error_ = {position, std::string(cause)};
  }

  // Each text is kept once, at its first position.
  void Warn(const char* position, std::string_view text) {
    if (ok() && std::ranges::count(warnings_, text, &Finding::text) == 0)
      warnings_.push_back({position, std::string(text)});
  }

  // Adds those of a later share.
  void Append(const Findings& later) {
    for (const Finding& warning : later.warnings_) Warn(warning.position, warning.text);
    if (ok()) error_ = later.error_;
  }

  // The error. If there is none, it passes the warnings on.
  absl::Status Report(const Input& input, const ReadOptions& options) const {
    if (error_.has_value()) return input.ErrorAt(error_->position, error_->text);
    for (const Finding& warning : warnings_) options.warn(input.MessageAt(warning.position, warning.text));
    return absl::OkStatus();
  }

 private:
  struct Finding {
    const char* position;
    std::string text;
  };

  std::optional<Finding> error_;
  std::vector<Finding> warnings_;
};

}  // namespace knaster::formats
