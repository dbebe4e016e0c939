// The launches of a join.
#pragma once

#include <span>

#include "kernels/rules/join/state.h"

namespace knaster::rules {

template <typename Device>
void TakeJoinTurn(Device& device, const JoinParts& parts, uint64_t teams);

// Gives teams the memory of others. Each of `copies` is Pack(from, to).
template <typename Device>
void CopyTeams(Device& device, const JoinParts& parts, std::span<const uint64_t> copies);

}  // namespace knaster::rules
