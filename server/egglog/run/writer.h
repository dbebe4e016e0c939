// Sends a command's text to the caller, in pieces that end between characters.
#pragma once

#include <string>
#include <string_view>

#include "server/egglog/run/runtime.h"

namespace knaster::egglog {

class Writer {
 public:
  // `file` and `replace` are as in Output.
  explicit Writer(Runtime& runtime, std::string_view file = "", bool replace = false)
      : runtime_(runtime), file_(file), replace_(replace) {}

  // After a failure it drops the text.
  void Write(std::string_view text) {
    if (!status_.ok()) return;
    if (piece_.size() >= kPieceBytes) {
      Send();
      status_.Update(runtime_.Poll());
      status_.Update(runtime_.overtime().Check());
    }
    piece_ += text;
  }

  bool ok() const { return status_.ok(); }

  absl::Status Finish() {
    if (status_.ok()) Send();
    return status_;
  }

 private:
  static constexpr size_t kPieceBytes = size_t{1} << 16;

  void Send() {
    const auto& on_output = runtime_.options().on_output;
    if (on_output) status_ = on_output({file_, std::exchange(replace_, false), piece_});
    piece_.clear();
  }

  Runtime& runtime_;
  const std::string_view file_;
  bool replace_;
  std::string piece_;
  absl::Status status_;
};

}  // namespace knaster::egglog
