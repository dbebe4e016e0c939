// Reductions and stable selection, built on launches and so written once for both devices.
#pragma once

#include "kernels/device/bitset.h"
#include "kernels/device/target.h"

namespace knaster {

// Folds what `body(i, writer)` puts. `Sink` is Sum, Least, Greatest or AnyBits. Waits for the device.
template <typename Sink, typename Device, typename Body>
uint64_t Reduce(Device& device, uint64_t count, Body body) {
  if (count == 0) return Sink::kIdentity;
  Buffer<uint64_t> result = device.UploadOne(uint64_t{Sink::kIdentity});
  device.ForEach(count, body, Sink{result.data()});
  const uint64_t value = device.Read(result.data());
  return device.ok() ? value : Sink::kIdentity;
}

inline constexpr uint64_t kNotFound = Least::kIdentity;

// The lowest i for which `holds(i)`, or kNotFound. Waits for the device.
template <typename Device, typename Predicate>
uint64_t FindFirst(Device& device, uint64_t count, Predicate holds) {
  return Reduce<Least>(device, count, [=] KNASTER_KERNEL(uint64_t i, auto& first) {
    if (holds(i)) first.Put(i);
  });
}

// A buffer of `value_of(i)`.
template <typename T, typename Device, typename ValueOf>
Buffer<T> Tabulate(Device& device, uint64_t count, ValueOf value_of) {
  Buffer<T> buffer = device.template Allocate<T>(count);
  T* values = buffer.data();
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) { values[i] = value_of(i); });
  return buffer;
}

// The sums of `length_of` before each index up to `count` itself, which gives the total.
template <typename Device, typename LengthOf>
Buffer<uint64_t> Offsets(Device& device, uint64_t count, LengthOf length_of) {
  Buffer<uint64_t> offsets = device.template Allocate<uint64_t>(count + 1);
  const auto length_or_zero = [=] KNASTER_KERNEL(uint64_t i) -> uint64_t { return i < count ? length_of(i) : 0; };
#ifdef __CUDACC__
  if (device.WriteFewOffsets(offsets, length_or_zero)) return offsets;
#endif
  uint64_t* values = offsets.data();
  device.ForEach(count + 1, [=] KNASTER_KERNEL(uint64_t i) { values[i] = length_or_zero(i); });
  device.ExclusiveScan(offsets);
  return offsets;
}

// The total of what Offsets returned. Waits for the device.
inline uint64_t TotalOf(AnyDevice& device, const Buffer<uint64_t>& offsets) {
  return offsets.empty() ? 0 : device.Read(offsets.data() + offsets.size() - 1);
}

// How many set bits come before each word of a bitset, and then how many there are.
template <typename Device>
Buffer<uint64_t> RankWords(Device& device, const uint32_t* bits, uint64_t words) {
  return Offsets(device, words, [=] KNASTER_KERNEL(uint64_t word) { return uint64_t{PopCount(bits[word])}; });
}

// Calls `body(index, rank)` for each set bit.
template <typename Device, typename Body>
void ForEachRanked(Device& device, const uint32_t* bits, const Buffer<uint64_t>& word_ranks, Body body) {
  const uint64_t* ranks = word_ranks.data();
  const uint64_t words = word_ranks.empty() ? 0 : word_ranks.size() - 1;
#ifdef __CUDACC__
  device.ForEach(words * kWordBits, [=] KNASTER_KERNEL(uint64_t index) {
    const uint32_t word = bits[index / kWordBits];
    if (word & BitOf(index)) body(index, ranks[index / kWordBits] + PopCount(word & (BitOf(index) - 1)));
  });
#else
  device.ForEach(Count::Heavy(words, kWordWeight), [=](uint64_t word) {
    uint64_t rank = ranks[word];
    ForEachBit(word, bits[word], [&](uint64_t index) { body(index, rank++); });
  });
#endif
}

template <typename Predicate>
struct MarkBody {
  KNASTER_HD uint32_t Candidates(uint64_t word) const { return BitsInRange(word, count); }
  KNASTER_HD bool Test(uint64_t i) const { return holds(i); }
  KNASTER_HD void Store(uint64_t word, uint32_t passed) const { bits[word] = passed; }

  uint64_t count;
  Predicate holds;
  uint32_t* bits;
};

// The bitset of `holds(i)`.
template <typename Device, typename Predicate>
Buffer<uint32_t> BitsWhere(Device& device, uint64_t count, Predicate holds) {
  Buffer<uint32_t> bits = device.template Allocate<uint32_t>(WordsFor(count));
  device.FilterBits(bits.size(), MarkBody<Predicate>{count, holds, bits.data()});
  return bits;
}

// `value_of(i)` for each i for which `holds(i)`, in order. Waits for the device.
template <typename T, typename Device, typename Predicate, typename ValueOf>
Buffer<T> Select(Device& device, uint64_t count, Predicate holds, ValueOf value_of) {
  if (count == 0) return {};
  const Buffer<uint32_t> bits = BitsWhere(device, count, holds);
  const Buffer<uint64_t> ranks = RankWords(device, bits.data(), bits.size());
  Buffer<T> selected = device.template Allocate<T>(TotalOf(device, ranks));
  T* values = selected.data();
  ForEachRanked(device, bits.data(), ranks,
                [=] KNASTER_KERNEL(uint64_t i, uint64_t rank) { values[rank] = value_of(i); });
  return selected;
}

// What `body(i, writer)` puts, at most `room` items in all, in no particular order. Waits for the device.
template <typename T, typename Device, typename Body>
Buffer<T> Collect(Device& device, uint64_t count, uint64_t room, Body body) {
  if (count == 0) return {};
  Buffer<T> items = device.template Allocate<T>(room);
  Buffer<uint64_t> size = device.template Zeros<uint64_t>(1);
  device.ForEach(count, body, Queue<T>{items.data(), size.data()});
  items.Truncate(device.Read(size.data()));
  return items;
}

template <typename Device>
void OrCopies(Device& device, const uint32_t* copy, uint32_t copies, uint64_t words, uint32_t* bits) {
  device.ForEach(words, [=] KNASTER_KERNEL(uint64_t word) {
    for (uint32_t i = 0; i < copies; ++i) bits[word] |= copy[i * words + word];
  });
}

// Calls `launch(sink)`, which sets bits of `bits` about `count` times. When that is many, each thread of a CPU gets a
// bitset of its own, since threads that share one spend their time on passing its cache lines around.
template <typename Device, typename Launch>
void WithBitSink(Device& device, uint32_t* bits, uint64_t words, uint64_t count, Launch launch) {
  const uint32_t copies = device.traits().processors;
  if (device.traits().kind != BackendKind::kCpu) return launch(SetBits{bits});
  if (copies == 1) return launch(SetBits{bits, copies});
  if (count < copies * words) return launch(SetBits{bits});
  Buffer<uint32_t> own = device.template Zeros<uint32_t>(copies * words);
  launch(SetBits{own.data(), copies, words});
  OrCopies(device, own.data(), copies, words, bits);
}

template <typename IndexOf>
struct PutIndex {
  template <typename Bits>
  KNASTER_HD void operator()(uint64_t i, Bits& bits) const {
    bits.Put(index_of(i));
  }

  IndexOf index_of;
};

// A bitset of `size` bits, in which `index_of(i)` is set for each i below `count`.
template <typename Device, typename IndexOf>
Buffer<uint32_t> BitsAt(Device& device, uint64_t size, uint64_t count, IndexOf index_of) {
  Buffer<uint32_t> bits = device.template Zeros<uint32_t>(WordsFor(size));
  WithBitSink(device, bits.data(), bits.size(), count,
              [&](SetBits sink) { device.ForEach(count, PutIndex<IndexOf>{index_of}, sink); });
  return bits;
}

template <typename Device>
void SortUnique(Device& device, Buffer<uint64_t>& keys) {
  device.Sort(keys);
  const uint64_t* sorted = keys.data();
  keys = Select<uint64_t>(
      device, keys.size(), [=] KNASTER_KERNEL(uint64_t i) { return i == 0 || sorted[i - 1] != sorted[i]; },
      [=] KNASTER_KERNEL(uint64_t i) { return sorted[i]; });
}

}  // namespace knaster
