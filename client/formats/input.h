// A whole input file in memory, and messages that point into it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/formats/format.h"

namespace knaster::formats {

struct InputOptions {
  // Keeps compressed data packed.
  bool verbatim = false;
  // Bytes of the file read so far, and its size or 0.
  std::function<void(uint64_t, uint64_t)> on_progress;
};

// How a reader treats a file.
struct ReadOptions {
  // What the user says it is. Nothing is then guessed that this settles.
  std::optional<Format> format;
  // Whether the first row of a table is a header, whatever it says.
  std::optional<bool> header;
  // Each edge of a graph leads both ways.
  bool undirected = false;
  // Hears of things that are legal but probably not meant.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

class Input {
 public:
  // The JSON parser reads this far past the end of the text.
  static constexpr size_t kPaddingBytes = 64;

  // `-` is standard input. Compressed data is recognised by its content, and unpacked.
  static absl::StatusOr<Input> Read(const std::string& path, const InputOptions& options = {});

  Input(std::string name, std::string bytes);

  const std::string& name() const { return name_; }
  // As Extension gives it. That of a zip is its file's.
  const std::string& extension() const { return extension_; }
  std::string_view bytes() const { return std::string_view(padded_).substr(0, padded_.size() - kPaddingBytes); }
  // Without a byte-order mark.
  std::string_view text() const;

  // "NAME:LINE: message", for a position in text(). Takes time in proportion to the position.
  std::string MessageAt(const char* position, std::string_view message) const;
  absl::Status ErrorAt(const char* position, std::string_view cause) const;
  // At the last line that is not blank.
  absl::Status ErrorAtEnd(std::string_view cause) const;
  // Refuses, at `position`, a part of the file that is not UTF-8 text.
  absl::Status CheckText(std::string_view part, const char* position) const;

 private:
  std::string name_;
  std::string extension_;
  std::string padded_;
};

}  // namespace knaster::formats
