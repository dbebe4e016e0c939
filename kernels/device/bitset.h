// Bitsets of 32-bit words, low bit first.
#pragma once

#include "kernels/device/atomic.h"

namespace knaster {

inline constexpr uint32_t kWordBits = 32;
// The weight, in a launch, of an item that visits the set bits of a word.
inline constexpr uint32_t kWordWeight = 8;

KNASTER_HD constexpr uint64_t WordsFor(uint64_t bits) { return DivideUp(bits, kWordBits); }

KNASTER_HD constexpr uint32_t BitOf(uint64_t index) { return uint32_t{1} << (index % kWordBits); }

// The bits of word `word` that exist in a bitset of `size` bits.
KNASTER_HD constexpr uint32_t BitsInRange(uint64_t word, uint64_t size) {
  return size - word * kWordBits >= kWordBits ? ~uint32_t{0} : BitOf(size) - 1;
}

KNASTER_HD bool HasBit(const uint32_t* words, uint64_t index) {
  return (words[index / kWordBits] >> (index % kWordBits)) & 1;
}

// The place that an index gets among the set bits. `before` is from RankWords.
struct Ranks {
  KNASTER_HD uint32_t Of(uint64_t index) const {
    return before[index / kWordBits] + PopCount(bits[index / kWordBits] & (BitOf(index) - 1));
  }

  const uint32_t* bits;
  const uint64_t* before;
};

// True for the one caller that set the bit. Safe among threads, unless `kAlone` says that there are no others.
template <bool kAlone = false>
KNASTER_HD bool ClaimBit(uint32_t* words, uint64_t index) {
  uint32_t& word = words[index / kWordBits];
  const uint32_t bit = BitOf(index);
  if constexpr (kAlone) {
    return !(word & bit) && (word |= bit);
  } else {
    return !(atomic::Load(word) & bit) && !(atomic::Or(word, bit) & bit);
  }
}

// Calls `visit(index)` for each set bit of `bits`, which is word `word` of a bitset, in ascending order.
template <typename Visit>
KNASTER_HD void ForEachBit(uint64_t word, uint32_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(word * kWordBits + LowestBit(bits));
}

}  // namespace knaster
