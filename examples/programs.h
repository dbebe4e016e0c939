// Built-in operations written again as programs, to show the builder. tests/server checks each against the original.
#pragma once

#include <vector>

#include "client/cpp/program_builder.h"

namespace knaster::examples {

// Each row counts the rows that sort before it, so it takes quadratic time.
// From pattern, start and end to sorted_pattern, sorted_start, sorted_end and permutation.
v1::Program RankSort();

// From sorted_pattern, sorted_start and sorted_end to survivor and merged_end.
v1::Program SurvivorFlags();

// One hop from the bitset `frontier` to the bitset `next`, over edges whose kind passes `allow_mask`. The frontier's
// size stays on the device, in `count`, and chooses between a push over `offsets`, `targets` and `kinds` and a pull
// over `reverse_offsets`, `sources` and `reverse_kinds`.
std::vector<client::DispatchStep> TraversalStep(uint32_t nodes, uint32_t allow_mask, uint32_t cutover);

// Follows a hop in a search: adds `next` to `visited`, makes the new nodes the `frontier`, and sets `grew` if there are
// any.
v1::Program Advance();

}  // namespace knaster::examples
