// UTF-8 text, and the spelling of literals in it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace knaster::egglog {

inline bool ContinuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// How many bytes at the start are whole and valid characters.
size_t ValidLength(std::string_view text);

// The bytes of the Unicode white space character that `text` starts with, or 0.
size_t SpaceLength(std::string_view text);

std::string_view WithoutByteOrderMark(std::string_view text);

// At most `bytes` of it, and "..." if that is not all.
std::string Shorten(std::string_view text, size_t bytes);

// In quotes, and escaped so that it reads back.
std::string StringLiteral(std::string_view text);

std::optional<int64_t> ParseInteger(std::string_view text);

// Decimal notation within the range of an f64, NaN, inf or -inf.
std::optional<double> ParseFloat(std::string_view text);

}  // namespace knaster::egglog
