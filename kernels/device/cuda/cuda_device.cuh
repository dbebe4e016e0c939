// The GPU device. See launch.h and device.h for the contract.
#pragma once

#include "kernels/device/cuda/cuda_stream.h"
#include "kernels/device/cuda/small_steps.cuh"

namespace knaster {

class CudaDevice : public gpu::Stream {
 public:
  CudaDevice(Backend& backend, gpu::StagingPool& pool, StopCheck stop_check)
      : Stream(backend, pool, std::move(stop_check)) {}

  template <typename Body, typename... Sinks>
  void ForEach(Count count, const Body& body, Sinks... sinks) {
    Launch<gpu::ForEachStep>(count.bound, block(), count, body, sinks...);
  }

  template <typename SegmentOf, typename Body, typename... Sinks>
  void ForEachInSegments(Count count, uint64_t total, const SegmentOf& segment_of, const Body& body, Sinks... sinks) {
    if (count.bound == 0 || total == 0) return;
    // A segment of more than a block has at most one piece for each whole block of its items.
    Buffer<gpu::Piece> piece_items = Allocate<gpu::Piece>(total > block() ? total / block() : 0);
    Buffer<uint64_t> piece_count = Zeros<uint64_t>(piece_items.empty() ? 0 : 1);
    const Queue<gpu::Piece> pieces{piece_items.data(), piece_count.data()};
    Launch<gpu::ShortSegmentsStep>(count.bound, block(), count, pieces, segment_of, body, sinks...);
    Launch<gpu::PiecesStep>(piece_items.size(), 1, pieces, segment_of, body, sinks...);
  }

  template <typename Body, typename... Sinks>
  void FilterBits(Count count, const Body& body, Sinks... sinks) {
    Launch<gpu::FilterBitsStep>(count.bound, block() / gpu::kWarpSize, count, body, sinks...);
  }

  template <typename Body>
  void Once(const Body& body) {
    Launch<gpu::OnceStep>(1, 1, body);
  }

  template <typename Body>
  void Loop(const Body& body) {
    Launch<std::conditional_t<WideLoop<Body>, gpu::WideLoopStep, gpu::LoopStep>>(1, 1, body);
  }

  template <typename Body>
  void Teams(uint64_t count, const Body& body) {
    Launch<gpu::TeamsStep>(count, 1, body);
  }

  // For Offsets of primitives.h, in one launch. Returns false, and does nothing, for more items than that suits.
  template <typename ValueOf>
  bool WriteFewOffsets(Buffer<uint64_t>& sums, const ValueOf& value_of) {
    if (sums.size() > gpu::OffsetsStep::kMostItems) return false;
    InOneBlock<gpu::OffsetsStep>(gpu::OffsetsStep::ThreadsFor(sums.size()), sums.data(), sums.size(), value_of);
    return true;
  }

  using AnyDevice::ExclusiveScan;
  using AnyDevice::Sort;
  void Sort(uint64_t* keys, uint64_t count) override;
  void SortByBits(Buffer<uint64_t>& keys, KeyBits bits);
  void ExclusiveScan(uint64_t* values, uint64_t count) override;

 protected:
  // For a member of a crew. It gets each launch through Record, to share it with others.
  CudaDevice(Backend& backend, StopCheck stop_check) : Stream(backend, std::move(stop_check)), records_(true) {}

  // The step must work with any number of threads, since a crew's tasks all get the same.
  template <typename Step, typename... Arguments>
  void InOneBlock(uint32_t threads, uint64_t* items, uint32_t count, const Arguments&... arguments) {
    InWaves(count > 0, 1, [&](Segment, uint32_t) {
      Start<Step>(1, records_ ? gpu::kSmallStepThreads : threads, items, count, arguments...);
    });
  }

  virtual void Record(const gpu::SharedLaunch& /*launch*/, std::span<const std::byte> /*task*/) {}

  template <typename Step, typename... Arguments>
  void Share(uint32_t blocks, uint32_t threads, const Arguments&... arguments) {
    const auto task = gpu::Task<Arguments...>::Of(arguments...);
    Record({&StartShared<Step, Arguments...>, blocks, threads}, std::as_bytes(std::span(&task, 1)));
  }

 private:
  // Returns the sorted keys if they have ended up in other memory.
  Buffer<uint64_t> SortHereOrElsewhere(uint64_t* keys, uint64_t count, KeyBits bits);

  uint32_t block() const { return traits().block_size; }

  template <typename Step>
  uint32_t ThreadsOf() const {
    if (std::is_same_v<Step, gpu::OnceStep>) return 1;
    return std::is_same_v<Step, gpu::WideLoopStep> ? Min(4 * block(), gpu::kMostThreads<Step>) : block();
  }

  template <typename Step, typename... Arguments>
  void Launch(uint64_t count, uint64_t items_per_block, const Arguments&... arguments) {
    InWaves(count, items_per_block,
            [&](Segment wave, uint32_t blocks) { Start<Step>(blocks, ThreadsOf<Step>(), wave, arguments...); });
  }

  template <typename Step, typename... Arguments>
  void Start(uint32_t blocks, uint32_t threads, const Arguments&... arguments) {
    if (records_) return Share<Step>(blocks, Min(threads, gpu::kMostSharingThreads<Step>), arguments...);
    gpu::Kernel<Step><<<blocks, threads, 0, stream()>>>(arguments...);
  }

  template <typename Step, typename... Arguments>
  static void StartShared(dim3 grid, uint32_t threads, const void* tasks) {
    gpu::SharedKernel<Step, Arguments...>
        <<<grid, threads, 0, stream()>>>(static_cast<const gpu::Task<Arguments...>*>(tasks));
  }

  const bool records_ = false;
};

}  // namespace knaster
