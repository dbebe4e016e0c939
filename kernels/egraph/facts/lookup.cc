#include "kernels/egraph/facts/lookup.h"

#include "absl/container/inlined_vector.h"
#include "absl/numeric/int128.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"

namespace knaster::egraph {
namespace {

// Enters live facts, whose keys differ. One takes the slot of a dead fact that may have had its key, or a function's
// row would lengthen its own probe with each new value.
template <bool kAlone>
struct EnterFacts {
  static constexpr int kStages = 1;
  struct State {
    uint32_t fact;
    uint64_t hash;
  };

  KNASTER_HD void Prepare(int /*stage*/, uint64_t i, State& state) const {
    state.fact = list != nullptr ? list[i] : Low(first + i);
    if (state.fact >= view.size) return;
    state.hash = view.HashOfFact(state.fact);
    PrefetchToWrite(view.slots + view.Home(state.hash));
  }

  KNASTER_HD void operator()(const State& state) const {
    if (!view.IsLive(state.fact)) return;
    const uint32_t own = view.Entry(state.hash, state.fact);
    Probe(view.Home(state.hash), view.slot_count, [&](uint64_t slot) KNASTER_INLINED {
      const uint32_t entry = atomic::Load<kAlone>(view.slots[slot]);
      const bool is_free =
          entry >= FactView::kErased || (view.MayMatch(entry, state.hash) && view.IsDead(entry & view.number_mask));
      return entry == own || (is_free && atomic::CompareExchange<kAlone>(view.slots[slot], entry, own) == entry);
    });
  }

  FactView view;
  const uint32_t* list;
  uint64_t first;
};

struct Hashing {
  KNASTER_HD uint64_t width() const { return view.size - first; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(width(), EnterFacts<Executor::kOneThread>{view, nullptr, first});
  }

  FactView view;
  uint64_t first;
};

// Sets or clears the bits of the live facts in a range, or of the listed ones.
struct FlipBits {
  KNASTER_HD void operator()(uint64_t i) const {
    const uint64_t fact = list != nullptr ? list[i] : first + i;
    if (list != nullptr ? fact >= view.size : view.IsDead(fact)) return;
    const uint64_t bit = view.BitOfKey([&](uint32_t column) { return view.tuples.Get(fact, column); });
    if (bit == FactView::kOutside) return;
    if (sets) {
      ClaimBit(view.matrix, bit);
    } else {
      atomic::And(view.matrix[bit / kWordBits], ~BitOf(bit));
    }
  }

  FactView view;
  const uint32_t* list;
  uint64_t first;
  bool sets;
};

bool IsWithin(const Bounds& bounds, const Box& box, uint32_t columns) {
  for (uint32_t column = 0; column < columns; ++column) {
    for (const uint64_t value : {bounds.least[column], bounds.greatest[column]}) {
      if (value - box.first[column] >= box.length[column]) return false;
    }
  }
  return true;
}

// The box has a margin, so that a relation that spreads needs a new matrix only now and then. Returns its bits, or 0
// if they are more than `most_bits`.
uint64_t BoxAround(const Bounds& bounds, uint32_t columns, uint64_t most_bits, Box& box) {
  absl::uint128 bits = 1;
  for (uint32_t column = 0; column < columns; ++column) {
    const uint64_t spread = static_cast<uint64_t>(bounds.greatest[column]) - bounds.least[column];
    if (bounds.greatest[column] < bounds.least[column] || spread >= most_bits) return 0;
    const uint64_t above = spread / 8;
    // Most columns count from 0.
    const uint64_t below = bounds.least[column] < 0 ? above : Min<uint64_t>(above, bounds.least[column]);
    box.first[column] = bounds.least[column] - below;
    box.length[column] = below + spread + above + 1;
    bits *= box.length[column];
    if (bits > most_bits) return 0;
  }
  return static_cast<uint64_t>(bits);
}

struct Burying {
  KNASTER_HD uint64_t width() const { return count; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    executor.ForEach(count, [*this] KNASTER_KERNEL(uint64_t i) {
      ClaimBit<Executor::kOneThread>(dead, clear.list[i]);
      if (clear.view.matrix != nullptr) clear(i);
    });
  }

  FlipBits clear;
  uint32_t* dead;
  uint64_t count;
};

}  // namespace

template <typename Device>
void HashFacts(Device& device, std::span<const FactTable* const> tables) {
  absl::InlinedVector<Hashing, 4> due;
  absl::InlinedVector<const FactTable*, 4> begun;
  for (const FactTable* table : tables) {
    FactIndexes& indexes = table->indexes;
    if (indexes.hashed == table->size()) continue;
    begun.push_back(table);
    if (BytesToHash(*table) > 0) {
      indexes.DropHashSet();
      indexes.slots = device.template Allocate<uint32_t>(FactSlotsFor(table->size()));
      device.FillBytes(indexes.slots.data(), indexes.slots.size(), 0xFF);
    }
    due.push_back({FactView(*table).WithHashSet(*table), indexes.hashed});
    indexes.slots_used += table->size() - std::exchange(indexes.hashed, table->size());
  }
  if (due.empty()) return;
  RunEach(device, std::span<const Hashing>(due));
  if (device.ok()) return;
  for (const FactTable* table : begun) table->indexes.DropHashSet();
}
KNASTER_INSTANTIATE(HashFacts);

template <typename Device>
bool FillMatrix(Device& device, const FactTable& table, const TupleList* pending, Bounds bounds, uint64_t most_bits) {
  FactIndexes& indexes = table.indexes;
  const uint32_t columns = table.schema.columns();
  if (table.schema.is_function() || columns == 0 || columns > Bounds::kColumns) return false;
  bounds.Include(table.bounds);
  if (indexes.matrix.empty() || !IsWithin(bounds, indexes.box, columns)) {
    indexes.DropMatrix();
    const uint64_t bits = BoxAround(bounds, columns, most_bits, indexes.box);
    if (bits == 0) return false;
    indexes.matrix = device.template Zeros<uint32_t>(WordsFor(bits));
  }
  FactView view = FactView(table).WithMatrix(table);
  const uint64_t first = std::exchange(indexes.in_matrix, table.size());
  device.ForEach(table.size() - first, FlipBits{view, nullptr, first, true});
  if (pending != nullptr) {
    indexes.has_pending_bits = true;
    view.tuples = pending->view();
    view.dead_words = 0;
    device.ForEach(pending->size, FlipBits{view, nullptr, 0, true});
  }
  if (!device.ok()) indexes.DropMatrix();
  return device.ok();
}
KNASTER_INSTANTIATE(FillMatrix);

template <typename Device>
void Bury(Device& device, std::span<const Burial> burials) {
  absl::InlinedVector<Burying, 4> all;
  for (const auto& [table, first_kill] : burials) {
    all.push_back({{FactView(*table).WithMatrix(*table), table->kills.words.data() + first_kill, 0, false},
                   table->dead.data(),
                   table->kills.size - first_kill});
  }
  RunEach(device, std::span<const Burying>(all));
}
KNASTER_INSTANTIATE(Bury);

template <typename Device>
std::vector<uint64_t> SampleTuples(Device& device, const FactTable& table, uint32_t stride) {
  const FactView view(table);
  const uint64_t width = view.tuples.columns + 1;
  return device.Download(
      Tabulate<uint64_t>(device, table.size() / stride * width, [=] KNASTER_KERNEL(uint64_t i) -> uint64_t {
        const uint64_t fact = SampleOfWindow(i / width, stride);
        return i % width == 0 ? !view.IsDead(fact) : view.tuples.Get(fact, i % width - 1);
      }));
}
KNASTER_INSTANTIATE(SampleTuples);

template <typename Device>
void RewindLookups(Device& device, FactTable& table, uint64_t size, uint64_t kills) {
  FactIndexes& indexes = table.indexes;
  const uint64_t revived = table.kills.size - kills;
  const uint32_t* revived_facts = table.kills.words.data() + kills;
  const uint64_t hashed = Min(indexes.hashed, size);
  if (indexes.hashed - hashed > hashed || !HasRoomToHash(table, revived)) indexes.DropHashSet();
  if (indexes.has_pending_bits) indexes.DropMatrix();

  FactView view = FactView(table).WithHashSet(table).WithMatrix(table);
  // An iteration sets the bits of its facts before they are in the log.
  if (view.matrix != nullptr) device.ForEach(table.size() - size, FlipBits{view, nullptr, size, false});
  device.ForEach(indexes.hashed - Min(indexes.hashed, size), [=] KNASTER_KERNEL(uint64_t i) {
    const uint64_t hash = view.HashOfFact(size + i);
    Probe(view.Home(hash), view.slot_count, [&](uint64_t slot) {
      const uint32_t own = view.Entry(hash, size + i);
      const uint32_t entry = atomic::CompareExchange(view.slots[slot], own, FactView::kErased);
      return entry == own || entry == FactView::kEmpty;
    });
  });
  indexes.hashed = Min(indexes.hashed, size);
  indexes.in_matrix = Min(indexes.in_matrix, size);

  uint32_t* dead = table.dead.data();
  device.ForEach(revived, [=] KNASTER_KERNEL(uint64_t i) {
    atomic::And(dead[revived_facts[i] / kWordBits], ~BitOf(revived_facts[i]));
  });
  view.size = size;
  if (view.matrix != nullptr) device.ForEach(revived, FlipBits{view, revived_facts, 0, true});
  view.size = indexes.hashed;
  if (indexes.hashed > 0) device.ForEach(revived, EnterFacts<false>{view, revived_facts, 0});
  indexes.slots_used += indexes.hashed > 0 ? revived : 0;
}
KNASTER_INSTANTIATE(RewindLookups);

}  // namespace knaster::egraph
