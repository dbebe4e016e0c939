// The launches that start frames, run them, and read them.
#pragma once

#include "kernels/rules/run/machine.h"

namespace knaster::rules {

// Of one batch.
inline constexpr uint64_t kMostFrames = 1 << 17;

// Where a launch of the machine puts things. Each has room for all that it can get.
struct Lists {
  uint32_t* waiting;
  uint64_t* yields;
  ClassIndex* losers;
  Assignment* sets;
  uint64_t* matches;
  uint64_t* examined;
};

// A seed is Pack(address, rule).
template <typename Device>
void SeedFrames(Device& device, Frames frames, const uint64_t* seeds, uint64_t count);

template <typename Device>
void RunFrames(Device& device, const Machine& machine, uint64_t count, const Lists& lists);

// Sorts the yields, and returns the sums of their rows.
template <typename Device>
Buffer<uint64_t> OrderYields(Device& device, Buffer<uint64_t>& yields);

// Finds the yield of each of the rows from `first` on.
template <typename Device>
void FindOwners(Device& device, const Buffer<uint64_t>& offsets, uint64_t first, uint64_t count, uint32_t* owners);

// Appends what the frames that stand at a kEmit return, until there are `most` matches. Waits for the device.
template <typename Device>
void AppendOutputs(Device& device, const EGraph& egraph, Frames frames, const Buffer<uint64_t>& sorted_yields,
                   uint64_t width, uint64_t most, Buffer<uint64_t>& values, uint64_t& count);

struct HostCall {
  uint32_t frame;
  Primitive primitive;
  uint8_t unused[3];
  // The first takes the result.
  uint64_t arguments[3];
};

// In order of frame. Waits for the device.
template <typename Device>
std::vector<HostCall> FetchHostCalls(Device& device, Frames frames, const uint32_t* waiting, uint64_t count);

template <typename Device>
void AnswerHostCalls(Device& device, Frames frames, const std::vector<HostCall>& calls);

}  // namespace knaster::rules
