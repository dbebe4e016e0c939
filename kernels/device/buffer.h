// Owned device memory. Only kernels may dereference it. Get buffers from a device; they may outlive it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "kernels/device/memory_budget.h"

namespace knaster {

class Backend;

// Bytes charged to a back end's budget. Destroying them is safe while the thread's own launches still use them.
class Allocation {
 public:
  static absl::StatusOr<Allocation> Create(Backend& backend, size_t bytes);

  Allocation() = default;
  Allocation(Allocation&& other) noexcept { Swap(other); }
  Allocation& operator=(Allocation other) noexcept {
    Swap(other);
    return *this;
  }
  ~Allocation();

  void* data() const { return data_; }
  size_t bytes() const { return memory_.bytes(); }

  // Whether it could grow to `bytes` without a copy.
  bool Extend(size_t bytes);

 private:
  void Swap(Allocation& other) noexcept {
    std::swap(backend_, other.backend_);
    std::swap(data_, other.data_);
    memory_.Swap(other.memory_);
  }

  Backend* backend_ = nullptr;
  void* data_ = nullptr;
  Reservation memory_;
};

template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  Buffer(Allocation allocation, size_t size) : allocation_(std::move(allocation)), size_(size) {}
  Buffer(Buffer&& other) noexcept : allocation_(std::move(other.allocation_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    allocation_ = std::move(other.allocation_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  T* data() { return static_cast<T*>(allocation_.data()); }
  const T* data() const { return static_cast<const T*>(allocation_.data()); }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t allocated_bytes() const { return allocation_.bytes(); }

  // Keeps the memory.
  void Truncate(size_t size) { size_ = size < size_ ? size : size_; }

  // Whether it could grow to `size` without a copy. It may move.
  bool Extend(size_t size) {
    if (size > SIZE_MAX / sizeof(T) || !allocation_.Extend(size * sizeof(T))) return false;
    size_ = size;
    return true;
  }

  // The same bytes as items of another type.
  template <typename U>
  Buffer<U> As() && {
    return Buffer<U>(std::move(allocation_), std::exchange(size_, 0) * sizeof(T) / sizeof(U));
  }

 private:
  Allocation allocation_;
  size_t size_ = 0;
};

}  // namespace knaster
