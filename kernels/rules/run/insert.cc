#include "kernels/rules/run/insert.h"

#include "absl/strings/str_cat.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/store/class_ids.h"

namespace knaster::rules {
namespace {

// The parts of Election::ballot. They lie together, so that one allocation and one fill serve them all.
struct Ballot {
  static constexpr uint64_t kHeadWords = sizeof(Growth) / sizeof(uint64_t) + 1;

  Ballot(Election& election, const Waiting& waiting)
      : total(reinterpret_cast<Growth*>(election.ballot.data())),
        wide_rank(election.ballot.data() + kHeadWords - 1),
        makers(election.ballot.data() + kHeadWords),
        claims(makers + WordsFor(waiting.batch)) {}

  Growth* total;
  // No result shows where a wide row's children lie, so a counter may decide it.
  uint64_t* wide_rank;
  // For 32 frames each: Pack(those that make a class, those that make a row).
  uint64_t* makers;
  uint64_t* claims;
};

constexpr uint64_t kUnclaimed = 0;

KNASTER_HD Key KeyOf(const Frames& frames, uint32_t number) { return {frames.At(number), frames[number]}; }

// Leaves each wanted row's lowest frame in a table of Pack(hash, ~frame), and each frame's slot in `places`.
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
    const uint64_t own = Pack(Low(state.hash), ~number);
    for (uint32_t slot = egraph::HomeSlot(state.hash, size);; slot = egraph::NextSlot(slot, size)) {
      uint64_t claim = atomic::Glance(claims[slot]);
      if (claim == kUnclaimed) claim = atomic::CompareExchange(claims[slot], kUnclaimed, own);
      if (claim != kUnclaimed) {
        if (High(claim) != High(own) || !(KeyOf(waiting.frames, ~Low(claim)) == KeyOf(waiting.frames, number)))
          continue;
        if (own > claim) atomic::Max(claims[slot], own);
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

// Counts and ranks the makers below frame `end`. With `claims`, the outcomes are still places in that table.
template <typename Device>
void RankMakers(Device& device, const Waiting& waiting, uint64_t end, const uint64_t* claims, Election& election) {
  const Ballot ballot(election, waiting);
  Growth* total = ballot.total;
  uint64_t* makers = ballot.makers;
  uint32_t* outcomes = election.outcomes.data();
  device.ForEach(
      waiting.count,
      [=] KNASTER_KERNEL(uint64_t i, auto& rows, auto& classes, auto& literals, auto& children, auto& wide,
                         auto& most) {
        const uint32_t number = waiting.list[i];
        if (claims != nullptr) outcomes[i] = number & kWaitReasons ? kNone : ~Low(claims[outcomes[i]]);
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
  election.ranks = Offsets(device, WordsFor(waiting.batch) - 1, [=] KNASTER_KERNEL(uint64_t i) {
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
  const uint64_t tally_words = Ballot::kHeadWords + WordsFor(waiting.batch);
  const uint32_t slots = std::bit_ceil(waiting.count + waiting.count / 2 + 1);
  election.ballot = device.template Zeros<uint64_t>(tally_words + slots);
  if (!device.ok()) return {};
  const Ballot ballot(election, waiting);
  device.ForEach(waiting.count, ClaimRows{waiting, ballot.claims, slots, election.outcomes.data()});
  RankMakers(device, waiting, waiting.batch, ballot.claims, election);
  election.cut = election.growth.rows - election.growth.literals > room;
  if (election.cut) {
    const uint64_t* makers = ballot.makers;
    const uint64_t* ranks = election.ranks.data();
    const uint64_t end = FindFirst(device, waiting.batch,
                                   [=] KNASTER_KERNEL(uint64_t i) { return Low(RankOf(makers, ranks, i)) >= room; });
    device.FillBytes(election.ballot.data(), tally_words, 0);
    RankMakers(device, waiting, end, nullptr, election);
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
  const absl::Status fits = egraph::CheckTableSizes(extent, {.rows = growth.rows,
                                                             .classes = growth.classes,
                                                             .children = growth.children,
                                                             .wide_children = growth.wide_children,
                                                             .roots = growth.roots});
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
  if (!device.ok()) return;
  const Ballot ballot(election, waiting);
  device.ForEach(waiting.count, WriteRows{store, waiting, election.outcomes.data(), ballot.makers,
                                          election.ranks.data(), ballot.wide_rank});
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

}  // namespace knaster::rules
