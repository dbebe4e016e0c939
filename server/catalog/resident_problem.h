// A dataflow problem with all that belongs to it. Only its summaries change, and they change no answer, so forks share
// the whole.
#pragma once

#include <memory>

#include "kernels/dataflow/ifds.h"
#include "server/catalog/problem_names.h"
#include "server/scheduler/keyed_lock.h"

namespace knaster::server {

struct ResidentProblem {
  std::shared_ptr<const dataflow::Problem> problem;
  // Apart from the rest, so that a reply that is still being sent keeps no more than these alive.
  std::shared_ptr<const ProblemNames> names;
  // For a solve that does not say.
  bool unbalanced_returns = false;

  dataflow::Summaries summaries;
  // Its only key is the empty one.
  KeyedLock summaries_in_use;
};

}  // namespace knaster::server
