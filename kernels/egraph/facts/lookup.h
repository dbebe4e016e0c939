// Finds a fact by its key.
//
// A table has a hash set of its facts' numbers. A relation whose tuples fill much of a box can have a bit matrix in its
// place, where all that is asked is whether it has a tuple. That is a few bits a fact, and stays in the cache.
#pragma once

#include <span>

#include "kernels/device/bitset.h"
#include "kernels/device/probe.h"
#include "kernels/egraph/facts/table.h"

namespace knaster::egraph {

inline constexpr uint32_t kNoFact = kNone;

// Keys are given as `key_of(column)`.
struct FactView {
  static constexpr uint32_t kEmpty = kNone;
  static constexpr uint32_t kErased = kNone - 1;
  static constexpr uint64_t kSalt = 1;
  static constexpr uint64_t kOutside = UINT64_MAX;

  FactView() = default;
  // It has neither the hash set nor the matrix, which another reader may be building.
  explicit FactView(const FactTable& table)
      : tuples(table.facts.view()),
        keys(table.schema.keys),
        size(table.size()),
        dead(table.dead.data()),
        dead_words(table.kills.size > 0 ? table.dead.size() : 0) {}

  FactView& WithHashSet(const FactTable& table) {
    slots = table.indexes.slots.data();
    slot_count = table.indexes.slots.size();
    number_mask = Low(std::bit_ceil(slot_count) - 1);
    return *this;
  }
  FactView& WithMatrix(const FactTable& table) {
    matrix = table.indexes.matrix.data();
    box = table.indexes.box;
    return *this;
  }

  KNASTER_HD bool IsDead(uint32_t fact) const { return fact / kWordBits < dead_words && HasBit(dead, fact); }
  KNASTER_HD bool IsLive(uint32_t fact) const { return fact < size && !IsDead(fact); }

  template <typename KeyOf>
  KNASTER_HD uint64_t HashOf(KeyOf key_of) const {
    uint64_t hash = kSalt;
    for (uint32_t column = 0; column < keys; ++column) hash = MixKey(hash, key_of(column));
    return hash;
  }
  KNASTER_HD uint64_t HashOfFact(uint32_t fact) const {
    return HashOf([&](uint32_t column) { return tuples.Get(fact, column); });
  }
  KNASTER_HD uint64_t Home(uint64_t hash) const { return MultiplyHigh(hash, slot_count); }
  // Whatever bits the number leaves free hold part of the hash, so that few probes read a fact in vain.
  KNASTER_HD uint32_t Entry(uint64_t hash, uint32_t fact) const { return (Low(hash) & ~number_mask) | fact; }
  KNASTER_HD bool MayMatch(uint32_t entry, uint64_t hash) const {
    return ((entry ^ Low(hash)) & ~number_mask) == 0 && entry < kErased;
  }

  // The first fact with that hash for which `is_it(fact)`, or kNoFact.
  template <typename IsIt>
  KNASTER_HD uint32_t FindBy(uint64_t hash, IsIt is_it) const {
    if (slot_count == 0) return kNoFact;
    uint32_t entry = kEmpty;
    Probe(Home(hash), slot_count, [&](uint64_t slot) {
      entry = slots[slot];
      return entry == kEmpty || (MayMatch(entry, hash) && is_it(entry & number_mask));
    });
    return entry == kEmpty ? kNoFact : entry & number_mask;
  }
  // The fact that a lookup will compare first.
  KNASTER_HD uint32_t Guess(uint64_t hash) const {
    return FindBy(hash, [](uint32_t) { return true; });
  }
  template <typename KeyOf>
  KNASTER_HD bool HasKey(uint32_t fact, KeyOf key_of) const {
    if (!IsLive(fact)) return false;
    for (uint32_t column = 0; column < keys; ++column) {
      if (tuples.Get(fact, column) != key_of(column)) return false;
    }
    return true;
  }
  // The live fact, or kNoFact.
  template <typename KeyOf>
  KNASTER_HD uint32_t Find(uint64_t hash, KeyOf key_of) const {
    return FindBy(hash, [&](uint32_t fact) { return HasKey(fact, key_of); });
  }

  // Takes a tuple's bit past one more column. It begins as 0.
  KNASTER_HD static uint64_t NextBit(uint64_t bit, uint64_t value, uint64_t first, uint64_t length) {
    // Without a branch, which a CPU could not predict.
    return (bit * length + (value - first)) | -uint64_t{bit == kOutside || value - first >= length};
  }
  // kOutside for a tuple that is not in the box.
  template <typename KeyOf>
  KNASTER_HD uint64_t BitOfKey(KeyOf key_of) const {
    uint64_t bit = 0;
    for (uint32_t column = 0; column < keys; ++column) {
      bit = NextBit(bit, key_of(column), box.first[column], box.length[column]);
    }
    return bit;
  }

  Tuples tuples;
  uint32_t keys = 0;
  uint32_t size = 0;
  const uint32_t* dead = nullptr;
  uint32_t dead_words = 0;
  uint32_t number_mask = 0;
  uint32_t* slots = nullptr;
  uint64_t slot_count = 0;
  uint32_t* matrix = nullptr;
  Box box;
};

// Brings the hash sets of the tables up to date. A table may be listed several times.
template <typename Device>
void HashFacts(Device& device, std::span<const FactTable* const> tables);

// A hash set is built two fifths full, and again at seven tenths.
inline uint64_t FactSlotsFor(uint64_t facts) { return facts * 5 / 2 + 16; }
inline bool HasRoomToHash(const FactTable& table, uint64_t more) {
  return Max(table.indexes.slots_used + more, table.size()) <= table.indexes.slots.size() * 7 / 10;
}
// What HashFacts would allocate.
inline uint64_t BytesToHash(const FactTable& table) {
  const uint64_t more = table.size() - table.indexes.hashed;
  return more == 0 || HasRoomToHash(table, more) ? 0 : FactSlotsFor(table.size()) * sizeof(uint32_t);
}

// Brings a relation's matrix up to date, with the bits of `pending` too, whose values are within `bounds`. It makes a
// new one if the box is too small, or returns false and leaves none if that would have more than `most_bits`.
template <typename Device>
bool FillMatrix(Device& device, const FactTable& table, const TupleList* pending, Bounds bounds, uint64_t most_bits);

// Marks the facts of the kills from `first_kill` on as dead, in each table. Their bits must have the room.
struct Burial {
  FactTable* table;
  uint64_t first_kill;
};
template <typename Device>
void Bury(Device& device, std::span<const Burial> burials);

// One of each `stride` facts: for each whether it is alive, and then its columns. Waits for the device.
template <typename Device>
std::vector<uint64_t> SampleTuples(Device& device, const FactTable& table, uint32_t stride);

// Takes the dead facts and the indexes back to when the table had so many facts and kills. It allocates nothing.
template <typename Device>
void RewindLookups(Device& device, FactTable& table, uint64_t size, uint64_t kills);

}  // namespace knaster::egraph
