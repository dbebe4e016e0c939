#include "kernels/rules/join/launch.h"

#include "kernels/device/target.h"
#include "kernels/rules/join/walker.h"

namespace knaster::rules {

template <typename Device>
void TakeJoinTurn(Device& device, const JoinParts& parts, uint64_t teams) {
  device.Teams(teams, JoinTurn{parts});
}
KNASTER_INSTANTIATE(TakeJoinTurn);

template <typename Device>
void CopyTeams(Device& device, const JoinParts& parts, std::span<const uint64_t> copies) {
  uint64_t* memory = parts.memory;
  const uint64_t words = parts.layout.words();
  const Buffer<uint64_t> uploaded = device.Upload(copies);
  const uint64_t* pairs = uploaded.data();
  constexpr uint64_t kPiece = kForGpu ? 4 : 4096;
  const uint64_t pieces = DivideUp(words, kPiece);
  device.ForEach(Count::Heavy(uploaded.size() * pieces, kPiece / 4), [=] KNASTER_KERNEL(uint64_t i) {
    const uint64_t pair = pairs[i / pieces];
    const uint64_t first = i % pieces * kPiece;
    for (uint64_t word = first; word < Min(first + kPiece, words); ++word) {
      memory[Low(pair) * words + word] = memory[High(pair) * words + word];
    }
  });
}
KNASTER_INSTANTIATE(CopyTeams);

}  // namespace knaster::rules
