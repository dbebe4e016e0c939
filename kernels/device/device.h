// One request's use of a back end: memory, copies, and the primitives that take no functor. See launch.h for the rest.
// A device belongs to the thread that made it. Work is queued in order; only Wait and the reads wait for it.
//
// A device remembers its first failure (no memory, a stop, a CUDA error), and then does nothing: buffers come back
// empty, launches do not run, and reads give zeros. So an algorithm needs to look at `ok()` only before it keeps or
// reports something. A launch that is stopped has run some items wholly and the others not at all.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "kernels/device/backend.h"
#include "kernels/device/buffer.h"

namespace knaster {

struct DeviceCounters {
  uint64_t launches = 0;
  uint64_t host_waits = 0;
  uint64_t bytes_to_device = 0;
  uint64_t bytes_from_device = 0;
};

class AnyDevice {
 public:
  // Whether launches run on one thread, and so need no atomics. Teams say so too.
  static constexpr bool kOneThread = false;

  AnyDevice(const AnyDevice&) = delete;
  AnyDevice& operator=(const AnyDevice&) = delete;
  virtual ~AnyDevice() = default;

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  void Fail(const absl::Status& status) { status_.Update(status); }

  // Waits for the queued work, and returns the status.
  absl::Status Wait();

  // Holds garbage.
  template <typename T>
  Buffer<T> Allocate(size_t size) {
    Allocation allocation = AllocateItems(size, sizeof(T));
    return Buffer<T>(std::move(allocation), ok() ? size : 0);
  }

  template <typename T>
  Buffer<T> Zeros(size_t size) {
    Buffer<T> buffer = Allocate<T>(size);
    FillBytes(buffer.data(), buffer.size(), 0);
    return buffer;
  }

  template <typename T>
  Buffer<T> Clone(const Buffer<T>& source) {
    Buffer<T> buffer = Allocate<T>(source.size());
    Copy(source.data(), source.size(), buffer.data());
    return buffer;
  }

  // Makes `buffer` at least `size` long, keeping its first `keep` items. A failure leaves it as it was.
  template <typename T>
  void Grow(Buffer<T>& buffer, size_t keep, size_t size) {
    if (size <= buffer.size()) return;
    size = std::max(size, buffer.size() + buffer.size() / 2);
    if (!ok() || buffer.Extend(size)) return;
    Buffer<T> larger = Allocate<T>(size);
    Copy(buffer.data(), keep, larger.data());
    if (ok()) buffer = std::move(larger);
  }

  template <typename T>
  Buffer<T> Upload(std::span<const T> items) {
    Buffer<T> buffer = Allocate<T>(items.size());
    Write(items, buffer.data());
    return buffer;
  }

  // Replaces buffers of the CPU by copies on this device.
  template <typename... Buffers>
  void TakeOver(Buffers&... on_cpu) {
    ((on_cpu = Upload(std::span(std::as_const(on_cpu).data(), on_cpu.size()))), ...);
  }

  template <typename T>
  Buffer<T> UploadOne(const T& item) {
    return Upload(std::span(&item, 1));
  }

  template <typename T>
  std::vector<T> Download(const Buffer<T>& buffer) {
    std::vector<T> items(buffer.size());
    Read(buffer.data(), std::span(items));
    return items;
  }

  // `items` may be reused as soon as this returns.
  template <typename T>
  void Write(std::span<const T> items, T* target) {
    if (items.empty() || !ok()) return;
    counters_.bytes_to_device += items.size_bytes();
    CopyToDevice(items.data(), items.size_bytes(), target);
  }

  template <typename T>
  void Read(const T* source, std::span<T> items) {
    if (items.empty() || !ok()) return;
    counters_.bytes_from_device += items.size_bytes();
    CopyToHost(source, items.size_bytes(), items.data());
  }

  template <typename T>
  T Read(const T* source) {
    T item{};
    Read(source, std::span(&item, 1));
    return item;
  }

  template <typename T>
  void Copy(const T* source, size_t size, T* target) {
    if (size > 0 && KeepGoing()) CopyOnDevice(source, size * sizeof(T), target);
  }

  // Sets every byte of `size` items.
  template <typename T>
  void FillBytes(T* target, size_t size, uint8_t byte) {
    if (size > 0 && KeepGoing()) FillOnDevice(target, size * sizeof(T), byte);
  }

  // Ascending.
  virtual void Sort(uint64_t* keys, uint64_t count) = 0;
  void Sort(Buffer<uint64_t>& keys) { Sort(keys.data(), keys.size()); }
  // Replaces each value by the sum of those before it. Add a last item to get the total.
  virtual void ExclusiveScan(uint64_t* values, uint64_t count) = 0;
  void ExclusiveScan(Buffer<uint64_t>& values) { ExclusiveScan(values.data(), values.size()); }

  // Asks whether to stop, and changes nothing. For a launch that runs long, from one of its threads at a time.
  absl::Status PollStop() const { return stop_check_ ? stop_check_() : absl::OkStatus(); }

  Backend& backend() const { return backend_; }
  const BackendTraits& traits() const { return backend_.traits(); }
  const DeviceCounters& counters() const { return counters_; }

  // While this lives, the device works despite an earlier failure, and ignores stops. For commits and rollbacks.
  class Unstoppable {
   public:
    explicit Unstoppable(AnyDevice& device)
        : device_(device),
          status_(std::exchange(device.status_, absl::OkStatus())),
          stop_check_(std::exchange(device.stop_check_, nullptr)) {}
    Unstoppable(const Unstoppable&) = delete;
    Unstoppable& operator=(const Unstoppable&) = delete;
    ~Unstoppable() {
      if (!status_.ok()) device_.status_ = status_;
      device_.stop_check_ = std::move(stop_check_);
    }

   private:
    AnyDevice& device_;
    absl::Status status_;
    StopCheck stop_check_;
  };

 protected:
  AnyDevice(Backend& backend, StopCheck stop_check) : backend_(backend), stop_check_(std::move(stop_check)) {}

  // Polls for a stop.
  bool KeepGoing();

  DeviceCounters counters_;

 private:
  Allocation AllocateItems(size_t size, size_t item_bytes);

  virtual void Synchronize() = 0;
  virtual void CopyToDevice(const void* source, size_t bytes, void* target) = 0;
  virtual void CopyToHost(const void* source, size_t bytes, void* target) = 0;
  virtual void CopyOnDevice(const void* source, size_t bytes, void* target) = 0;
  virtual void FillOnDevice(void* target, size_t bytes, uint8_t byte) = 0;

  Backend& backend_;
  StopCheck stop_check_;
  absl::Status status_;
};

class CpuDevice;
class CudaDevice;
CpuDevice& AsCpuDevice(AnyDevice& device);
CudaDevice& AsCudaDevice(AnyDevice& device);

// Calls `work` with `device` as its own type, which is how code that is compiled once reaches an algorithm.
template <typename Work>
auto On(AnyDevice& device, Work work) {
  return device.traits().kind == BackendKind::kCuda ? work(AsCudaDevice(device)) : work(AsCpuDevice(device));
}

}  // namespace knaster
