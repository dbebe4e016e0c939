// Small helpers for text that comes from users.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace knaster::formats {

bool IsUtf8(std::string_view text);

// With control characters spelled as escapes, so that the text can neither break a line apart nor steer a terminal.
std::string Printable(std::string_view text);

// Printable, and cut to a length that suits a message or a label.
std::string Abridged(std::string_view text, size_t most_bytes = 80);

// Abridged, in double quotes.
std::string Quoted(std::string_view text);

// Any decimal number, with a point or a comma.
bool IsNumber(std::string_view text);

// A 32-bit mask in decimal, or in hexadecimal or binary after 0x or 0b.
std::optional<uint32_t> ParseMask(std::string_view text);

// Splits text at LF, CRLF or CR.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  // The next line without its ending, pointing into the text.
  std::optional<std::string_view> Next() {
    if (rest_.empty()) return std::nullopt;
    size_t end = 0;
    while (end < rest_.size() && rest_[end] != '\n' && rest_[end] != '\r') ++end;
    const std::string_view line = rest_.substr(0, end);
    rest_.remove_prefix(end);
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    return line;
  }

 private:
  std::string_view rest_;
};

}  // namespace knaster::formats
