// What the teams of a join read and write. walker.h says how they work.
#pragma once

#include "kernels/egraph/index/runs.h"
#include "kernels/egraph/store/hash_cons.h"
#include "kernels/rules/facts/pending.h"
#include "kernels/rules/join/code.h"

namespace knaster::rules {

// A Pipeline::Access, for one run.
struct TableAccess {
  static constexpr uint8_t kHasFacts = 1;
  static constexpr uint8_t kOldRows = 2;
  static constexpr uint8_t kNewRows = 4;
  static constexpr uint8_t kSeesSubsumed = 8;

  FactView facts;
  egraph::Pattern pattern;
  // The key of an index of facts.
  uint32_t columns = 0;
  egraph::Source source;
  // The last stamp that is old, or the first fact that is new.
  uint32_t since = 0;
  uint32_t flags = 0;
};

struct SinkView {
  egraph::Tuples tuples;
  uint64_t capacity = 0;
  KnownFacts known;
};

struct SinkCounts {
  uint64_t size = 0;
  // With the room that teams are about to use.
  uint64_t reserved = 0;
  // A team waits for these columns to be widened, or for room.
  uint64_t misfits = 0;
  uint64_t is_full = 0;
};

struct JobView {
  // Its parts of the lists.
  uint32_t steps, operands, accesses, sinks;
  uint32_t rule;
  uint32_t first_set;
  // Into how many tasks its first scan is cut.
  uint32_t parts;
  // Each scan then takes at most so many candidates, evenly spaced, and nothing is added. The counts are estimates of
  // what the whole would have.
  uint32_t samples;
  // It is given up after so many candidates.
  uint64_t budget;
};

struct JobCounts {
  uint64_t work = 0;
  uint64_t matches = 0;
  // Nothing more is wanted of it.
  uint64_t has_ended = 0;
};

struct JoinProgress {
  uint64_t next_task = 0;
  // The teams without work, which the host may give a share of the others'.
  uint64_t idle = 0;
  // The teams that have stopped with work in hand.
  uint64_t paused = 0;
  uint64_t needs_host = 0;
  // As in FrameCounts.
  uint64_t fault = UINT64_MAX;
};

// A batch that stands at a scan. Its lanes have their candidates in segments, which are numbered through. A pass takes
// those of one rival, in one window.
struct JoinLevel {
  uint64_t taken, end;
  uint64_t window;
  // How many lanes each stands for, in a sample.
  double weight;
  uint32_t address, lanes, list, segments;
  uint32_t has_next_window;
  // It has a share of another team's pass, and that team does the later ones.
  uint32_t is_share;
};

// Where a team stands between two turns.
struct TeamPlace {
  uint32_t job = kNone;
  uint32_t part = 0;
  // The levels in use.
  uint32_t depth = 0;
  // The batch in hand, if it has an address.
  uint32_t address = kNone;
  uint32_t lanes = 0;
  uint32_t list = 0;
  double weight = 1;
};

// A team's memory, in 64-bit words: what its steps use in passing, and then a frame for each level and the last batch.
struct TeamLayout {
  // The columns must not all fall into the same sets of a cache.
  KNASTER_HD uint64_t column() const { return lanes + 8; }
  KNASTER_HD uint64_t segments() const { return uint64_t{lanes} * runs; }
  KNASTER_HD uint64_t head() const { return 3 * column(); }
  KNASTER_HD uint64_t frame() const { return (registers + 1) * column() + segments() * 9 / 4 + 8; }
  KNASTER_HD uint64_t words() const { return head() + (depth + 1) * frame(); }

  // A multiple of 4.
  uint32_t lanes = 0;
  uint32_t registers = 0;
  uint32_t depth = 0;
  // The most that a source has.
  uint32_t runs = 1;
};

// The pointers are the device's.
struct JoinParts {
  egraph::HashCons hash_cons;
  const uint64_t* values;
  const egraph::ClassIndex* roots;
  const egraph::Epoch* stamps;
  uint32_t rows;

  const JoinStep* steps;
  const uint32_t* operands;
  const TableAccess* accesses;
  const egraph::RunView* runs;
  const JobView* jobs;
  // Pack(job, part).
  const uint64_t* tasks;
  uint64_t task_count;
  // For each sink of each job, its place among the views and the counts.
  const uint32_t* sinks;
  const SinkView* sink_views;

  JoinProgress* progress;
  JobCounts* job_counts;
  SinkCounts* sink_counts;
  // For each step, the lanes that have come to it and that have left it. Null unless they are wanted.
  uint64_t* tallies;

  TeamPlace* places;
  JoinLevel* levels;
  uint64_t* memory;
  TeamLayout layout;
  // A turn has at most so many candidates, and at least so many before it ends for the sake of idle teams.
  uint64_t longest_turn, shortest_turn;
};

}  // namespace knaster::rules
