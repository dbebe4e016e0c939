// The GPU device. See launch.h and device.h for the contract.
#pragma once

#include "kernels/device/cuda/cuda_stream.h"
#include "kernels/device/cuda/kernels.cuh"

namespace knaster {

class CudaDevice final : public gpu::Stream {
 public:
  using Stream::Stream;

  template <typename Body, typename... Sinks>
  void ForEach(Count count, const Body& body, Sinks... sinks) {
    InWaves(count.bound, block(), [&](Segment wave, uint32_t grid) {
      gpu::ForEachKernel<<<grid, block(), 0, stream()>>>(count, wave, body, sinks...);
    });
  }

  template <typename SegmentOf, typename Body, typename... Sinks>
  void ForEachInSegments(Count count, uint64_t total, const SegmentOf& segment_of, const Body& body, Sinks... sinks) {
    if (count.bound == 0 || total == 0) return;
    // A segment of more than a block has at most one piece for each whole block of its items.
    Buffer<gpu::Piece> piece_items = Allocate<gpu::Piece>(total > block() ? total / block() : 0);
    Buffer<uint64_t> piece_count = Zeros<uint64_t>(piece_items.empty() ? 0 : 1);
    const Queue<gpu::Piece> pieces{piece_items.data(), piece_count.data()};
    InWaves(count.bound, block(), [&](Segment wave, uint32_t grid) {
      gpu::ShortSegmentsKernel<<<grid, block(), 0, stream()>>>(count, wave, pieces, segment_of, body, sinks...);
    });
    InWaves(piece_items.size(), 1, [&](Segment wave, uint32_t grid) {
      gpu::PiecesKernel<<<grid, block(), 0, stream()>>>(wave, pieces, segment_of, body, sinks...);
    });
  }

  template <typename Body, typename... Sinks>
  void FilterBits(Count count, const Body& body, Sinks... sinks) {
    InWaves(count.bound, block() / gpu::kWarpSize, [&](Segment wave, uint32_t grid) {
      gpu::FilterBitsKernel<<<grid, block(), 0, stream()>>>(count, wave, body, sinks...);
    });
  }

  template <typename Body>
  void Once(const Body& body) {
    InWaves(1, 1, [&](Segment, uint32_t) { gpu::OnceKernel<<<1, 1, 0, stream()>>>(body); });
  }

  template <typename Body>
  void Loop(const Body& body) {
    InWaves(1, 1, [&](Segment, uint32_t) { gpu::LoopKernel<<<1, block(), 0, stream()>>>(body); });
  }

  void Sort(Buffer<uint64_t>& keys) override;
  void ExclusiveScan(Buffer<uint64_t>& values) override;

 private:
  uint32_t block() const { return traits().block_size; }
};

}  // namespace knaster
