// While a long stream arrives, gRPC allocates and frees a few MiB of buffers again and again. Left alone, glibc each
// time returns their pages to the system and faults them in anew, which halves the rate.
#pragma once

#include <malloc.h>

#include <cstdlib>

namespace knaster {

inline constexpr int kKeptHeapBytes = 16 << 20;

// For the daemon, whose memory must stay flat: the thresholds no longer adapt.
inline void FixHeapThresholdsForStreams() {
  // NOLINTBEGIN(concurrency-mt-unsafe): called before any thread starts.
  mallopt(M_TRIM_THRESHOLD, kKeptHeapBytes);
  mallopt(M_MMAP_THRESHOLD, kKeptHeapBytes / 4);
  // NOLINTEND(concurrency-mt-unsafe)
}

// For a library, which must not override its program's settings. Unless there are any, glibc keeps twice the largest
// mapped block that was freed; see mallopt(3).
inline void RaiseHeapThresholdsForStreams() {
  void* volatile block = std::malloc(kKeptHeapBytes / 2);
  std::free(block);
}

}  // namespace knaster
