#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace knaster::bench {

// A binary relation over the numbers below a size. It gives the right answers to Datalog programs by matrix algebra,
// which shares no method with the joins that it checks.
class BitMatrix {
 public:
  explicit BitMatrix(uint32_t size) : size_(size), row_words_((size + 63) / 64), words_(size * row_words_) {}

  void Add(uint32_t from, uint32_t to) { words_[from * row_words_ + to / 64] |= Bit(to); }
  void Remove(uint32_t from, uint32_t to) { words_[from * row_words_ + to / 64] &= ~Bit(to); }

  // Adds the pairs of `other`, and returns those that were new.
  BitMatrix Absorb(BitMatrix other) {
    for (size_t i = 0; i < words_.size(); ++i) {
      other.words_[i] &= ~words_[i];
      words_[i] |= other.words_[i];
    }
    return other;
  }

  uint32_t size() const { return size_; }

  uint64_t Count() const {
    uint64_t count = 0;
    for (const uint64_t word : words_) count += std::popcount(word);
    return count;
  }

  BitMatrix Inverse() const {
    BitMatrix inverse(size_);
    ForEachPair([&](uint32_t left, uint32_t right) { inverse.Add(right, left); });
    return inverse;
  }

  // The pairs (a, c) with some (a, b) here and (b, c) in `next`. It is quick when this one is sparse.
  BitMatrix Then(const BitMatrix& next) const {
    BitMatrix result(size_);
    ForEachPair([&](uint32_t from, uint32_t over) {
      uint64_t* const target = &result.words_[from * row_words_];
      const uint64_t* const source = &next.words_[over * row_words_];
      for (size_t i = 0, words = row_words_; i < words; ++i) target[i] |= source[i];
    });
    return result;
  }

 private:
  static uint64_t Bit(uint32_t column) { return uint64_t{1} << column % 64; }

  template <typename Visit>
  void ForEachPair(Visit visit) const {
    for (uint32_t from = 0; from < size_; ++from) {
      for (size_t i = 0; i < row_words_; ++i) {
        for (uint64_t word = words_[from * row_words_ + i]; word != 0; word &= word - 1) {
          visit(from, i * 64 + std::countr_zero(word));
        }
      }
    }
  }

  uint32_t size_;
  size_t row_words_;
  std::vector<uint64_t> words_;
};

}  // namespace knaster::bench
