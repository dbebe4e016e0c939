#include "server/egglog/syntax/characters.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace knaster::egglog {
namespace {

struct Character {
  char32_t code = 0;
  // 0 if it is not valid.
  size_t length = 0;
};

// For text that starts outside ASCII.
Character Decode(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < length) return {};
  char32_t code = lead & (0x7FU >> length);
  for (size_t at = 1; at < length; ++at) {
    if (!ContinuesCharacter(text[at])) return {};
    code = code << 6 | (static_cast<unsigned char>(text[at]) & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kLeast[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  return {code, length};
}

}  // namespace

size_t ValidLength(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    constexpr uint64_t kHighBits = 0x8080808080808080;
    uint64_t word = kHighBits;
    if (text.size() - at >= sizeof word) std::memcpy(&word, text.data() + at, sizeof word);
    if ((word & kHighBits) == 0) {
      at += sizeof word;
      continue;
    }
    const size_t length = absl::ascii_isascii(text[at]) ? 1 : Decode(text.substr(at)).length;
    if (length == 0) break;
    at += length;
  }
  return at;
}

size_t SpaceLength(std::string_view text) {
  if (text.empty()) return 0;
  if (absl::ascii_isascii(text[0])) return absl::ascii_isspace(text[0]) ? 1 : 0;
  const auto [code, length] = Decode(text);
  const bool space = code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
                     code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
  return space ? length : 0;
}

std::string_view WithoutByteOrderMark(std::string_view text) { return absl::StripPrefix(text, "\xEF\xBB\xBF"); }

std::string Shorten(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && ContinuesCharacter(text[bytes])) --bytes;
  return absl::StrCat(text.substr(0, bytes), "...");
}

std::string StringLiteral(std::string_view text) {
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t value = 0;
  if (text.empty() || !absl::ascii_isdigit(text.back()) || !absl::SimpleAtoi(text, &value)) return std::nullopt;
  return value;
}

std::optional<double> ParseFloat(std::string_view text) {
  if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (text == "inf") return std::numeric_limits<double>::infinity();
  if (text == "-inf") return -std::numeric_limits<double>::infinity();
  // Abseil would also take hexadecimal, and other names for these three.
  if (text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return std::nullopt;
  double value = 0;
  if (!absl::SimpleAtod(text, &value) || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace knaster::egglog
