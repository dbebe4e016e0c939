// Runs pipelines side by side, turn by turn. Between two turns it makes room in the sinks, shares out what is left, and
// looks at the limits.
#pragma once

#include <functional>
#include <vector>

#include "kernels/egraph/index/patterns.h"
#include "kernels/rules/facts/changes.h"
#include "kernels/rules/join/compiler.h"
#include "kernels/rules/join/state.h"

namespace knaster::rules {

struct JoinJob {
  bool has_finished() const { return !has_overflowed && (counts.has_ended || counts.work <= budget); }

  const JoinQuery* query = nullptr;
  const Pipeline* pipeline = nullptr;
  // As the pipeline numbers them.
  absl::InlinedVector<Pending*, 2> sinks;
  // The job is given up if a sink gets more distinct tuples than this.
  uint64_t most_tuples = UINT64_MAX;
  // As in JobView.
  uint32_t rule = 0;
  uint32_t first_set = 0;
  uint32_t samples = 0;
  uint64_t budget = UINT64_MAX;

  // What has come of it. The tallies are as in JoinParts.
  JobCounts counts;
  bool has_overflowed = false;
  std::vector<uint64_t> tallies;
};

// What the jobs of one iteration or search share.
struct JoinSetting {
  AnyDevice* device = nullptr;
  Limits limits;
  // How many more bytes the limit on memory allows.
  std::function<uint64_t()> room;
  // As in Needs.
  uint64_t deletes = 0;
  // Others may read the e-graph meanwhile.
  bool is_reader = false;
  bool wants_tallies = false;
};

// It keeps its memory from one use to the next.
class JoinRunner {
 public:
  explicit JoinRunner(const egraph::EGraph& egraph) : egraph_(egraph) {}

  // Only kTime or kMemory. Waits for the device.
  Cut Run(const JoinSetting& setting, std::span<JoinJob> jobs);

  // The entries that indexes must get before the pipeline can run.
  uint64_t MissingEntries(const JoinQuery& query, const Pipeline& pipeline) const;

  // The least since the last call, as in FrameCounts.
  uint64_t TakeFault() { return std::exchange(fault_, UINT64_MAX); }
  uint64_t allocated_bytes() const;
  // Forgets all that it has on the device.
  void Reset();

 private:
  bool FindAccesses();
  void Load();
  JoinParts Parts();
  bool Fits(uint64_t bytes) const;
  bool EnlistTeams(uint64_t count);
  bool ServeSinks();
  void ShareOut();
  void ReadResults();

  template <typename T>
  T* Staged(size_t place) {
    return reinterpret_cast<T*>(staged_.data() + place);
  }
  template <typename T>
  T* Loaded(size_t place) {
    return reinterpret_cast<T*>(loaded_.data() + place);
  }

  const egraph::EGraph& egraph_;
  const JoinSetting* setting_ = nullptr;
  std::span<JoinJob> jobs_;
  uint64_t fault_ = UINT64_MAX;

  FactLookups lookups_;
  std::vector<egraph::Scan> scans_;
  absl::flat_hash_map<egraph::Scan, uint32_t> place_of_scan_;
  egraph::Sources sources_;
  std::vector<TableAccess> accesses_;
  std::vector<Pending*> sinks_;
  absl::flat_hash_map<const Pending*, uint32_t> place_of_sink_;

  // One upload: first what teams write, then the views of the sinks, and then the rest. These are places in it.
  std::vector<uint64_t> staged_;
  struct Places {
    size_t job_counts, sink_counts, tallies, sink_views, jobs, tasks, steps, operands, accesses, runs, sinks;
  } at_ = {};
  uint64_t task_count_ = 0;
  TeamLayout layout_;
  uint64_t teams_ = 0;
  std::vector<TeamPlace> host_places_;

  Buffer<uint64_t> loaded_;
  Buffer<TeamPlace> places_;
  Buffer<JoinLevel> levels_;
  Buffer<uint64_t> memory_;
};

}  // namespace knaster::rules
