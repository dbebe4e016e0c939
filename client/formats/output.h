// A buffered destination for results. A file appears whole when it is committed, or not at all.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace knaster::formats {

class Packer;

class Output {
 public:
  // `-` is standard output. A name with the suffix of a compression is packed. Pipes and devices are written directly.
  static absl::StatusOr<std::unique_ptr<Output>> Open(const std::string& path);

  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  // Takes what absl::StrAppend takes. A failure is kept for Commit.
  template <typename... Pieces>
  void Write(const Pieces&... pieces) {
    absl::StrAppend(&buffer_, pieces...);
    if (buffer_.size() >= kBufferBytes) Flush();
  }

  // The same for a long text, without a copy.
  void WriteLong(std::string_view text);

  // Hands the text on at once, for a reader who is waiting, unless it is packed. Fails as Commit does.
  absl::Status WriteNow(std::string_view text);

  // Call it once, last. CANCELLED means that the reader of a pipe has gone.
  absl::Status Commit();

 private:
  static constexpr size_t kBufferBytes = 1 << 18;

  Output();

  int OpenDescriptor(const std::string& path);
  bool Send(std::string_view bytes);
  void Flush();
  void NoteFailure();

  std::string name_;
  // Both empty when writing directly.
  std::string temporary_path_;
  std::string final_path_;
  int descriptor_ = -1;
  // Null unless the file is packed.
  std::unique_ptr<Packer> packer_;
  std::string buffer_;
  absl::Status status_;
};

}  // namespace knaster::formats
