#pragma once

#include <cstdint>
#include <random>

namespace knaster::bench {

// Seeded numbers that are the same with every standard library, which those of its distributions are not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }

  uint32_t Below(uint32_t bound) { return static_cast<uint32_t>((static_cast<__uint128_t>(Bits()) * bound) >> 64); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace knaster::bench
