// Prints how many bytes a second a plain copy writes on a device, between two buffers that are already mapped.

#include <cuda_runtime_api.h>

#include <algorithm>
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

double MedianSeconds(absl::FunctionRef<void()> copy) {
  std::vector<double> seconds;
  for (int i = 0; i < kRepetitions; ++i) {
    const auto start = std::chrono::steady_clock::now();
    copy();
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return seconds[kRepetitions / 2];
}

double CpuSeconds(size_t bytes, size_t threads) {
  const std::vector<char> source(bytes, 1);
  std::vector<char> target(bytes);
  return MedianSeconds([&] {
    std::vector<std::jthread> copiers;
    for (size_t i = 0; i < threads; ++i) {
      const size_t begin = bytes * i / threads, end = bytes * (i + 1) / threads;
      copiers.emplace_back([&, begin, end] { std::memcpy(&target[begin], &source[begin], end - begin); });
    }
  });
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
  const std::string_view backend = argc == 4 ? argv[1] : "";
  size_t mebibytes = 0, threads = 0;
  if ((backend != "cpu" && backend != "cuda") || !absl::SimpleAtoi(argv[2], &mebibytes) ||
      !absl::SimpleAtoi(argv[3], &threads) || mebibytes == 0 || threads == 0) {
    std::cerr << "usage: copy_bandwidth cpu|cuda MEBIBYTES THREADS\n";
    return 2;
  }
  const size_t bytes = mebibytes << 20;
  std::cout << static_cast<double>(bytes) / (backend == "cpu" ? CpuSeconds(bytes, threads) : CudaSeconds(bytes))
            << "\n";
  return 0;
}
