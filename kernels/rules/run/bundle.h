// The code of the rules that run together, with all that it reads beside the e-graph, in one upload.
#pragma once

#include <vector>

#include "kernels/egraph/index/patterns.h"
#include "kernels/rules/compile/emitter.h"
#include "kernels/rules/run/explore.h"

namespace knaster::rules {

// It keeps its memory from one use to the next.
class Bundle {
 public:
  void Clear(size_t rules);

  // A frame begins the program for the rule, whose facts must be set. The flag kFresh may be on `rule`.
  void Add(const Program& program, uint32_t rule);
  RuleFacts& facts(size_t rule) { return facts_[rule]; }
  // How many of the first frames run rewrites.
  uint64_t LeadingRewrites() const;
  bool empty() const { return seeds_.empty(); }
  bool fits() const { return code_.size() < kNone; }

  // Takes out the programs of the rules for which this holds.
  void Remove(absl::FunctionRef<bool(uint32_t rule)> is_out);

  // Brings the indexes of its scans up to date. False if that takes more than `room` bytes. Their tables must have
  // logs.
  bool FindSources(AnyDevice& device, const EGraph& egraph, uint64_t room);

  // A job without limits or strings, which is valid until the next call. Its tallies are zero. A block returns
  // `outputs` values.
  Job Load(AnyDevice& device, uint64_t outputs = 0);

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

  std::vector<uint32_t> code_;
  std::vector<Seed> seeds_;
  std::vector<RuleFacts> facts_;
  Needs needs_;
  // The code before this is all of rewrites.
  uint64_t end_of_rewrites_ = 0;
  const Program* last_ = nullptr;

  std::vector<egraph::Scan> scans_;
  absl::flat_hash_map<std::pair<egraph::Pattern, Epoch>, uint32_t> place_of_scan_;
  egraph::Sources sources_;

  std::vector<uint64_t> staged_;
  Buffer<uint64_t> loaded_;
};

}  // namespace knaster::rules
