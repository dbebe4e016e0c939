// The launches around a merge. A function's row that has got values is a task, whose frame folds them with the
// function's code.
#pragma once

#include "kernels/rules/run/frames.h"

namespace knaster::rules {

struct MergeCode {
  uint32_t address;
  uint32_t stratum;
};

// Which code belongs to which function. Address 0 has code that ends at once.
struct MergeCodes {
  // Pack(op, number), sorted.
  const uint64_t* functions = nullptr;
  uint64_t count = 0;
  // By number.
  const MergeCode* codes = nullptr;
};

// A row, and the part of the sorted values that it has yet to take.
struct MergeTask {
  RowIndex row;
  uint32_t begin;
  uint32_t end;
  uint32_t function;
};

// It keeps its memory from one use to the next.
struct Merges {
  uint64_t task_count = 0;
  // Those with values left.
  uint64_t open_tasks = 0;
  Buffer<MergeTask> tasks;
  Buffer<ClassIndex> values;
  Buffer<uint64_t> keys;
  // By task: kMergeWords, and what the frame has stored.
  Buffer<uint32_t> seeds;
  Buffer<ClassIndex> merged;
};

// Sorts values by row. A row from `first_vacant` on, or one that is to be deleted, takes its first without a merge.
// Returns whether an older row did. Waits for the device.
template <typename Device>
bool PlanMerges(Device& device, EGraph& egraph, std::span<const Assignment> sets, uint64_t first_vacant,
                MergeCodes codes, Merges& merges);

template <typename Device>
void SeedMerges(Device& device, const EGraph& egraph, MergeCodes codes, uint32_t stratum, Merges& merges);

// Returns whether a row has got another value. Waits for the device.
template <typename Device>
bool StoreMerged(Device& device, EGraph& egraph, const Merges& merges);

}  // namespace knaster::rules
