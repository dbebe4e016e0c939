// A rule's compiled queries for one e-graph, which stay with the rule from request to request.
//
// To find only new matches there is one plan for each call that may hold a new row (semi-naive evaluation), and one
// more for all matches. Each is compiled when it is first needed, and again when an estimate of its tables changes. So
// a plan is the same whether it was kept or compiled anew.
//
// A plan is code for frames (code.h), which run the actions as they find the matches, or a join (join/code.h).
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/rules/compile/emitter.h"
#include "kernels/rules/compile/estimates.h"
#include "kernels/rules/join/joins.h"

namespace knaster::rules {

// How a rule is matched in one iteration. Results depend on it, so it goes by nothing that differs between devices.
enum class Route : uint8_t {
  kFrames,
  // A join runs the actions itself.
  kActingJoin,
  // A join lists the matches that differ in what the actions read, or else all matches. Frames then run the actions.
  kListOfNeeded,
  kListOfAll,
};

class Plans {
 public:
  enum class Purpose : uint8_t { kActions, kSearch, kOneWitness };

  Plans(const Rule& rule, Purpose purpose);

  // Of the query.
  const std::vector<uint32_t>& globals() const { return globals_; }
  // As in Needs.
  uint64_t deletes() const { return deletes_; }
  uint32_t sets() const { return sets_; }

  // Comes before the rest, whenever fact tables may have come or gone. Returns those that must become rows first.
  const std::vector<uint32_t>& Bind(const egraph::EGraph& egraph, const Database& database, const Rule& rule);
  const RuleShape& shape() const { return shape_; }

  // Whether its tables of rows all have logs. It must have said so before a choice.
  bool FindLogs(const egraph::EGraph& egraph);
  void ListRowOps(std::vector<uint32_t>& ops) const;

  struct Choice {
    // kNever for all matches.
    Epoch since = egraph::kNever;
    // The calls with new rows, or for all matches the number of calls. There are none if there can be no match.
    absl::InlinedVector<uint32_t, 4> seeds;
    // For frames, one plan that meets old matches too is cheaper than those.
    bool filters = false;
    // Of the call that has the most.
    uint64_t new_rows = 0;
    // Frames examine no more rows than this, whatever their plan.
    double most_work = 0;
    // The step of a call whose table is empty.
    std::optional<uint32_t> empty_step;
  };

  // For the matches with a row that has changed after `since`.
  Choice Choose(AnyDevice& device, const egraph::EGraph& egraph, Epoch since);
  // With `counts_all`, every match counts, whether or not it makes a difference.
  Route RouteOf(const Choice& choice, bool counts_all) const;
  // Whether the query is long, and its tables so small or its estimate so low that compiling joins would not pay.
  bool FramesBeatCompiling(const Database& database, const Rule& rule, const Choice& choice) const;

  // Forgets the plans if what they were compiled from has changed. It comes before the next three, whose results stay
  // valid until it is called again. A reader gives the strings that it may add to, and holds the IndexLock.
  void Revise(AnyDevice& device, const egraph::EGraph& egraph, Database& database, const Rule& rule,
              Strings* of_reader = nullptr);

  using Programs = absl::InlinedVector<const Program*, 4>;
  absl::StatusOr<Programs> ForFrames(const egraph::EGraph& egraph, const Database& database, const Rule& rule,
                                     const Choice& choice);
  absl::InlinedVector<const JoinPlan*, 4> ForJoin(const egraph::EGraph& egraph, const Database& database,
                                                  const Choice& choice, Route route);
  // It takes the list of such a join.
  const Program& ForList(const egraph::EGraph& egraph, const Database& database, const Rule& rule, Route route);

  // About how many rows frames would examine.
  double WorkOfFrames(const Database& database, const Rule& rule, const Choice& choice) const;

 private:
  struct Call {
    uint32_t step;
    uint32_t op;
    const egraph::FactTable* facts = nullptr;
    // Its place in Indexes::tables, as that was last.
    uint32_t log = 0;
    std::shared_ptr<const Estimate> estimate;
    // As of the last choice.
    uint64_t rows = 0;
    uint64_t new_rows = 0;
  };

  // For one seed.
  struct Compiled {
    std::unique_ptr<Program> program;
    std::unique_ptr<JoinPlan> join;
    Route route = Route::kFrames;
  };

  void Forget();
  Program Finish(Emitter& emitter) const {
    return purpose_ == Purpose::kActions ? emitter.FinishWithActions() : emitter.FinishWithOutputs();
  }
  const Estimate& EstimateOf(const Rule& rule, const Step& step) const;
  std::optional<uint32_t> StepOf(uint32_t seed) const;

  const Purpose purpose_;
  std::vector<Call> calls_;
  // By call, and last the one for all matches.
  std::vector<Compiled> compiled_;
  // For the two kinds of list.
  std::array<std::unique_ptr<Program>, 2> actions_;

  std::optional<uint64_t> generation_;
  RuleShape shape_;
  std::vector<uint32_t> needing_rows_;
  std::vector<uint32_t> globals_;
  uint64_t deletes_ = 0;
  uint32_t sets_ = 0;
  std::vector<uint64_t> strings_;
};

}  // namespace knaster::rules
