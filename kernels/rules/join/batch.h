// The lanes of a batch that are still alive, and the ways to take a step for all of them. A CPU's thread loops over
// them without branches, so that their cache misses overlap. A GPU's block gives each thread a few.
#pragma once

#include "kernels/device/launch.h"

namespace knaster::rules {

using Lane = uint16_t;

template <typename Team>
struct Batch {
  // Calls `body(i)` for each i below `size`.
  template <typename Body>
  KNASTER_IN_KERNEL void Times(uint32_t size, const Body body) const {
    if constexpr (Team::kOneThread) {
      for (uint32_t i = 0; i < size; ++i) body(i);
    } else {
      team.ForEach(size, body);
    }
  }

  // Calls `body(lane)`.
  template <typename Body>
  KNASTER_IN_KERNEL void Map(const Body body) const {
    Times(count, [body, list = list](uint32_t i) { body(list[i]); });
  }

  // The same for what only prefetches.
  template <typename Body>
  KNASTER_IN_KERNEL void Prefetch(const Body body) const {
    if constexpr (Team::kOneThread) Map(body);
  }

  // Ends the lanes for which `holds(lane)` does not.
  template <typename Holds>
  KNASTER_IN_KERNEL void Keep(const Holds holds) {
    const Lane* from = list;
    Lane* to = spare;
    if constexpr (Team::kOneThread) {
      uint32_t kept = 0;
      for (uint32_t i = 0, size = count; i < size; ++i) {
        const Lane lane = to[kept] = from[i];
        kept += holds(lane);
      }
      count = kept;
    } else {
      Agree([] { return 0; });
      team.ForEach(
          count,
          [=](uint64_t i, auto& kept) {
            if (holds(from[i])) kept.Put(from[i]);
          },
          Queue<Lane>{to, word});
      count = *word;
    }
    spare = list;
    list = to;
  }

  // The bits of `bits_of(lane)` of all lanes.
  template <typename BitsOf>
  KNASTER_IN_KERNEL uint64_t Any(const BitsOf bits_of) const {
    Agree([] { return 0; });
    team.ForEach(count, [bits_of, list = list](uint64_t i, auto& all) { all.Put(bits_of(list[i])); }, AnyBits{word});
    return *word;
  }

  // One thread calls `decide()`, and all get its result.
  template <typename Decide>
  KNASTER_IN_KERNEL uint64_t Agree(const Decide decide) const {
    team.Once([&] { *word = decide(); });
    return *word;
  }

  // The same lanes in other memory, of which `lists` has twice `capacity`.
  KNASTER_IN_KERNEL Batch CopyTo(Lane* lists, uint32_t capacity) const {
    Times(count, [lists, list = list](uint32_t i) { lists[i] = list[i]; });
    return {team, word, lists, lists + capacity, count};
  }

  Team& team;
  // All threads of the team see it.
  uint64_t* word;
  Lane* list;
  Lane* spare;
  uint32_t count;
};

}  // namespace knaster::rules
