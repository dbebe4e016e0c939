// Drives frames to their ends, and holds their effects until a commit. The host makes room for the rounds of
// explore_round.h, answers the primitives that only it can, and looks at the limits.
#pragma once

#include "absl/time/time.h"
#include "kernels/egraph/egraph.h"
#include "kernels/rules/engine.h"
#include "kernels/rules/run/frames.h"
#include "kernels/rules/strings.h"

namespace knaster::rules {

// Takes what frames have recorded for fact tables, now and then and at the end of a job.
class FactReceiver {
 public:
  // False if they are so many more than the limit on rows allows that the work should end. It may change the tables of
  // the job in place.
  virtual bool Receive(AnyDevice& device, FactEffects effects, uint64_t count) = 0;
  // Of what it has got.
  virtual uint64_t bytes() const = 0;

 protected:
  ~FactReceiver() = default;
};

// What the frames of one run share. The pointers are the device's.
struct Job {
  const uint32_t* code = nullptr;
  Needs needs;
  // `seed_words` for each: a frame's header, and for a merge its first registers.
  const uint32_t* seeds = nullptr;
  uint64_t seed_count = 0;
  uint32_t seed_words = kHeaderWords;

  const egraph::Source* sources = nullptr;
  const egraph::RunView* runs = nullptr;
  const KnownFacts* tables = nullptr;
  const RuleSettings* rules = nullptr;
  uint64_t rule_count = 0;
  // By rule, for code with a kMatch or a kScan.
  uint64_t* matches = nullptr;
  uint64_t* examined = nullptr;
  // As in MachineParts.
  uint64_t* step_tallies = nullptr;
  const ClassIndex* merge_values = nullptr;
  ClassIndex* merged = nullptr;
  uint64_t* returned = nullptr;

  Strings* strings = nullptr;
  FactReceiver* receiver = nullptr;
  Limits limits;
  // Device memory that counts towards the limit, beside the e-graph and the scratch.
  uint64_t other_bytes = 0;
  // Without, the e-graph is only read, and a frame that lacks a row ends.
  bool writes = false;
  bool only_counts = false;
  // With `writes`: if it is not 0, no row is made. The frames that lack one stay in the scratch's queue, and the job
  // ends early once they are so many.
  uint64_t most_deferred = 0;
  Substitutes substitutes;
  // Queries and reads see no row from this on, nor one that the job makes.
  uint64_t first_unseen_row = UINT64_MAX;
  // For code that ends in a kEmit.
  Matches* found = nullptr;
  uint64_t found_width = 0;
  uint64_t most_found = 0;
};

// It keeps its memory from one run to the next.
struct Scratch {
  uint64_t allocated_bytes() const {
    return progress.allocated_bytes() + lanes.allocated_bytes() + arena.allocated_bytes() + queue.allocated_bytes() +
           losers.allocated_bytes() + sets.allocated_bytes() + placements.allocated_bytes() +
           removals.allocated_bytes() + facts.allocated_bytes();
  }

  Buffer<uint64_t> progress;
  Buffer<uint64_t> lanes;
  Buffer<uint32_t> arena;
  Buffer<uint32_t> queue;

  // The effects, as in EffectLists.
  Buffer<ClassIndex> losers;
  Buffer<Assignment> sets;
  Buffer<Assignment> placements;
  Buffer<RowIndex> removals;
  Buffer<uint64_t> facts;
};

struct Explored {
  FrameCounts counts;
  Cut cut = Cut::kNone;
  // The work has ended at a point that depends on the device, so its unions, its fault and its counts of matches are
  // dropped.
  bool has_stray_unions = false;
  // For a job that defers frames: how many, and where it has ended.
  uint64_t deferred = 0;
  Position position;
  // The unions that are among the workspace's pairs already. They are never stray.
  uint64_t early_unions = 0;
};

// After a limit of so many rows has been met, so many matches still get their unions.
inline uint64_t MostCutMatches(uint64_t rows) { return (1 << 20) + 8 * Min(rows, egraph::kMostRows); }

// About the most that a commit allocates for so much of an e-graph: stamps, logs, and a rebuild's lists.
inline uint64_t CommitBytes(uint64_t rows, uint64_t children, uint64_t classes) {
  return rows * 36 + children * 8 + classes * 32;
}

// How many more bytes the job's limit allows, with so many sets to sort.
inline uint64_t RoomLeft(const EGraph& egraph, const Job& job, const Scratch& scratch, uint64_t sets = 0) {
  constexpr uint64_t kCommitBytesPerSet = 72;
  if (job.limits.bytes == UINT64_MAX) return UINT64_MAX;
  const egraph::Extent& extent = egraph.extent;
  const uint64_t used = job.other_bytes + AllocatedBytes(egraph) + job.strings->size_bytes() +
                        scratch.allocated_bytes() + CommitBytes(extent.rows, extent.children, extent.classes) +
                        sets * kCommitBytesPerSet + (job.receiver != nullptr ? job.receiver->bytes() : 0) +
                        (job.found != nullptr ? job.found->values.allocated_bytes() : 0);
  return job.limits.bytes - Min(used, job.limits.bytes);
}

// Runs a frame for each seed, and for every row of every scan. It adds to the counts and effects of `earlier` jobs,
// and begins at a position in the scratch's arena. Waits for the device.
template <typename Device>
Explored Explore(Device& device, EGraph& egraph, const Job& job, Scratch& scratch, const FrameCounts& earlier = {},
                 const Position& from = {});

}  // namespace knaster::rules
