#include "kernels/rules/run/unite_first.h"

#include "kernels/rules/run/effects.h"

namespace knaster::rules {
namespace {

// Fewer new rows than these do not pay for the further launches, nor for a list of all classes.
constexpr uint64_t kLeastNewRows = 128;
constexpr uint64_t kRowsPerNewRow = 32;
constexpr uint64_t kDeferredWordsPerRow = 24;
// The first pass makes no rows, so in an iteration that explodes it gives up as under a limit of so many times the
// rows.
constexpr uint64_t kMostGrowth = 128;

bool HasStopped(const Explored& explored) { return explored.cut != Cut::kNone && explored.cut != Cut::kRows; }

// The jobs of one iteration. Each adds to the counts and the effects of those before it.
class Passes {
 public:
  Passes(AnyDevice& device, EGraph& egraph, Scratch& scratch) : device_(device), egraph_(egraph), scratch_(scratch) {}

  Explored Run(Job rewrites, const Job& others) {
    Job deferring = rewrites;
    deferring.most_deferred = DivideUp(egraph_.extent.live_rows * kDeferredWordsPerRow, rewrites.needs.words);
    Continue(deferring);
    if (so_far_.deferred > 0) ApplyDeferred(rewrites, so_far_.deferred >= deferring.most_deferred);
    Continue(others);
    so_far_.early_unions = early_unions_;
    return so_far_;
  }

 private:
  void Continue(const Job& job, const Position& from = {}) {
    if (job.seed_count == 0 || HasStopped(so_far_) || !device_.ok()) return;
    so_far_ = On(device_, [&](auto& own) { return Explore(own, egraph_, job, scratch_, so_far_.counts, from); });
  }

  // `has_rest` says that the first pass may have ended early, with a full queue.
  void ApplyDeferred(Job rewrites, bool has_rest) {
    const Position rest = so_far_.position;
    const uint64_t count = so_far_.deferred;
    Buffer<uint32_t> frames = std::move(scratch_.queue);
    rewrites.other_bytes += frames.allocated_bytes() + rest.top.end * sizeof(uint32_t);
    if (RoomLeft(egraph_, rewrites, scratch_) == 0) {
      so_far_.cut = Cut::kMemory;
      return;
    }
    // The passes between overwrite the arena.
    Buffer<uint32_t> layers = device_.Allocate<uint32_t>(rest.top.end);
    device_.Copy(scratch_.arena.data(), layers.size(), layers.data());
    const bool has_all_unions = !has_rest || UniteRest(rewrites, rest);
    if (HasStopped(so_far_)) return;

    const Buffer<ClassIndex> substitutes = TakeEarlyUnions(has_all_unions);
    rewrites.substitutes = {substitutes.data(), Low(substitutes.size())};
    rewrites.other_bytes += substitutes.allocated_bytes();
    Job deferred = rewrites;
    deferred.seeds = frames.data();
    deferred.seed_count = count;
    deferred.seed_words = rewrites.needs.words;
    Continue(deferred);
    if (!has_rest) return;
    rewrites.other_bytes -= std::exchange(frames, {}).allocated_bytes();
    device_.Copy(layers.data(), layers.size(), scratch_.arena.data());
    Continue(rewrites, rest);
  }

  // Finds the unions of the matches that could not be deferred, and says whether it has come to their end. They are
  // counted when they are found again.
  bool UniteRest(Job rewrites, const Position& rest) {
    Buffer<uint64_t> ignored = device_.Zeros<uint64_t>(rewrites.rule_count);
    rewrites.matches = ignored.data();
    rewrites.limits.rows = Min(rewrites.limits.rows, egraph_.extent.live_rows * kMostGrowth);
    const FrameCounts before = so_far_.counts;
    // As after the limit on rows, a frame that lacks a row now ends.
    so_far_.counts.refused = 1;
    Continue(rewrites, rest);
    if (HasStopped(so_far_)) return false;
    const uint64_t losers = so_far_.counts.losers;
    const bool is_whole = !so_far_.has_stray_unions;
    so_far_ = {before};
    so_far_.counts.losers = losers;
    return is_whole;
  }

  // Clears the pending unions, and returns their substitutes. Unless they `are_all`, which they are depends on the
  // device, so they are dropped.
  Buffer<ClassIndex> TakeEarlyUnions(bool are_all) {
    const uint64_t losers = std::exchange(so_far_.counts.losers, 0);
    return On(device_, [&](auto& own) {
      if (losers > 0) TakeUnions(own, egraph_, scratch_.losers.data(), losers, 0);
      early_unions_ = are_all ? losers : 0;
      return early_unions_ > 0 ? ListSubstitutes(own, egraph_, early_unions_) : Buffer<ClassIndex>();
    });
  }

  AnyDevice& device_;
  EGraph& egraph_;
  Scratch& scratch_;
  Explored so_far_;
  uint64_t early_unions_ = 0;
};

}  // namespace

bool ShouldUniteFirst(const EGraph& egraph, const Job& job, uint64_t new_rows) {
  // A row under its substitutes would outlive the deletion of the row itself, or lower its cost.
  if (job.needs.deletes != 0 || egraph.extent.has_costs) return false;
  return new_rows >= Max(kLeastNewRows, egraph.extent.live_rows / kRowsPerNewRow);
}

Explored ExploreUnitingFirst(AnyDevice& device, EGraph& egraph, Job job, uint64_t rewrites, Scratch& scratch) {
  job.first_unseen_row = egraph.extent.rows;
  Job others = job;
  others.seeds += rewrites * job.seed_words;
  others.seed_count -= rewrites;
  job.seed_count = rewrites;
  return Passes(device, egraph, scratch).Run(job, others);
}

}  // namespace knaster::rules
