// A rule's compiled queries for one e-graph, which stay with the rule from request to request.
//
// To find only new matches there is one program for each call that may hold a new row (semi-naive evaluation), and one
// more for all matches. Each is compiled when it is first needed, and again when an estimate of its tables changes. So
// a program is the same whether it was kept or compiled anew.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/rules/compile/emitter.h"
#include "kernels/rules/compile/estimates.h"

namespace knaster::rules {

class Plans {
 public:
  explicit Plans(const Rule& rule);

  // Of the query's calls, and of its globals.
  const std::vector<uint32_t>& ops() const { return ops_; }
  const std::vector<uint32_t>& globals() const { return globals_; }

  // Whether its tables all have logs. It must have said so before a choice.
  bool FindLogs(const egraph::EGraph& egraph);

  struct Choice {
    // kNever for all matches.
    Epoch since = egraph::kNever;
    absl::InlinedVector<const Program*, 4> programs;
    // Whether the programs meet old matches too, which their frames must tell from the new.
    bool filters = false;
    // Of the call that has the most.
    uint64_t new_rows = 0;
  };

  // For the matches with a row that has changed after `since`. The programs stay valid until the next call.
  absl::StatusOr<Choice> Choose(AnyDevice& device, const egraph::EGraph& egraph, Database& database, const Rule& rule,
                                Epoch since);

 private:
  // Forgets the programs if what they were compiled from has changed.
  void Revise(AnyDevice& device, const egraph::EGraph& egraph, Database& database, const Rule& rule);

  // By call.
  std::vector<uint32_t> steps_;
  std::vector<uint32_t> ops_;
  // Places in Indexes::tables, as they were last.
  std::vector<uint32_t> logs_;
  std::vector<std::shared_ptr<const Estimate>> estimates_;
  // By call, and last the one for all matches.
  std::vector<std::unique_ptr<Program>> programs_;

  std::vector<uint32_t> globals_;
  std::vector<uint64_t> strings_;
};

}  // namespace knaster::rules
