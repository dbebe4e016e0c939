// A rule's compiled queries for one e-graph. To find only new matches there is one for each call that may hold a new
// row (semi-naive evaluation), and one more for all matches. Each is compiled when it is first needed.
#pragma once

#include <memory>
#include <vector>

#include "kernels/rules/compile/planner.h"
#include "kernels/rules/run/index.h"

namespace knaster::rules {

class Plans {
 public:
  // Names the rule's tables to the index.
  Plans(std::shared_ptr<const Rule> rule, std::vector<uint64_t> strings, Index& index);

  struct Choice {
    // Zero for all matches.
    Epoch since = 0;
    std::vector<const Program*> programs;
    // Whether the programs meet old matches too, which their frames must tell from the new.
    bool filters = false;
  };

  // The programs stay valid until the next call.
  absl::StatusOr<Choice> Choose(Epoch last_run, Index& index,
                                const absl::flat_hash_map<uint32_t, FunctionFacts>& functions);

 private:
  struct Call {
    uint32_t step;
    uint32_t table;
  };

  std::shared_ptr<const Rule> rule_;
  std::vector<uint64_t> strings_;
  std::vector<Call> calls_;
  std::vector<uint32_t> globals_;
  // The tables' sizes when the programs were planned.
  std::vector<uint64_t> planned_rows_;
  // By call, and last the one for all matches.
  std::vector<std::unique_ptr<Program>> programs_;
};

}  // namespace knaster::rules
