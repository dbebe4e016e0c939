// Ends an iteration or a block: merges the values that were set, subsumes, deletes, unites, restores congruence, and
// refreshes the e-graph.
#pragma once

#include <optional>
#include <vector>

#include "kernels/rules/database.h"
#include "kernels/rules/run/fact_uses.h"
#include "kernels/rules/run/merges.h"

namespace knaster::rules {

struct Committed {
  bool changed = false;
  // The limit on rows has kept facts out.
  bool is_cut = false;
  // Of a merge.
  std::optional<Fault> fault;
  absl::Duration merge_time;
};

class Committer {
 public:
  Committer(EGraph& egraph, Database& database, Scratch& scratch, FactChanges& changes)
      : egraph_(egraph), database_(database), scratch_(scratch), changes_(changes), uses_(egraph, changes) {}

  // Applies the effects in the scratch to the e-graph, which had the sizes `before` without them. After a cut or a
  // fault, only the unions and the facts of relations. At most `most_facts` are added.
  Committed Commit(AnyDevice& device, const Growth& before, Explored explored, uint64_t most_facts = UINT64_MAX);

  // The last part of that, after an edit. Its rows of fact tables become facts. Returns the ops of those that cannot.
  std::vector<uint32_t> EndEdit(AnyDevice& device, Committed& committed);

  // Forgets all that it has on the device.
  void Reset();

 private:
  // Compiles the merges of the functions, unless it has.
  MergeCodes Compile(AnyDevice& device);
  bool IsCompiled() const;
  void SettleFacts(AnyDevice& device, bool is_whole, uint64_t most_facts, Committed& committed);
  // After `pairs` pending unions.
  void RestoreCongruence(AnyDevice& device, uint64_t pairs, uint64_t first_collapsed, Committed& committed);
  void Merge(AnyDevice& device, std::span<const Assignment> values, uint64_t first_vacant, Committed& committed);

  EGraph& egraph_;
  Database& database_;
  Scratch& scratch_;
  FactChanges& changes_;
  // By the merges.
  FactUses uses_;
  Merges merges_;

  // What was compiled. A function's merge cannot change, and those before it go only when it does.
  struct Compiled {
    std::shared_ptr<const Function> last;
    uint64_t generation = 0;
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
