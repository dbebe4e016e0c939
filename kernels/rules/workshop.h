// What the parts of an engine share: the e-graph, and the scratch that stays from one call to the next.
#pragma once

#include "kernels/rules/compile/plans.h"
#include "kernels/rules/run/bundle.h"
#include "kernels/rules/run/commit.h"

namespace knaster::rules {

struct Workshop {
  Workshop(AnyDevice& device, EGraph& egraph, Database& database)
      : device(&device),
        egraph(egraph),
        database(database),
        changes(egraph, database),
        bundle(egraph, changes),
        joins(egraph, database, changes),
        committer(egraph, database, scratch, changes) {}

  Size size() const;
  void MoveTo(AnyDevice& other);

  Explored Explore(const Job& job);
  void BuildTables(std::span<const uint32_t> ops);

  // How many more bytes the limit allows. The caller has the indexes to itself, or is a reader who does not ask that
  // they be counted again.
  uint64_t Room(const Limits& limits, bool recounts);
  Job LoadWithin(const Limits& limits, bool with_step_tallies = false);

  // The most matches that are worth a list, for a rule that frames could match instead.
  uint64_t MostListed(const Plans& plans, const Rule& rule, const Plans::Choice& choice) const;

  AnyDevice* device;
  EGraph& egraph;
  Database& database;
  Scratch scratch;
  FactChanges changes;
  Bundle bundle;
  Joins joins;
  Committer committer;
};

std::optional<Fault> StepFault(const Explored& explored);

// In tables.cc. These are as in Engine.
absl::Status MakeRowsOf(Workshop& shop, std::span<const uint32_t> ops);
absl::StatusOr<std::optional<Fault>> Load(Workshop& shop, const egraph::FactSchema& schema, TupleList tuples);

// In search.cc.
absl::StatusOr<Matches> Search(Workshop& shop, const Rule& rule, uint64_t most, const Limits& limits);

}  // namespace knaster::rules
