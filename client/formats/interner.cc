#include "client/formats/interner.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <mutex>

#include "absl/hash/hash.h"
#include "base/huge_pages.h"
#include "client/formats/threads.h"

namespace knaster::formats {
namespace {

constexpr uint64_t kTagMask = uint64_t{0xFFFF} << 48;
constexpr size_t kPrefetchDistance = 16;
constexpr uint64_t kNumbersAtOnce = 256;
constexpr size_t kFirstBlockBytes = 4 << 10;
constexpr size_t kLargestBlockBytes = 32 << 20;
// Below this the table fits a cache, and grows in larger steps.
constexpr size_t kSmallTableSlots = 1 << 20;

struct RecordHead {
  uint32_t number;
  uint32_t size;
};

RecordHead HeadOf(const char* record) {
  RecordHead head{};
  std::memcpy(&head, record, sizeof head);
  return head;
}

std::string_view TextOfRecord(const char* record) { return {record + sizeof(RecordHead), HeadOf(record).size}; }

uint64_t SlotFor(uint64_t hash, const char* record) { return (hash & kTagMask) | std::bit_cast<uint64_t>(record); }
const char* RecordIn(uint64_t slot) { return std::bit_cast<const char*>(slot & ~kTagMask); }
bool TagsMatch(uint64_t slot, uint64_t hash) { return ((slot ^ hash) & kTagMask) == 0; }

bool SlotHolds(uint64_t slot, uint64_t hash, std::string_view name) {
  return TagsMatch(slot, hash) && TextOfRecord(RecordIn(slot)) == name;
}

}  // namespace

void Interner::Share::Reserve(size_t count) { ReserveHugePages(numbers_, count); }

void Interner::Share::Flush() {
  while (!batch_.empty()) {
    if (const std::shared_lock lock(interner_.mutex_); interner_.HasRoom()) {
      interner_.filled_ += InsertBatch();
      batch_.clear();
      return;
    }
    if (const std::unique_lock lock(interner_.mutex_); !interner_.HasRoom()) interner_.Grow();
  }
}

// A name's slot is fetched two distances ahead of its turn, and its record one.
size_t Interner::Share::InsertBatch() {
  std::vector<uint64_t>& slots = interner_.slots_;
  const size_t mask = slots.size() - 1;
  const size_t count = batch_.size();
  const size_t known = records_.size();
  std::array<uint64_t, kBatch> hashes;
  for (size_t i = 0; i < count + 2 * kPrefetchDistance; ++i) {
    if (i < count) {
      hashes[i] = absl::HashOf(batch_[i]);
      __builtin_prefetch(&slots[hashes[i] & mask]);
    }
    if (const size_t next = i - kPrefetchDistance; next < count) {
      uint64_t slot = 0;
      for (size_t at = hashes[next];; ++at) {
        slot = std::atomic_ref(slots[at & mask]).load(std::memory_order_relaxed);
        if (slot == 0 || TagsMatch(slot, hashes[next])) break;
      }
      if (slot != 0) {
        __builtin_prefetch(RecordIn(slot));
        // memcmp reads 32 bytes even of a shorter name.
        __builtin_prefetch(RecordIn(slot + sizeof(RecordHead) + std::max<size_t>(batch_[next].size(), 32) - 1));
      }
    }
    if (const size_t now = i - 2 * kPrefetchDistance; now < count) {
      numbers_.push_back(HeadOf(Insert(batch_[now], hashes[now])).number);
    }
  }
  return records_.size() - known;
}

const char* Interner::Share::Insert(std::string_view name, uint64_t hash) {
  std::vector<uint64_t>& slots = interner_.slots_;
  for (size_t at = hash;; ++at) {
    const std::atomic_ref place(slots[at & (slots.size() - 1)]);
    uint64_t slot = place.load(std::memory_order_acquire);
    if (slot == 0) {
      const char* record = NewRecord(name);
      if (place.compare_exchange_strong(slot, SlotFor(hash, record), std::memory_order_acq_rel)) {
        ++next_number_;
        return records_.emplace_back(record);
      }
      blocks_.back().resize(record - blocks_.back().data());
    }
    if (SlotHolds(slot, hash, name)) return RecordIn(slot);
  }
}

const char* Interner::Share::NewRecord(std::string_view name) {
  if (next_number_ == end_number_) {
    next_number_ = interner_.numbers_handed_out_.fetch_add(kNumbersAtOnce);
    end_number_ = next_number_ + kNumbersAtOnce;
  }
  const RecordHead head{static_cast<uint32_t>(next_number_), static_cast<uint32_t>(name.size())};
  const size_t bytes = sizeof head + name.size();
  if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < bytes) {
    const size_t usual =
        blocks_.empty() ? kFirstBlockBytes : std::min(8 * blocks_.back().capacity(), kLargestBlockBytes);
    ReserveHugePages(blocks_.emplace_back(), std::max(usual, bytes));
  }
  std::vector<char>& block = blocks_.back();
  block.resize(block.size() + bytes);
  char* record = block.data() + block.size() - bytes;
  std::memcpy(record, &head, sizeof head);
  name.copy(record + sizeof head, name.size());
  return record;
}

Interner::Interner(size_t shares) : slots_(std::bit_ceil(4 * kBatch * shares)) {
  for (size_t i = 0; i < shares; ++i) shares_.emplace_back(*this);
}

// The table stays half empty, even if every thread adds a whole batch of new names now.
bool Interner::HasRoom() const { return 2 * (filled_ + shares_.size() * kBatch) <= slots_.size(); }

void Interner::Grow() {
  const size_t size = slots_.size() * (slots_.size() < kSmallTableSlots ? 4 : 2);
  std::vector<uint64_t>().swap(slots_);
  ReserveHugePages(slots_, size);
  slots_.resize(size);
  const auto insert_again = [&](size_t share) {
    const std::vector<const char*>& records = shares_[share].records_;
    std::array<uint64_t, kPrefetchDistance> hashes{};
    for (size_t i = 0; i < records.size() + kPrefetchDistance; ++i) {
      uint64_t& hash = hashes[i % kPrefetchDistance];
      for (size_t at = hash; i >= kPrefetchDistance; ++at) {
        uint64_t empty = 0;
        const uint64_t slot = SlotFor(hash, records[i - kPrefetchDistance]);
        if (std::atomic_ref(slots_[at & (size - 1)]).compare_exchange_strong(empty, slot)) break;
      }
      if (i >= records.size()) continue;
      hash = absl::HashOf(TextOfRecord(records[i]));
      __builtin_prefetch(&slots_[hash & (size - 1)]);
    }
  };
  InParallel(shares_.size(), insert_again);
}

void Interner::Finish() {
  final_numbers_.resize(numbers_handed_out_);
  // This pass is serial, so it reads only a bit a name, which stays in the cache.
  std::vector<bool> seen(final_numbers_.size());
  uint32_t count = 0;
  for (const Share& share : shares_) {
    for (const uint32_t number : share.numbers_) {
      if (seen[number]) continue;
      seen[number] = true;
      final_numbers_[number] = count++;
    }
  }
  ReserveHugePages(names_, count);
  names_.resize(count);
  InParallel(shares_.size(), [&](size_t i) {
    for (uint32_t& number : shares_[i].numbers_) number = final_numbers_[number];
    for (const char* record : shares_[i].records_) names_[final_numbers_[HeadOf(record).number]] = TextOfRecord(record);
    std::vector<const char*>().swap(shares_[i].records_);
  });
}

std::optional<uint32_t> Interner::Find(std::string_view name) const {
  const uint64_t hash = absl::HashOf(name);
  for (size_t at = hash;; ++at) {
    const uint64_t slot = slots_[at & (slots_.size() - 1)];
    if (slot == 0) return std::nullopt;
    if (SlotHolds(slot, hash, name)) return final_numbers_[HeadOf(RecordIn(slot)).number];
  }
}

std::vector<std::string> Interner::CopyNames() const {
  std::vector<std::string> copies;
  ReserveHugePages(copies, size());
  copies.resize(size());
  InRanges(size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) copies[i] = names_[i];
  });
  return copies;
}

std::vector<uint32_t> NumberNames(size_t count, absl::FunctionRef<std::string_view(size_t)> name_at,
                                  std::unique_ptr<Interner>& interner) {
  const size_t shares = ThreadsFor(count);
  interner = std::make_unique<Interner>(shares);
  InParallel(shares, [&](size_t i) {
    Interner::Share& share = interner->share(i);
    share.Reserve(i == 0 ? count : count / shares + 1);
    for (size_t name = count * i / shares; name < count * (i + 1) / shares; ++name) share.Add(name_at(name));
    share.Flush();
  });
  interner->Finish();
  std::vector<uint32_t> numbers = std::move(interner->share(0).numbers());
  for (size_t i = 1; i < shares; ++i) {
    const std::vector<uint32_t> more = std::move(interner->share(i).numbers());
    numbers.insert(numbers.end(), more.begin(), more.end());
  }
  return numbers;
}

}  // namespace knaster::formats
