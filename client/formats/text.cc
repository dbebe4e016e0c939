#include "client/formats/text.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "simdjson.h"

namespace knaster::formats {
namespace {

bool IsContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

bool IsText(std::string_view bytes) { return IsUtf8(bytes) && !absl::StrContains(bytes, '\0'); }

bool FitsALine(std::string_view text) {
  return std::ranges::none_of(text, [](char byte) { return byte == '\n' || byte == '\r' || byte == '\0'; });
}

std::string Printable(std::string_view text) {
  std::string printable;
  AppendPrintable(text, printable);
  return printable;
}

void AppendPrintable(std::string_view text, std::string& printable) {
  // Without an early exit, this is vectorised.
  uint8_t suspect = 0;
  for (const char byte : text) {
    suspect |= static_cast<int>(static_cast<uint8_t>(byte) < ' ') | static_cast<int>(byte == 0x7F) |
               static_cast<int>(byte == '\xC2');
  }
  if (suspect == 0) printable += text;
  for (size_t i = 0; suspect != 0 && i < text.size(); ++i) {
    // U+0080 to U+009F are control characters too.
    if (text[i] == '\xC2' && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80) {
      absl::StrAppend(&printable, "\\u00", absl::Hex(static_cast<uint8_t>(text[++i])));
    } else if (absl::ascii_iscntrl(text[i])) {
      printable += absl::CHexEscape(text.substr(i, 1));
    } else {
      printable += text[i];
    }
  }
}

std::string Abridged(std::string_view text, size_t most_bytes) {
  size_t size = std::min(text.size(), most_bytes);
  while (size > 0 && size < text.size() && IsContinuationByte(text[size])) --size;
  const std::string_view shown = text.substr(0, size);
  return absl::StrCat(IsUtf8(shown) ? Printable(shown) : absl::CHexEscape(shown), size < text.size() ? "..." : "");
}

std::string Quoted(std::string_view text) { return absl::StrCat("\"", Abridged(text), "\""); }

size_t CountLines(std::string_view text) {
  size_t count = 1;
  // Sums of 8 bits stay in vectors.
  for (size_t begin = 0; begin < text.size(); begin += 128) {
    uint8_t ends = 0;
    for (size_t i = begin, end = std::min(text.size(), begin + 128); i < end; ++i) {
      ends += static_cast<int>(text[i] == '\n') |
              (static_cast<int>(text[i] == '\r') & static_cast<int>(text[i + 1] != '\n'));
    }
    count += ends;
  }
  return count;
}

bool IsNumber(std::string_view text) {
  // The digit keeps words such as "inf" and "nan" out.
  if (std::ranges::none_of(text, absl::ascii_isdigit)) return false;
  if (std::ranges::all_of(text, absl::ascii_isdigit)) return true;
  if (text.starts_with(',') || text.ends_with(',')) return false;
  std::string with_point(text);
  std::ranges::replace(with_point, ',', '.');
  double ignored = 0;
  return absl::SimpleAtod(with_point, &ignored);
}

std::optional<uint32_t> ParseMask(std::string_view text) {
  int base = 10;
  if (absl::StartsWithIgnoreCase(text, "0x")) base = 16;
  if (absl::StartsWithIgnoreCase(text, "0b")) base = 2;
  if (base != 10) text.remove_prefix(2);
  uint32_t mask = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), mask, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return mask;
}

}  // namespace knaster::formats
