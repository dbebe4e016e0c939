// For tables with open addressing, whose sizes are powers of two.
#pragma once

#include "kernels/device/portable.h"

namespace knaster::graph {

// The finaliser of SplitMix64.
KNASTER_HD constexpr uint64_t Scramble(uint64_t key) {
  key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
  key = (key ^ key >> 27) * 0x94d049bb133111eb;
  return key ^ key >> 31;
}

}  // namespace knaster::graph
