// Seeded choices, and random edits of bytes. KNASTER_FUZZ_SEED chooses the run, and KNASTER_FUZZ_SCALE multiplies its
// length. A longer run starts each case as a shorter one does.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace knaster::fuzz {

uint64_t Rounds(uint64_t usual);

class Chance {
 public:
  // Each purpose has its own sequence.
  explicit Chance(std::string_view purpose);

  uint64_t Below(uint64_t bound) { return random_() % bound; }
  bool OneIn(uint64_t count) { return Below(count) == 0; }

  template <typename List>
  const auto& Pick(const List& list) {
    return list[Below(std::size(list))];
  }

  // Small, next to `old`, or at the edge of a type.
  uint64_t Number(uint64_t old);

  void MutateBytes(std::string& bytes);
  // A word, a number, a mark or a line. ASCII text stays UTF-8.
  void MutateToken(std::string& text);

 private:
  std::mt19937_64 random_;
};

}  // namespace knaster::fuzz
