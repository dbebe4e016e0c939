// Finds any of a few bytes in text, 16 bytes at a step.
#pragma once

#include <nmmintrin.h>

#include <array>
#include <cstring>
#include <string_view>

namespace knaster::formats {

class ByteSet {
 public:
  // At most 16.
  explicit ByteSet(std::string_view members) : count_(static_cast<int>(members.size())) {
    std::memcpy(members_.data(), members.data(), members.size());
  }

  // The first member in `text`, or its end.
  const char* Find(std::string_view text) const {
    const __m128i members = Load(members_.data());
    const char* at = text.begin();
    for (; text.end() - at >= kStep; at += kStep) {
      const int index = _mm_cmpestri(members, count_, Load(at), kStep, _SIDD_CMP_EQUAL_ANY);
      if (index < kStep) return at + index;
    }
    // The last step overlaps the one before it, or is taken on a copy.
    const auto left = static_cast<int>(text.end() - at);
    if (left == 0) return at;
    std::array<char, kStep> copy{};
    const bool overlaps = text.size() >= kStep;
    if (!overlaps) std::memcpy(copy.data(), at, left);
    const __m128i last = Load(overlaps ? text.end() - kStep : copy.data());
    const int index = _mm_cmpestri(members, count_, last, overlaps ? kStep : left, _SIDD_CMP_EQUAL_ANY);
    return index == kStep ? text.end() : (overlaps ? text.end() - kStep : at) + index;
  }

 private:
  static constexpr int kStep = 16;

  static __m128i Load(const char* bytes) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes)); }

  std::array<char, kStep> members_{};
  int count_;
};

}  // namespace knaster::formats
