#include <vector>

#include "bench/workloads/shapes.h"

namespace knaster::bench {

void WriteBuffer(uint32_t mebibytes, Random& random, const Folder& folder) {
  std::vector<uint64_t> data((size_t{mebibytes} << 20) / sizeof(uint64_t));
  for (uint64_t& word : data) word = random.Bits();
  folder.Write("data", data);
  folder.WriteExpected({Digest().Add(data)});
}

void WriteEmptyCalls(uint32_t calls, Random& /*random*/, const Folder& folder) {
  folder.Write("calls", std::vector{calls});
  folder.WriteExpected({Digest().AddCount(calls)});
}

}  // namespace knaster::bench
