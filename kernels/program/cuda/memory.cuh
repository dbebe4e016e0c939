// The loads, stores and atomics of generated CUDA source, all within bounds. Its text follows that of scalar.h there.
// clang-format off
using namespace knaster::program::scalar;

template <typename T> KNASTER_SCALAR T Load(const T* data, u32 length, u32 i) { return i < length ? data[i] : T(0); }
KNASTER_SCALAR u32 Load(const u8* data, u32 length, u32 i) { return i < length && data[i] != 0; }

template <typename T, typename Value> KNASTER_SCALAR void Store(T* data, u32 length, u32 i, Value value) {
  if (i < length) data[i] = value;
}

#define KNASTER_ATOMIC(name, intrinsic) \
  template <typename T, typename... Values> KNASTER_SCALAR T name(T* data, u32 length, u32 i, Values... values) { \
    return i < length ? intrinsic(data + i, values...) : 0; \
  }
KNASTER_ATOMIC(AtomicAdd, atomicAdd)
KNASTER_ATOMIC(AtomicAnd, atomicAnd)
KNASTER_ATOMIC(AtomicOr, atomicOr)
KNASTER_ATOMIC(AtomicXor, atomicXor)
KNASTER_ATOMIC(AtomicMin, atomicMin)
KNASTER_ATOMIC(AtomicMax, atomicMax)
KNASTER_ATOMIC(AtomicExchange, atomicExch)
KNASTER_ATOMIC(AtomicCompareExchange, atomicCAS)

template <typename T> KNASTER_SCALAR void ClearShared(T* data, u32 length) {
  for (u32 i = threadIdx.x; i < length; i += blockDim.x) data[i] = 0;
}

// False when the budget is spent. The thread then exits, which barriers count as arriving.
KNASTER_SCALAR bool Pay(u32& budget, u64 cost, u64* halted, u64* exhausted, u32 step, u32 instruction) {
  if (cost <= budget) {
    budget -= u32(cost);
    return true;
  }
  atomicMin(exhausted, u64(step) << 32 | instruction);
  atomicExch(halted, 1ULL);
  return false;
}
// clang-format on
