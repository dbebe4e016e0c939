// Ends an iteration or a block: merges the values that were set, subsumes, deletes, unites and restores congruence.
#pragma once

#include "kernels/rules/compile/emitter.h"
#include "kernels/rules/run/commit.h"
#include "kernels/rules/run/runner.h"

namespace knaster::rules {

struct Committed {
  bool changed = false;
  // Of a merge.
  std::optional<Fault> fault;
  absl::Duration merge_time;
  absl::Duration rebuild_time;
};

// A failure goes to the device.
std::vector<uint64_t> InternStrings(AnyDevice& device, Database& database, const Rule& rule);

class Committer {
 public:
  Committer(AnyDevice& device, EGraph& egraph, Database& database, Runner& runner)
      : device_(&device), egraph_(egraph), database_(database), runner_(runner) {}

  // Compiles the merges of the functions that are new.
  const absl::flat_hash_map<uint32_t, FunctionFacts>& Functions();

  // Applies the runner's effects to the e-graph, which had the extent `before` without them. Unless they are `whole`,
  // only the unions.
  Committed Commit(const egraph::Extent& before, uint64_t literals_before, bool whole);

  // Since the last time, no row below this has changed, unless classes were merged.
  RowIndex TakeFirstChanged() { return std::exchange(first_changed_, kNone); }

  // As in Engine.
  void MoveTo(AnyDevice& device);

 private:
  void FetchFirstChanged();
  void Merge(const Buffer<Assignment>& values, RowIndex first_vacant, Committed& committed);

  AnyDevice* device_;
  EGraph& egraph_;
  Database& database_;
  Runner& runner_;
  RowIndex first_changed_ = kNone;

  absl::flat_hash_map<uint32_t, FunctionFacts> functions_;
  uint32_t strata_ = 1;
  Needs needs_;
  uint32_t code_size_ = 0;
  Buffer<uint32_t> code_;
  Buffer<MergeCode> merges_;
  // Pack(op, number), sorted on the device when it is needed there.
  std::vector<uint64_t> numbers_;
  Buffer<uint64_t> sorted_numbers_;
};

}  // namespace knaster::rules
