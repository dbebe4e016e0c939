#pragma once

#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace knaster::server {

// The whole characters within the first `most` bytes of UTF-8 text.
inline std::string_view Prefix(std::string_view text, size_t most) {
  if (text.size() <= most) return text;
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xC0) == 0x80) --most;  // Inside a character.
  return text.substr(0, most);
}

// A user's text, fit for a message: escaped, and short enough for the metadata that carries a status.
inline std::string Quote(std::string_view text) {
  constexpr size_t kLongest = 256;
  return absl::StrCat("\"", absl::Utf8SafeCEscape(Prefix(text, kLongest)), text.size() <= kLongest ? "\"" : "\"...");
}

}  // namespace knaster::server
