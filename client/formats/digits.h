// Decimal numbers, eight digits at a step.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace knaster::formats {

// Up to 10 digits. It reads a word past the text, so that must lie in an Input.
inline bool ReadDigits(const char*& at, uint64_t& value) {
  uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  word ^= 0x3030303030303030;
  const uint64_t not_digits = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
  const int digits = std::countr_zero(not_digits) / 8;
  if (digits == 0) return false;
  // Neighbours are joined into numbers of 2, 4 and 8 digits.
  word <<= 8 * (8 - digits);
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  value = (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
  at += digits;
  for (int more = 0; digits == 8 && more < 2 && *at >= '0' && *at <= '9'; ++more) value = value * 10 + (*at++ - '0');
  return true;
}

// Up to 8 bytes past the digits may be overwritten.
inline char* PutNumber(uint32_t number, char* at) {
  constexpr uint32_t kNineDigits = 100'000'000;
  const bool is_long = number >= kNineDigits;
  if (is_long) {
    const uint32_t head = number / kNineDigits;
    if (head >= 10) *at++ = static_cast<char>('0' + head / 10);
    *at++ = static_cast<char>('0' + head % 10);
    number %= kNineDigits;
  }
  // The number is halved into 2, 4 and 8 parts, each in its own bytes.
  uint64_t word = number / 10000 | uint64_t{number % 10000} << 32;
  uint64_t high = (word * 10486 >> 20) & 0x0000007F0000007F;
  word = high | (word - high * 100) << 16;
  high = (word * 103 >> 10) & 0x000F000F000F000F;
  word = high | (word - high * 10) << 8;
  const int zeros = is_long ? 0 : std::countr_zero(word | uint64_t{1} << 56) / 8;
  word = (word | 0x3030303030303030) >> 8 * zeros;
  std::memcpy(at, &word, sizeof word);
  return at + 8 - zeros;
}

}  // namespace knaster::formats
