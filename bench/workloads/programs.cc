#include <bit>
#include <vector>

#include "bench/workloads/loops.h"
#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

constexpr uint32_t kLongestRow = 16;

template <Kernel kKernel>
void WriteKernel(uint32_t length, Random& random, const Folder& folder) {
  std::vector<uint32_t> x, y, picks;
  std::vector<uint32_t> offsets = {0};
  for (uint32_t i = 0; i < length; ++i) {
    for (auto* column : {&x, &y})
      column->push_back(std::bit_cast<uint32_t>(static_cast<float>(random.Below(1 << 24)) / 3));
    if (kKernel != Kernel::kRowSums) continue;
    for (uint32_t left = random.Below(kLongestRow + 1); left > 0; --left) picks.push_back(random.Below(length));
    offsets.push_back(picks.size());
  }
  folder.Write("kernel", std::vector{static_cast<uint32_t>(kKernel)});
  folder.Write("x", x);
  folder.Write("y", y);
  folder.Write("offsets", offsets);
  folder.Write("picks", picks);
  RunSerially<kKernel>({x.data(), offsets.data(), picks.data(), y.data()}, length);
  folder.WriteExpected({Digest().Add(y)});
}

}  // namespace

void WriteSaxpy(uint32_t length, Random& random, const Folder& folder) {
  WriteKernel<Kernel::kSaxpy>(length, random, folder);
}
void WriteHash(uint32_t length, Random& random, const Folder& folder) {
  WriteKernel<Kernel::kHash>(length, random, folder);
}
void WriteRowSums(uint32_t length, Random& random, const Folder& folder) {
  WriteKernel<Kernel::kRowSums>(length, random, folder);
}

}  // namespace knaster::bench
