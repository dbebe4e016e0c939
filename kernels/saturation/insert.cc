#include "kernels/saturation/insert.h"

#include "absl/strings/str_cat.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/class_ids.h"

namespace knaster::saturation {
namespace {

constexpr uint64_t kUnclaimed = UINT64_MAX;

KNASTER_HD Key KeyOf(const Frames& frames, uint32_t number) { return {frames.At(number), frames[number]}; }

// Leaves each wanted row's lowest frame in a table of Pack(hash, frame), and each frame's slot in `places`.
struct ClaimRows {
  static constexpr int kStages = 2;
  struct State {
    uint32_t i;
    uint64_t hash;
  };

  KNASTER_HD void Prepare(int stage, uint64_t i, State& state) const {
    state.i = i;
    if (waiting.list[i] & kWaitReasons) return;
    if (stage == 0) return Prefetch(waiting.frames[waiting.list[i]]);
    state.hash = KeyOf(waiting.frames, waiting.list[i]).Hash();
    Prefetch(claims + egraph::HomeSlot(state.hash, size));
  }

  KNASTER_HD void operator()(const State& state) const {
    const uint32_t number = waiting.list[state.i];
    if (number & kWaitReasons) return;
    const uint64_t own = Pack(Low(state.hash), number);
    for (uint32_t slot = egraph::HomeSlot(state.hash, size);; slot = egraph::NextSlot(slot, size)) {
      uint64_t claim = atomic::Load(claims[slot]);
      if (claim == kUnclaimed) claim = atomic::CompareExchange(claims[slot], kUnclaimed, own);
      if (claim != kUnclaimed) {
        if (High(claim) != High(own) || !(KeyOf(waiting.frames, Low(claim)) == KeyOf(waiting.frames, number))) continue;
        atomic::Min(claims[slot], own);
      }
      places[state.i] = slot;
      return;
    }
  }

  Waiting waiting;
  uint64_t* claims;
  uint32_t size;
  uint32_t* places;
};

// Pack(classes, rows) that the frames before `number` make.
KNASTER_HD uint64_t RankOf(const uint64_t* makers, const uint64_t* ranks, uint32_t number) {
  const uint64_t word = makers[number / kWordBits];
  const uint32_t before = BitOf(number) - 1;
  return ranks[number / kWordBits] + Pack(PopCount(High(word) & before), PopCount(Low(word) & before));
}

// Counts and ranks the makers below frame `end`.
template <typename Device>
void RankMakers(Device& device, const Waiting& waiting, uint64_t end, Election& election) {
  election.makers = device.template Zeros<uint64_t>(WordsFor(waiting.batch));
  Buffer<Growth> result = device.UploadOne(Growth{});
  if (!device.ok()) return;
  Growth* total = result.data();
  uint64_t* makers = election.makers.data();
  const uint32_t* outcomes = election.outcomes.data();
  device.ForEach(
      waiting.count,
      [=] KNASTER_KERNEL(uint64_t i, auto& rows, auto& classes, auto& literals, auto& children, auto& wide,
                         auto& most) {
        const uint32_t number = waiting.list[i];
        if (outcomes[i] != number || number >= end) return;
        Growth own;
        CountRow(*waiting.frames.At(number), own);
        atomic::Or(makers[number / kWordBits], Pack(own.classes * BitOf(number), BitOf(number)));
        rows.Put(1);
        classes.Put(own.classes);
        literals.Put(own.literals);
        children.Put(own.children);
        wide.Put(own.wide_children);
        most.Put(own.children);
      },
      Sum{&total->rows}, Sum{&total->classes}, Sum{&total->literals}, Sum{&total->children}, Sum{&total->wide_children},
      Greatest{&total->most_children});
  election.ranks = Offsets(device, election.makers.size(), [=] KNASTER_KERNEL(uint64_t i) {
    return Pack(PopCount(High(makers[i])), PopCount(Low(makers[i])));
  });
  election.growth = device.Read(total);
}

// A CPU's atomics wait for the stores before them, so here and below they have a stage of their own.
struct WriteRows {
  static constexpr int kStages = 2;
  struct State {
    uint32_t maker;
    uint32_t slot;
    uint64_t rank;
    uint64_t hash;
  };

  KNASTER_HD void Prepare(int stage, uint64_t i, State& state) const {
    if (stage == 1) {
      if (state.maker != kNone) state.slot = store.Enter(store.rows + Low(state.rank), state.hash);
      return;
    }
    const uint32_t maker = outcomes[i];
    state.maker = kNone;
    if (maker == kNone) return;
    state.rank = RankOf(makers, ranks, maker);
    outcomes[i] = store.rows + Low(state.rank);
    if (maker != waiting.list[i] || !(makers[maker / kWordBits] & BitOf(maker))) return;
    state.maker = maker;
    state.hash = KeyOf(waiting.frames, maker).Hash();
    Prefetch(store.table.slots + egraph::HomeSlot(state.hash, store.table.size));
    Prefetch(&store[outcomes[i]]);
  }

  KNASTER_HD void operator()(const State& state) const {
    if (state.maker == kNone) return;
    store.Make(KeyOf(waiting.frames, state.maker), state.slot, Low(state.rank), High(state.rank), *wide_rank);
  }

  Store store;
  Waiting waiting;
  uint32_t* outcomes;
  const uint64_t* makers;
  const uint64_t* ranks;
  uint64_t* wide_rank;
};

struct EnterRows {
  static constexpr int kStages = 2;
  struct State {
    RowIndex row;
    uint32_t slot;
    uint64_t hash;
  };

  KNASTER_HD void Prepare(int stage, uint64_t i, State& state) const {
    if (stage == 1) {
      if (state.row != kNone) state.slot = store.Enter(state.row, state.hash);
      return;
    }
    state.row = store.table.view.IsLive(i) ? i : kNone;
    if (state.row == kNone) return;
    const Store& own = store;
    state.hash = HashCons::Hash(store.table.view.Key(i), [&](ClassIndex child) { return own.Root(child); });
    Prefetch(store.table.slots + egraph::HomeSlot(state.hash, store.table.size));
  }

  KNASTER_HD void operator()(const State& state) const {
    if (state.row != kNone) store[state.row].slot = state.slot;
  }

  Store store;
};

}  // namespace

template <typename Device>
Election ElectMakers(Device& device, const Waiting& waiting, uint64_t room) {
  Election election;
  election.outcomes = device.template Allocate<uint32_t>(waiting.count);
  Buffer<uint64_t> table = device.template Allocate<uint64_t>(std::bit_ceil(waiting.count + waiting.count / 2 + 1));
  device.FillBytes(table.data(), table.size(), 0xFF);
  uint32_t* outcomes = election.outcomes.data();
  const uint64_t* claims = table.data();
  device.ForEach(waiting.count, ClaimRows{waiting, table.data(), static_cast<uint32_t>(table.size()), outcomes});
  device.ForEach(waiting.count, [=] KNASTER_KERNEL(uint64_t i) {
    outcomes[i] = waiting.list[i] & kWaitReasons ? kNone : Low(claims[outcomes[i]]);
  });
  RankMakers(device, waiting, waiting.batch, election);
  election.cut = election.growth.rows - election.growth.literals > room;
  if (election.cut) {
    const uint64_t* makers = election.makers.data();
    const uint64_t* ranks = election.ranks.data();
    const uint64_t end = FindFirst(device, waiting.batch,
                                   [=] KNASTER_KERNEL(uint64_t i) { return Low(RankOf(makers, ranks, i)) >= room; });
    RankMakers(device, waiting, end, election);
  }
  return election;
}
KNASTER_INSTANTIATE(ElectMakers);

template <typename Device>
void ReenterRows(Device& device, EGraph& egraph, Database& database, uint64_t rows) {
  egraph.slots = {};
  egraph.slots = device.template Allocate<uint32_t>(HashCons::SlotsFor(Min(rows, egraph::kMostRows)));
  device.FillBytes(egraph.slots.data(), egraph.slots.size(), 0xFF);
  device.ForEach(egraph.extent.rows, EnterRows{Store(egraph, database)});
  egraph.index.slots_used = egraph.extent.live_rows;
}
KNASTER_INSTANTIATE(ReenterRows);

template <typename Device>
void ReserveRows(Device& device, EGraph& egraph, Database& database, const Growth& growth) {
  const egraph::Extent& extent = egraph.extent;
  const uint64_t rows = extent.rows + growth.rows;
  const uint64_t classes = extent.classes + growth.classes;
  const absl::Status fits = egraph::CheckTableSizes(rows, classes + extent.children + growth.children);
  if (!fits.ok()) return device.Fail(fits);
  if (growth.classes > 0 && extent.next_class_id + growth.classes > kNone) {
    return device.Fail(
        absl::ResourceExhaustedError(absl::StrCat("new classes take ids above ", extent.next_class_id - 1,
                                                  ", the greatest in use, and too few of those are left")));
  }
  device.Grow(egraph.rows, extent.rows, rows);
  device.Grow(egraph.classes, extent.classes, classes);
  device.Grow(egraph.wide_children, extent.wide_children, extent.wide_children + growth.wide_children);
  device.Grow(egraph.roots, extent.roots, extent.roots + growth.roots);
  if (extent.has_costs) device.Grow(egraph.costs, extent.rows, rows);
  if (growth.literals > 0)
    device.Grow(database.literals, Min<uint64_t>(database.literals.size(), extent.classes), classes);
  if (!SlotsSuffice(egraph, growth.rows)) ReenterRows(device, egraph, database, rows + rows / 2);
}
KNASTER_INSTANTIATE(ReserveRows);

template <typename Device>
void MakeRows(Device& device, const Store& store, const Waiting& waiting, Election& election) {
  // No result shows where a wide row's children lie, so a counter may decide it.
  Buffer<uint64_t> wide_rank = device.template Zeros<uint64_t>(1);
  device.ForEach(waiting.count, WriteRows{store, waiting, election.outcomes.data(), election.makers.data(),
                                          election.ranks.data(), wide_rank.data()});
}
KNASTER_INSTANTIATE(MakeRows);

template <typename Device>
void AdoptRows(Device& device, EGraph& egraph, Database& database, const Growth& growth) {
  if (!device.ok()) return;
  egraph::AdoptClasses(device, egraph, growth.classes);
  egraph::Extent& extent = egraph.extent;
  extent.rows += growth.rows;
  extent.live_rows += growth.rows;
  extent.children += growth.children;
  extent.wide_children += growth.wide_children;
  extent.most_children = Max<uint32_t>(extent.most_children, growth.most_children);
  extent.roots += growth.roots;
  egraph.index.slots_used += growth.rows;
  database.counts.literals += growth.literals;
  database.counts.has_literals |= growth.literals > 0;
}
KNASTER_INSTANTIATE(AdoptRows);

}  // namespace knaster::saturation
