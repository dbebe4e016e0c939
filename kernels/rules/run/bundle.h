// The code of the rules that run together, with all that it reads beside the e-graph, in one upload.
#pragma once

#include <vector>

#include "kernels/egraph/index/patterns.h"
#include "kernels/rules/compile/emitter.h"
#include "kernels/rules/run/fact_uses.h"

namespace knaster::rules {

// It keeps its memory from one use to the next.
class Bundle {
 public:
  Bundle(const EGraph& egraph, FactChanges& changes) : egraph_(egraph), uses_(egraph, changes) {}

  void Clear(size_t rules);
  // Forgets all that it has on the device.
  void Reset();

  // A frame begins the program for the rule, whose settings must be set. The flag kFresh may be on `rule`.
  // Returns the address of its code.
  uint32_t Add(const Program& program, uint32_t rule, const FactTable* list = nullptr);
  RuleSettings& settings(size_t rule) { return settings_[rule]; }
  // How many of the first frames run rewrites.
  uint64_t LeadingRewrites() const;
  bool empty() const { return seeds_.empty(); }
  bool fits() const { return code_.size() < kNone; }

  // Takes out the programs of the rules for which this holds.
  void Remove(absl::FunctionRef<bool(uint32_t rule)> is_out);

  bool needs_indexes() const { return !scans_.empty() || uses_.has_lookups(); }
  // The ops of its scans of rows.
  std::vector<uint32_t> ScannedOps() const;

  // Brings the indexes that it needs up to date. False if that takes more than `room` bytes. The tables of its scans
  // must have logs. `deletes` is of all rules of the iteration, and `most_facts` as in FactUses.
  bool FindSources(AnyDevice& device, uint64_t room, uint64_t deletes = 0, uint64_t most_facts = UINT64_MAX);

  // A job without limits or strings, which is valid until the next call. Its tallies are zero. A block returns
  // `outputs` values.
  Job Load(AnyDevice& device, uint64_t outputs = 0, bool with_step_tallies = false);

  // As in MachineParts. Waits for the device.
  std::vector<uint64_t> ReadStepTallies(AnyDevice& device) const { return device.Download(step_tallies_); }

  // Each rule's matches, and then each rule's frames. Waits for the device.
  std::span<const uint64_t> ReadTallies(AnyDevice& device, const Job& job);

  // The memory of the runs that only this use needs.
  uint64_t transient_bytes() const;
  void ReleaseSources() { sources_.held.clear(); }

 private:
  struct Seed {
    uint32_t address;
    uint32_t rule;
  };

  const EGraph& egraph_;
  FactUses uses_;
  std::vector<uint32_t> code_;
  std::vector<Seed> seeds_;
  std::vector<RuleSettings> settings_;
  Needs needs_;
  // The code before this is all of rewrites.
  uint64_t end_of_rewrites_ = 0;
  const Program* last_ = nullptr;

  std::vector<egraph::Scan> scans_;
  absl::flat_hash_map<egraph::Scan, uint32_t> place_of_scan_;
  egraph::Sources sources_;

  std::vector<uint64_t> staged_;
  Buffer<uint64_t> loaded_;
  Buffer<uint64_t> step_tallies_;
};

}  // namespace knaster::rules
