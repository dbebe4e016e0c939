// Keeps the runs of runs.h in step with the table logs. A pattern catches up only when a scan needs it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/egraph/index/runs.h"

namespace knaster::egraph {

// What a scan asks for: all rows of a pattern, or with `since` those that have changed after that.
struct Scan {
  bool operator==(const Scan&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Scan& scan) {
    return Hash::combine(std::move(hash), scan.pattern, scan.since, scan.facts, scan.columns, scan.first);
  }

  Pattern pattern;
  Epoch since = kNever;
  // Or the facts from `first` on, by these columns.
  const FactTable* facts = nullptr;
  uint32_t columns = 0;
  uint64_t first = 0;
};

// A part of a table's log that is to go into a run.
struct Listing {
  Pattern pattern;
  uint32_t unused = 0;
  uint64_t salt;
  const uint64_t* entries;
  // Where the part ends among those of its run.
  uint64_t end;
};

// The sources of some scans. It keeps its memory from one use to the next.
struct Sources {
  // By scan.
  std::vector<Source> of_scans;
  std::vector<RunView> runs;

  // What those point into. Runs of changed rows serve one use.
  std::vector<std::shared_ptr<const Run>> held;
  Run few_changes;
  std::vector<Listing> listings;
  Buffer<Listing> listings_on_device;
};

// Fills `sources`. The scans' tables must have logs. False if it would take more than `room` bytes of device memory.
template <typename Device>
bool FindSources(Device& device, const EGraph& egraph, std::span<const Scan> scans, uint64_t room, Sources& sources);

}  // namespace knaster::egraph
