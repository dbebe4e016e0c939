// Ends an iteration or a block: merges the values that were set, subsumes, deletes, unites, restores congruence, and
// refreshes the e-graph.
#pragma once

#include <optional>
#include <vector>

#include "kernels/rules/database.h"
#include "kernels/rules/run/explore.h"
#include "kernels/rules/run/merges.h"

namespace knaster::rules {

struct Committed {
  bool changed = false;
  // Of a merge.
  std::optional<Fault> fault;
  absl::Duration merge_time;
};

class Committer {
 public:
  Committer(EGraph& egraph, Database& database, Scratch& scratch)
      : egraph_(egraph), database_(database), scratch_(scratch) {}

  // Applies the effects in the scratch to the e-graph, which had the sizes `before` without them. After a cut or a
  // fault, only the unions.
  Committed Commit(AnyDevice& device, const Growth& before, Explored explored);

  // The last part of that, after an edit or `pairs` pending unions.
  void RestoreCongruence(AnyDevice& device, uint64_t pairs, uint64_t first_collapsed, Committed& committed);

  // Forgets all that it has on the device.
  void Reset();

 private:
  // Compiles the merges of the functions, unless it has.
  MergeCodes Compile(AnyDevice& device);
  bool IsCompiled() const;
  void Merge(AnyDevice& device, std::span<const Assignment> values, uint64_t first_vacant, Committed& committed);

  EGraph& egraph_;
  Database& database_;
  Scratch& scratch_;
  Merges merges_;

  // What was compiled. A function's merge cannot change, and those before it go only when it does.
  struct Compiled {
    std::shared_ptr<const Function> last;
    std::vector<uint64_t> string_numbers;
    std::vector<std::string> strings;
    uint32_t strata = 1;
    Needs needs;
    Buffer<uint32_t> code;
    Buffer<MergeCode> codes;
    Buffer<uint64_t> functions;
  } compiled_;
};

}  // namespace knaster::rules
