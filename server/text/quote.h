#pragma once

#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace knaster::server {

// A user's text, fit for a message: escaped, and short enough for the metadata that carries a status.
inline std::string Quote(std::string_view text) {
  constexpr size_t kLongest = 256;
  if (text.size() <= kLongest) return absl::StrCat("\"", absl::Utf8SafeCEscape(text), "\"");
  size_t end = kLongest;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) --end;  // Inside a character.
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text.substr(0, end)), "\"...");
}

}  // namespace knaster::server
