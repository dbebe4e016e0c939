// Between the messages about IFDS problems, and the solver's columns.
#pragma once

#include <string>
#include <vector>

#include "knaster/v1/dataflow.pb.h"
#include "server/catalog/resident_problem.h"
#include "server/services/ids.h"

namespace knaster::server {

dataflow::ProblemColumns TakeProblemColumns(Call& call, const v1::DataflowProblem& message);
absl::StatusOr<std::shared_ptr<const ProblemNames>> TakeProblemNames(Call& call, const v1::DataflowProblem& message,
                                                                     const dataflow::ProblemColumns& columns);

// Fills the reply's `problem`.
void AddProblem(Call& call, const ResidentProblem& resident, bool with_names, v1::DataflowProblem& message);

// Valid for as long as `names` is.
dataflow::Spellings SpellingsOf(const ProblemNames& names);
Naming NodeNaming(const ProblemNames& names);

// The `NodeFacts` at `path`, as (node, fact) tuples. NOT_FOUND names the first unknown name.
absl::StatusOr<Buffer<uint32_t>> TakeNodeFacts(Call& call, const v1::NodeFacts& pairs, const std::string& path,
                                               const ProblemNames& names);

// Fills the `NodeFacts` at `path` of the reply.
void AddNodeFacts(Call& call, const std::string& path, dataflow::Pairs pairs, v1::IdFormat format,
                  const std::shared_ptr<const ProblemNames>& names);

void AddWitnesses(Call& call, const std::vector<dataflow::Witness>& witnesses, v1::IdFormat format,
                  const std::shared_ptr<const ProblemNames>& names);

}  // namespace knaster::server
