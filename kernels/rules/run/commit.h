// The launches that apply what frames have recorded.
#pragma once

#include "kernels/rules/run/machine.h"

namespace knaster::rules {

// A function's compiled merge. One that reads other functions is in a later stratum than they are.
struct MergeCode {
  uint32_t address;
  uint32_t stratum;
};

// A row, and the part of Merges::values that it has yet to take.
struct MergeTask {
  RowIndex row;
  uint32_t begin;
  uint32_t end;
  uint32_t function;
};

struct Merges {
  Buffer<MergeTask> tasks;
  Buffer<ClassIndex> values;
};

// Takes the placements out of `sets`. Each becomes a pending union, or else keeps a row that is to be deleted. `losers`
// has room for one more for each set. Waits for the device.
template <typename Device>
void PlaceRows(Device& device, const Store& store, Buffer<Assignment>& sets, PendingUnions unions, ClassIndex* losers,
               Counters* counters);

// Sorts values by row. A row from `first_vacant` on, or one that is to be deleted, takes its first without a merge.
// `functions` are sorted, as Pack(op, number). Waits for the device.
template <typename Device>
Merges PlanMerges(Device& device, const Store& store, const Buffer<Assignment>& sets, RowIndex first_vacant,
                  const Buffer<uint64_t>& functions, Counters* counters);

// The tasks of a stratum that have values left. Waits for the device.
template <typename Device>
Buffer<MergeTask> TasksOfStratum(Device& device, const Merges& merges, const MergeCode* codes, uint32_t stratum);

template <typename Device>
void SeedMerges(Device& device, const Store& store, Frames frames, const MergeTask* tasks, uint64_t count,
                const MergeCode* codes);

// Subsumes and deletes the marked rows. Waits for the device.
template <typename Device>
void ApplyMarks(Device& device, EGraph& egraph, Database& database, const RowIndex* marks, uint64_t count,
                Counters* counters);

// Takes the marks off, and removes the rows of functions from `first_vacant` on. Waits for the device.
template <typename Device>
void Abandon(Device& device, EGraph& egraph, Database& database, const RowIndex* marks, uint64_t count,
             RowIndex first_vacant);

}  // namespace knaster::rules
