// Stable selection for an executor, which may not allocate or wait as the one of primitives.h does.
#pragma once

#include <cstdint>

#include "kernels/device/launch.h"

namespace knaster {

inline constexpr uint32_t kItemsPerChunk = 32;

// The words of scratch that SelectInOrder needs. The last of them gets the number of items that were selected.
KNASTER_HD constexpr uint64_t ChunkWordsFor(uint64_t count) { return DivideUp(count, kItemsPerChunk) + 1; }

template <typename Selection>
struct CountChunks {
  KNASTER_HD void operator()(uint64_t chunk) const {
    uint32_t selected = 0;
    for (uint64_t i = chunk * kItemsPerChunk, end = Min(i + kItemsPerChunk, count); i < end; ++i) {
      selected += selection.Holds(i);
    }
    ranks[chunk] = selected;
  }

  Selection selection;
  uint64_t count;
  uint64_t* ranks;
};

template <typename Selection>
struct TakeChunks {
  KNASTER_HD void operator()(uint64_t chunk) const {
    const uint64_t end = ranks[chunk + 1];
    for (uint64_t i = chunk * kItemsPerChunk, rank = ranks[chunk]; rank < end; ++i) {
      if (selection.Holds(i)) selection.Take(i, rank++);
    }
  }

  Selection selection;
  const uint64_t* ranks;
};

// Calls `selection.Take(i, rank)` for each i below `count` for which `selection.Holds(i)`.
KNASTER_EITHER_SIDE
template <typename Executor, typename Selection>
KNASTER_HD void SelectInOrder(Executor& executor, uint64_t count, uint64_t* scratch, const Selection& selection) {
  // An item is so cheap that a chunk takes as long as two ordinary ones.
  constexpr uint32_t kWeight = 2;
  const uint64_t words = ChunkWordsFor(count);
  executor.ForEach(Count::Heavy(words, kWeight), CountChunks<Selection>{selection, count, scratch});
  executor.ExclusiveScan(scratch, words);
  executor.ForEach(Count::Heavy(words - 1, kWeight), TakeChunks<Selection>{selection, scratch});
}

}  // namespace knaster
