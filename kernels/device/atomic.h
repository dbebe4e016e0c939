// Relaxed atomics on plain u32 and u64 words, and on typed ids. Only the end of a launch orders memory, and no
// algorithm needs more. Every read-modify-write returns the value that it found. With `kAlone`, which says that no
// other thread is at work, each is a plain access.
#pragma once

#include <type_traits>

#include "kernels/device/portable.h"

namespace knaster::atomic {

template <typename T>
using Operand = std::type_identity_t<T>;

#ifdef __CUDA_ARCH__
// CUDA's intrinsics do not accept `unsigned long`.
template <typename T>
KNASTER_HD auto* Native(T& word) {
  return reinterpret_cast<std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>*>(&word);
}
#define KNASTER_ATOMIC(on_gpu, on_cpu) on_gpu
#else
#define KNASTER_ATOMIC(on_gpu, on_cpu) on_cpu
#endif

template <bool kAlone = false, typename T>
KNASTER_HD T Load(const T& word) {
  if constexpr (kAlone) return word;
  return KNASTER_ATOMIC(*static_cast<const volatile T*>(&word), __atomic_load_n(&word, __ATOMIC_RELAXED));
}

// For a value that may be as old as the launch. A GPU reads it through its nearest cache, or not at all if it only says
// what to prefetch.
template <typename T>
KNASTER_HD T Glance(const T& word) {
  return KNASTER_ATOMIC(word, Load(word));
}

template <typename T>
KNASTER_HD T Replace(T& word, Operand<T> value) {
  const T found = word;
  word = value;
  return found;
}

template <bool kAlone = false, typename T>
KNASTER_HD void Store(T& word, Operand<T> value) {
  if constexpr (kAlone) return static_cast<void>(word = value);
  KNASTER_ATOMIC(*static_cast<volatile T*>(&word) = value, __atomic_store_n(&word, value, __ATOMIC_RELAXED));
}

template <bool kAlone = false, typename T>
KNASTER_HD T Add(T& word, Operand<T> value) {
  if constexpr (kAlone) return Replace(word, word + value);
  return KNASTER_ATOMIC(atomicAdd(Native(word), value), __atomic_fetch_add(&word, value, __ATOMIC_RELAXED));
}

template <bool kAlone = false, typename T>
KNASTER_HD T Or(T& word, Operand<T> value) {
  if constexpr (kAlone) return Replace(word, word | value);
  return KNASTER_ATOMIC(atomicOr(Native(word), value), __atomic_fetch_or(&word, value, __ATOMIC_RELAXED));
}

template <bool kAlone = false, typename T>
KNASTER_HD T And(T& word, Operand<T> value) {
  if constexpr (kAlone) return Replace(word, word & value);
  return KNASTER_ATOMIC(atomicAnd(Native(word), value), __atomic_fetch_and(&word, value, __ATOMIC_RELAXED));
}

template <bool kAlone = false, typename T>
KNASTER_HD T Exchange(T& word, Operand<T> value) {
  if constexpr (kAlone) return Replace(word, value);
  return KNASTER_ATOMIC(static_cast<T>(atomicExch(Native(word), value)),
                        __atomic_exchange_n(&word, value, __ATOMIC_RELAXED));
}

template <bool kAlone = false, typename T>
KNASTER_HD T CompareExchange(T& word, Operand<T> expected, Operand<T> value) {
  if constexpr (kAlone) return word == expected ? Replace(word, value) : word;
#ifdef __CUDA_ARCH__
  return static_cast<T>(atomicCAS(Native(word), expected, value));
#else
  __atomic_compare_exchange_n(&word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

// Min and Max look first, so that many threads with nothing to improve do not queue for one word.
template <bool kAlone = false, typename T>
KNASTER_HD T Min(T& word, Operand<T> value) {
  if constexpr (kAlone) return Replace(word, knaster::Min(word, value));
  T found = Load(word);
#ifdef __CUDA_ARCH__
  if (value < found) found = static_cast<T>(atomicMin(Native(word), value));
#else
  while (value < found && !__atomic_compare_exchange_n(&word, &found, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
#endif
  return found;
}

template <bool kAlone = false, typename T>
KNASTER_HD T Max(T& word, Operand<T> value) {
  if constexpr (kAlone) return Replace(word, knaster::Max(word, value));
  T found = Load(word);
#ifdef __CUDA_ARCH__
  if (value > found) found = static_cast<T>(atomicMax(Native(word), value));
#else
  while (value > found && !__atomic_compare_exchange_n(&word, &found, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
#endif
  return found;
}

#undef KNASTER_ATOMIC

}  // namespace knaster::atomic
