// The dispatch row's peers: one serial loop when g++ -O2 compiles this, and one plain kernel when nvcc does.
// bench/harness/measurement.py describes the arguments and the output. The passes are too short to need its budget.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include "bench/workloads/folder.h"
#include "bench/workloads/loops.h"

namespace knaster::bench {
namespace {

using Column = std::vector<uint32_t>;

#ifdef __CUDACC__
template <Kernel kKernel>
__global__ void RunAll(LoopColumns columns, uint32_t length) {
  if (const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < length) RunElement<kKernel>(columns, i);
}

// A failed call shows as a wrong answer.
template <Kernel kKernel>
void Run(LoopColumns columns, uint32_t length) {
  RunAll<kKernel><<<length / 256 + 1, 256>>>(columns, length);
  cudaDeviceSynchronize();
}

uint32_t* Place(Column& column) {
  uint32_t* data = nullptr;
  cudaMalloc(&data, column.size() * sizeof(uint32_t));
  cudaMemcpy(data, column.data(), column.size() * sizeof(uint32_t), cudaMemcpyHostToDevice);
  return data;
}

void Fetch(const uint32_t* data, Column& column) {
  cudaMemcpy(column.data(), data, column.size() * sizeof(uint32_t), cudaMemcpyDeviceToHost);
}
#else
template <Kernel kKernel>
void Run(LoopColumns columns, uint32_t length) {
  RunSerially<kKernel>(columns, length);
}

uint32_t* Place(Column& column) { return column.data(); }
void Fetch(const uint32_t* /*data*/, Column& /*column*/) {}
#endif

void Measure(const Folder& workload, int repetitions) {
  Column x = workload.Read("x"), offsets = workload.Read("offsets"), picks = workload.Read("picks"),
         y = workload.Read("y");
  const LoopColumns columns = {Place(x), Place(offsets), Place(picks), Place(y)};
  const auto run =
      std::array{Run<Kernel::kSaxpy>, Run<Kernel::kHash>, Run<Kernel::kRowSums>}.at(workload.Read("kernel").at(0));
  run(columns, y.size());
  Fetch(columns.y, y);
  std::printf("{\"query\": 0, \"answer\": \"%s\"}\n", Digest().Add(y).Hex().c_str());
  for (int sample = 0; sample < repetitions * kSamplesPerPass; ++sample) {
    const auto start = std::chrono::steady_clock::now();
    run(columns, y.size());
    std::printf("{\"seconds\": %.9f}\n",
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
}

}  // namespace
}  // namespace knaster::bench

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  knaster::bench::Measure(knaster::bench::Folder(argv[1]), std::stoi(argv[2]));
  return 0;
}
