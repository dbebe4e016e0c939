#pragma once

#include <malloc.h>

namespace knaster {

// For the start of a program that receives long streams. gRPC allocates and frees a few MiB of buffers again and again,
// and glibc would each time return their pages to the system and fault them in anew.
inline void KeepHeapPagesForStreams() {
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
}

}  // namespace knaster
