// Loads, stores and atomics over lanes. Every index is checked here, against the length of its buffer.
#include <algorithm>
#include <atomic>
#include <type_traits>

#include "kernels/program/cpu/vectorize.h"

namespace knaster::program::cpu {
namespace {

using scalar::u8;

template <typename Element>
using Lane = std::conditional_t<sizeof(Element) == 1, uint32_t, Element>;

template <typename Visit>
auto WithElement(Type type, Visit visit) {
  return type == Type::kBool ? visit(u8{}) : WithWidth(BytesOf(type), visit);
}

template <typename Element>
KNASTER_SCALAR Lane<Element> ToLane(Element element) {
  if constexpr (sizeof(Element) == 1) return element != 0;
  return element;
}

// Whether the lanes that are on would all be served by one run of elements, from that of the first lane on.
KNASTER_WIDEST_VECTORS bool IsRun(const Mask& mask, const uint32_t* index, uint32_t length) {
  const uint32_t origin = index[mask.begin] - mask.begin;
  if (uint64_t{index[mask.begin]} + (mask.end - mask.begin) > length) return false;
  if (index[mask.end - 1] != origin + mask.end - 1) return false;
  const uint32_t* on = mask.on;
  uint32_t differences = 0;
  KNASTER_EACH_LANE_OF_GROUPS(lane, mask)
  differences |= (index[lane] - origin - static_cast<uint32_t>(lane)) & -on[lane];
  return differences == 0;
}

// Lanes that are off or out of bounds read element 0, which needs no branch.
template <typename Element>
KNASTER_WIDEST_VECTORS void Gather(const Mask& mask, const Element* data, uint32_t length, const uint32_t* index,
                                   Lane<Element>* out) {
  const uint32_t* on = mask.on;
  KNASTER_EACH_LANE_OF_GROUPS(lane, mask) {
    const uint32_t wanted = on[lane] & (index[lane] < length);
    out[lane] = ToLane(data[index[lane] & -wanted]) & -static_cast<Lane<Element>>(wanted);
  }
}

KNASTER_WIDEST_VECTORS void IndexSharedLanes(const Mask& mask, uint32_t* out, const uint32_t* index,
                                             const uint32_t* workgroup, uint32_t length) {
  KNASTER_EACH_LANE_OF_GROUPS(lane, mask) {
    out[lane] = (workgroup[lane] * length + index[lane]) | -uint32_t{index[lane] >= length};
  }
}

template <typename T>
T Updated(Op op, T found, T first, T second) {
  switch (op) {
    case Op::kAtomicAnd:
      return found & first;
    case Op::kAtomicOr:
      return found | first;
    case Op::kAtomicXor:
      return found ^ first;
    case Op::kAtomicMin:
      return std::min(found, first);
    case Op::kAtomicMax:
      return std::max(found, first);
    case Op::kAtomicExchange:
      return first;
    default:
      return found == first ? second : found;
  }
}

// An update that changes nothing writes nothing, so that threads do not queue for a flag that is already set.
template <typename T>
T Update(Op op, T& element, T first, T second) {
  const std::atomic_ref<T> word(element);
  if (op == Op::kAtomicAdd) return word.fetch_add(first, std::memory_order_relaxed);
  T found = word.load(std::memory_order_relaxed);
  while (true) {
    const T next = Updated(op, found, first, second);
    if (next == found || word.compare_exchange_weak(found, next, std::memory_order_relaxed)) return found;
  }
}

}  // namespace

void IndexShared(const Mask& mask, uint32_t* out, const uint32_t* index, const uint32_t* workgroup, uint32_t length) {
  IndexSharedLanes(mask, out, index, workgroup, length);
}

uint64_t LoadOne(Type type, BoundBuffer buffer, uint32_t index) {
  if (index >= buffer.length) return 0;
  return WithElement(type,
                     [&]<typename T>(T) -> uint64_t { return ToLane(static_cast<const T*>(buffer.data)[index]); });
}

void Load(const Mask& mask, Type type, BoundBuffer buffer, const uint32_t* index, void* out) {
  WithElement(type, [&]<typename T>(T) {
    const auto* data = static_cast<const T*>(buffer.data);
    auto* lanes = static_cast<Lane<T>*>(out);
    if (buffer.length == 0) {
      Fill(mask, sizeof(Lane<T>), out, 0);
    } else if (!IsRun(mask, index, buffer.length)) {
      Gather(mask, data, buffer.length, index, lanes);
    } else if constexpr (sizeof(T) > 1) {
      std::copy_n(data + index[mask.begin], mask.end - mask.begin, lanes + mask.begin);
    } else {
      const T* run = data + index[mask.begin];
      std::transform(run, run + (mask.end - mask.begin), lanes + mask.begin, [](T byte) { return ToLane(byte); });
    }
  });
}

void Store(const Mask& mask, Type type, BoundBuffer buffer, const uint32_t* index, const void* value) {
  WithElement(type, [&]<typename T>(T) {
    auto* data = static_cast<T*>(buffer.data);
    const auto* lanes = static_cast<const Lane<T>*>(value);
    if (mask.dense() && IsRun(mask, index, buffer.length)) {
      std::copy_n(lanes + mask.begin, mask.count, data + index[mask.begin]);
      return;
    }
    // A lane that must not store has a place to store to, which needs no branch.
    T discarded{};
    const uint32_t* on = mask.on;
    for (uint32_t lane = mask.begin, end = mask.end; lane < end; ++lane) {
      *((on[lane] & (index[lane] < buffer.length)) != 0 ? data + index[lane] : &discarded) = lanes[lane];
    }
  });
}

void Atomic(const Mask& mask, Op op, Type type, BoundBuffer buffer, const uint32_t* index, const void* first,
            const void* second, void* out) {
  const auto run = [&]<typename T>(T) {
    for (uint32_t lane = mask.begin; lane < mask.end; ++lane) {
      const bool runs = mask.on[lane] != 0 && index[lane] < buffer.length;
      static_cast<T*>(out)[lane] = runs
                                       ? Update(op, static_cast<T*>(buffer.data)[index[lane]],
                                                static_cast<const T*>(first)[lane], static_cast<const T*>(second)[lane])
                                       : 0;
    }
  };
  type == Type::kI32 ? run(scalar::i32{}) : WithWidth(BytesOf(type), run);
}

}  // namespace knaster::program::cpu
