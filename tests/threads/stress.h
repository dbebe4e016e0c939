#pragma once

#include <cstdint>
#include <random>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace knaster::test {

class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}
  uint32_t Below(uint32_t bound) { return engine_() % bound; }

 private:
  std::mt19937 engine_;
};

// Calls `step` so many times on each of `threads` threads, which have dice of their own.
inline void Stress(uint32_t threads, uint32_t steps, absl::FunctionRef<void(Dice&)> step) {
  std::vector<std::jthread> running(threads);
  for (uint32_t seed = 0; seed < threads; ++seed) {
    running[seed] = std::jthread([=] {
      Dice dice(seed);
      for (uint32_t i = 0; i < steps; ++i) step(dice);
    });
  }
}

}  // namespace knaster::test
