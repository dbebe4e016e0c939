// Drives frames to their ends, a batch at a time, and holds their effects until a commit. Batches bound the memory that
// matching takes, and limits are checked between them. Their size does not depend on the device, so results do not.
#pragma once

#include <deque>
#include <span>

#include "kernels/rules/engine.h"
#include "kernels/rules/run/frames.h"
#include "kernels/rules/run/insert.h"

namespace knaster::rules {

// What all the frames of a run share.
struct Job {
  const uint32_t* code = nullptr;
  Needs needs;
  IndexView index;
  const RuleFacts* rules = nullptr;
  const ClassIndex* merge_values = nullptr;
  RowIndex visible_rows = 0;
  Limits limits;
  // Device memory that counts towards the limit, beside the e-graph and the runner's own.
  uint64_t other_bytes = 0;
  // By rule, for code with a kMatch or a kScan.
  uint64_t* matches = nullptr;
  uint64_t* examined = nullptr;
  bool only_counts = false;
  // For one frame that makes its own rows: the most that it adds.
  std::optional<Growth> alone;
  // For code that ends in a kEmit.
  Matches* found = nullptr;
  uint64_t width = 0;
  uint64_t most = 0;
};

struct Effects {
  Counters seen;
  Buffer<Counters> counters;
  // By class. Those up to `covered` are kNone, or are listed in `losers`.
  Buffer<ClassIndex> parents;
  uint64_t covered = 0;
  Buffer<ClassIndex> losers;
  Buffer<Assignment> sets;
  bool has_placements = false;
  Buffer<RowIndex> marks;
};

class Runner {
 public:
  Runner(AnyDevice& device, EGraph& egraph, Database& database);

  static uint64_t BatchSize(const Needs& needs);

  // Runs a frame for each seed, and for every row of every scan. It also stops at a fault, and with enough matches.
  Cut Explore(const Job& job, std::span<const uint64_t> seeds);

  // Runs frames that are in place until each has ended or yielded.
  Cut Settle(const Job& job, Frames frames, uint64_t count, Origin origin = {});

  // Those of the last Settle.
  Buffer<uint64_t> TakeYields();

  // How many more bytes the limits allow.
  uint64_t RoomLeft(const Job& job) const;

  // Frees what only a run needs.
  void ReleaseFrames();

  // As in Engine.
  void MoveTo(AnyDevice& device);

  bool faulted() const { return effects_.seen.fault != UINT64_MAX; }
  Effects& effects() { return effects_; }

 private:
  // A batch, and the rows of its scans that are still to be taken.
  struct Level {
    Buffer<uint32_t> words;
    Buffer<uint64_t> yields;
    Buffer<uint64_t> offsets;
    uint64_t next = 0;
    uint64_t end = 0;
  };

  Cut Descend(const Job& job, size_t depth, uint64_t count, const uint64_t* seeds);
  bool ReserveLists(const Job& job, uint64_t count);
  Cut AnswerWaiting(const Job& job, const Waiting& waiting, Election& election);

  AnyDevice* device_;
  EGraph& egraph_;
  Database& database_;
  Effects effects_;
  std::deque<Level> levels_;
  Buffer<uint32_t> owners_;
  Buffer<uint32_t> waiting_;
  Buffer<uint32_t> resumed_;
  Buffer<uint64_t> yields_;
};

}  // namespace knaster::rules
