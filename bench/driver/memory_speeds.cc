// Prints, as JSON, how fast a device's memory is over a given size: the bytes a second that a plain copy writes between
// mapped buffers, or on the CPU the seconds for each read of a table, when reads overlap and when each needs the last.

#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>
#include <iostream>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/log/check.h"
#include "absl/strings/numbers.h"

namespace {

constexpr int kRepetitions = 9;
constexpr uint32_t kScatteredReads = 1 << 23;
constexpr uint32_t kDependentReads = 1 << 18;

double MedianSeconds(absl::FunctionRef<void()> work) {
  std::vector<double> seconds;
  for (int i = 0; i < kRepetitions; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return seconds[kRepetitions / 2];
}

double SecondsOnThreads(size_t threads, absl::FunctionRef<void(size_t)> work) {
  return MedianSeconds([&] {
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (size_t i = 0; i < threads; ++i) workers.emplace_back(work, i);
  });
}

double CpuSeconds(size_t bytes, size_t threads) {
  const std::vector<char> source(bytes, 1);
  std::vector<char> target(bytes);
  return SecondsOnThreads(threads, [&](size_t i) {
    const size_t begin = bytes * i / threads, end = bytes * (i + 1) / threads;
    std::memcpy(&target[begin], &source[begin], end - begin);
  });
}

// On huge pages, like the daemon's arrays.
void PrintTableSpeeds(size_t bytes, size_t threads) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  QCHECK(pages != MAP_FAILED) << "no memory";
  madvise(pages, bytes, MADV_HUGEPAGE);
  auto* table = static_cast<uint32_t*>(pages);
  const uint32_t mask = std::bit_floor(bytes / sizeof(uint32_t)) - 1;
  // A congruential generator of full period makes one cycle through all entries.
  for (uint64_t i = 0; i <= mask; ++i) table[i] = (i * 1664525 + 1013904223) & mask;
  // Keeps the reads from being left out, and a repetition from finding the last one's in the cache.
  std::atomic<uint32_t> place = 1;
  const double scattered = SecondsOnThreads(threads, [&](size_t thread) {
    uint32_t sum = 0;
    for (uint64_t i = 0, hash = place + thread; i < kScatteredReads; ++i, hash += 0x9E3779B97F4A7C15) {
      sum += table[hash >> 32 & mask];
    }
    place += sum;
  });
  const double dependent = MedianSeconds([&] {
    uint32_t at = place & mask;
    for (uint32_t i = 0; i < kDependentReads; ++i) at = table[at];
    place = at;
  });
  std::cout << R"({"scattered_seconds": )" << scattered / kScatteredReads / static_cast<double>(threads)
            << R"(, "dependent_seconds": )" << dependent / kDependentReads << "}\n";
  munmap(pages, bytes);
}

void Check(cudaError_t error) { QCHECK(error == cudaSuccess) << cudaGetErrorString(error); }

double CudaSeconds(size_t bytes) {
  void* source = nullptr;
  void* target = nullptr;
  Check(cudaMalloc(&source, bytes));
  Check(cudaMalloc(&target, bytes));
  Check(cudaMemset(source, 1, bytes));
  const double seconds = MedianSeconds([&] {
    Check(cudaMemcpy(target, source, bytes, cudaMemcpyDeviceToDevice));
    Check(cudaDeviceSynchronize());
  });
  Check(cudaFree(source));
  Check(cudaFree(target));
  return seconds;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view what = argc == 4 ? argv[1] : "";
  size_t kibibytes = 0, threads = 0;
  if ((what != "cpu-copy" && what != "cuda-copy" && what != "cpu-table") || !absl::SimpleAtoi(argv[2], &kibibytes) ||
      !absl::SimpleAtoi(argv[3], &threads) || kibibytes == 0 || threads == 0) {
    std::cerr << "usage: memory_speeds cpu-copy|cuda-copy|cpu-table KIBIBYTES THREADS\n";
    return 2;
  }
  const size_t bytes = kibibytes << 10;
  if (what == "cpu-table") {
    PrintTableSpeeds(bytes, threads);
  } else {
    const double seconds = what == "cpu-copy" ? CpuSeconds(bytes, threads) : CudaSeconds(bytes);
    std::cout << R"({"copy_bytes_per_second": )" << static_cast<double>(bytes) / seconds << "}\n";
  }
  return 0;
}
