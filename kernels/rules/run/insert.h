// Adds the rows that frames wait for. Of the frames that want one row the lowest makes it, and rows and classes are
// numbered in the order of their makers, so every device numbers them alike.
#pragma once

#include "kernels/rules/run/machine.h"

namespace knaster::rules {

// The frames that wait, out of a batch of `batch`.
struct Waiting {
  Frames frames;
  uint64_t batch;
  const uint32_t* list;
  uint64_t count;
};

struct Election {
  Growth growth;
  // Whether rows were left out for want of room. The frames cannot go on then.
  bool cut = false;
  // For each waiting frame: its maker, and after MakeRows its row.
  Buffer<uint32_t> outcomes;
  // The words that must begin as zeros. insert.cc has their layout.
  Buffer<uint64_t> ballot;
  // For 32 frames each: Pack(classes, rows) that the frames before them make.
  Buffer<uint64_t> ranks;
};

// Chooses at most `room` rows besides literals. Waits for the device.
template <typename Device>
Election ElectMakers(Device& device, const Waiting& waiting, uint64_t room);

inline bool SlotsSuffice(const EGraph& egraph, uint64_t new_rows) {
  return Max(egraph.extent.rows, egraph.index.slots_used) + new_rows < HashCons(egraph).Room();
}

template <typename Device>
void ReserveRows(Device& device, EGraph& egraph, Database& database, const Growth& growth);

template <typename Device>
void MakeRows(Device& device, const Store& store, const Waiting& waiting, Election& election);

// Counts what was written past the ends of the tables.
template <typename Device>
void AdoptRows(Device& device, EGraph& egraph, Database& database, const Growth& growth);

// Builds the hash-cons anew with room for `rows`. No two live rows may be equal.
template <typename Device>
void ReenterRows(Device& device, EGraph& egraph, Database& database, uint64_t rows);

}  // namespace knaster::rules
