// Adds the rows that a group of frames waits for. Of the frames that want one row the first makes it, and rows and
// classes are numbered in the order of their makers, so every device numbers them alike.
//
// Waiting frame i claims its row in the hash-cons as the row that is i past the array's end. The lowest claim stays.
#pragma once

#include "kernels/rules/run/frames.h"

namespace knaster::rules {

// What a maker adds, as three counts in one word, so that one scan ranks them all.
struct MakerRank {
  static constexpr int kBits = 21;
  static constexpr uint64_t kMask = (uint64_t{1} << kBits) - 1;

  KNASTER_HD static uint64_t Of(const Instruction& make) {
    const uint64_t has_class = make.As<MakeFields>().into == kNoRegister;
    const uint64_t is_counted = !(make.flags & Instruction::kLiteralKey);
    return 1 | has_class << kBits | is_counted << 2 * kBits;
  }
  KNASTER_HD uint64_t rows() const { return word & kMask; }
  KNASTER_HD uint64_t classes() const { return word >> kBits & kMask; }
  // Literals do not count towards the limit on rows.
  KNASTER_HD uint64_t counted_rows() const { return word >> 2 * kBits; }

  uint64_t word;
};

struct Claims {
  KNASTER_HD WantedKey<RowStep<>> KeyOf(uint64_t i) const { return KeyOfFrame(frames, waiting[i]); }

  HashCons hash_cons;
  Frames frames;
  const uint32_t* waiting;
  // The ends of the arrays.
  uint32_t rows;
  uint32_t classes;
  uint32_t wide_children;
  // By waiting frame. `ranks` has one more.
  uint32_t* slots;
  uint64_t* ranks;
  // Null unless the code makes wide rows.
  uint64_t* wide_ranks;
};

// Every frame is a maker until it loses its claim.
struct PresumeMakers {
  KNASTER_HD void operator()(uint64_t i) const {
    claims.ranks[i] = i < count ? MakerRank::Of(*claims.frames.At(claims.waiting[i])) : 0;
    if (claims.wide_ranks != nullptr && i < count) claims.wide_ranks[i] = egraph::WideChildren(claims.KeyOf(i).arity());
  }

  Claims claims;
  uint64_t count;
};

// Sink: the slots used.
template <bool kAlone>
struct ClaimRows {
  static constexpr int kStages = 1;
  struct State {
    uint32_t i;
    uint64_t hash;
  };

  KNASTER_HD void Prepare(int /*stage*/, uint64_t i, State& state) const {
    state = {Low(i), HashOf(claims.KeyOf(i))};
    PrefetchToWrite(claims.hash_cons.slots + claims.hash_cons.Home(state.hash));
  }

  template <typename SlotsUsed>
  KNASTER_HD void operator()(const State& state, SlotsUsed& slots_used) const {
    // No stored row is equal, or the frame would not wait.
    const HashCons::Entered entered = claims.hash_cons.Enter<kAlone>(
        RowIndex(claims.rows + state.i), state.hash, [&](RowIndex other) KNASTER_INLINED {
          return other >= claims.rows && AreEqual(claims.KeyOf(state.i), claims.KeyOf(other - claims.rows));
        });
    claims.slots[state.i] = entered.slot;
    slots_used.Put(entered.filled_empty_slot);
    if (entered.later == kNoRow) return;
    claims.ranks[entered.later - claims.rows] = 0;
    if (claims.wide_ranks != nullptr) claims.wide_ranks[entered.later - claims.rows] = 0;
  }

  Claims claims;
};

// A maker that would pass `room` gives its claim up, and so do all after it. Sinks: the sizes of the arrays, as in
// Growth, and the rows that were refused.
struct WriteClaimedRows {
  static constexpr int kStages = 1;
  using State = uint64_t;

  KNASTER_HD void Prepare(int /*stage*/, uint64_t i, State& item) const {
    const MakerRank before{claims.ranks[item = i]};
    if (before.rows() != i && before.word != claims.ranks[i + 1])
      PrefetchToWrite(claims.hash_cons.slots + claims.slots[i]);
  }

  template <typename Sums, typename Most>
  KNASTER_HD void operator()(uint64_t i, Sums& rows, Sums& classes, Sums& literals, Sums& children, Sums& wide_children,
                             Most& most_children, Sums& refused) const {
    const MakerRank before{claims.ranks[i]};
    const MakerRank after{claims.ranks[i + 1]};
    if (before.word == after.word) return;
    uint32_t& entry = claims.hash_cons.slots[claims.slots[i]];
    if (after.counted_rows() > room) {
      entry = HashCons::kErased;
      return refused.Put(1);
    }
    const auto row = RowIndex(claims.rows + before.rows());
    const auto key = claims.KeyOf(i);
    // Until a frame has lost its claim, each has claimed the row that it gets.
    if (before.rows() != i) entry = claims.hash_cons.Entry(entry, row);
    WriteWanted(writer, key, row, ClassIndex(claims.classes + before.classes()), claims.slots[i],
                claims.wide_ranks != nullptr ? claims.wide_children + claims.wide_ranks[i] : 0);
    claims.slots[i] = Origin::kMadeRow | row;
    rows.Put(1);
    classes.Put(after.classes() - before.classes());
    literals.Put(key.step.IsLiteral());
    children.Put(key.arity());
    wide_children.Put(egraph::WideChildren(key.arity()));
    most_children.Put(key.arity());
  }

  Claims claims;
  egraph::RowWriter writer;
  uint64_t room;
};

}  // namespace knaster::rules
