// Small helpers for text that comes from users.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/formats/byte_set.h"

namespace knaster::formats {

bool IsUtf8(std::string_view text);

// UTF-8 without a NUL.
bool IsText(std::string_view bytes);
inline constexpr char kNotText[] = "this is not UTF-8 text; save the file as UTF-8";

// Whether it has no line end and no NUL.
bool FitsALine(std::string_view text);

// With control characters spelled as escapes, so that the text can neither break a line apart nor steer a terminal.
std::string Printable(std::string_view text);
void AppendPrintable(std::string_view text, std::string& printable);

// Printable, and cut to a length that suits a message or a label.
std::string Abridged(std::string_view text, size_t most_bytes = 80);

// Abridged, in double quotes.
std::string Quoted(std::string_view text);

// Any decimal number, with a point or a comma.
bool IsNumber(std::string_view text);

// A 32-bit mask in decimal, or in hexadecimal or binary after 0x or 0b.
std::optional<uint32_t> ParseMask(std::string_view text);

// One more than its line ends. It reads a byte past the text, so that must lie in an Input.
size_t CountLines(std::string_view text);

// Splits text at LF, CRLF or CR.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  // The next line without its ending, pointing into the text.
  std::optional<std::string_view> Next() {
    if (rest_.empty()) return std::nullopt;
    const std::string_view line(rest_.begin(), line_ends_.Find(rest_));
    rest_.remove_prefix(line.size());
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    return line;
  }

  // What follows the lines so far.
  std::string_view rest() const { return rest_; }

 private:
  ByteSet line_ends_{"\n\r"};
  std::string_view rest_;
};

}  // namespace knaster::formats
