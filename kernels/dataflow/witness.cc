// A witness is found by tabulating backward from its pair, breadth first, over the pairs that hold. That depends on the
// answer alone and not on how the solver came by it, so it is the same on every run.
//
// To go back over a call, the search sets a goal: a fact at the callee's exits. It crosses the call only once that goal
// has led back to the entry, so a witness through recursion is finite.
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/dataflow/check_problem.h"
#include "kernels/dataflow/predecessors.h"

namespace knaster::dataflow {
namespace {

using Call = Predecessors::Call;
using Crossing = Predecessors::Crossing;

// A path has its unmatched returns before its open calls. Going back, it may leave by calls until it enters by a
// return.
constexpr uint32_t kMayLeave = 0;
constexpr uint32_t kHasEntered = 1;
constexpr uint32_t kFirstGoal = 2;

// A visit with its entry in the set, or a goal's waiter, with the room that growing containers leave.
constexpr uint64_t kBytesPerRecord = 128;
constexpr uint64_t kRecordsPerCharge = 1024;

class Search {
 public:
  Search(AnyDevice& device, MemoryBudget& budget, const Predecessors& back, bool unbalanced_returns)
      : device_(device), memory_(budget), back_(back), unbalanced_returns_(unbalanced_returns) {}

  // `room` is how many steps the witness may have.
  absl::StatusOr<Witness> Trace(uint32_t node, uint32_t fact, bool fold_calls, uint64_t room) {
    Add({kMayLeave, node, fact}, kNone, Move::kSeed);
    for (uint32_t at = 0; at < visits_.size() && device_.ok(); ++at) {
      const Place place = visits_[at].place;
      if (place.scope < kFirstGoal && back_.IsSeed(place.node, place.fact)) return Unfold(at, fold_calls, room);
      Expand(at, place);
    }
    KNASTER_RETURN_IF_ERROR(device_.status());
    return Witness();
  }

 private:
  struct Place {
    uint32_t scope;
    uint32_t node;
    uint32_t fact;
  };

  struct Visit {
    Place place;
    // The next step of the witness, or kNone at the pair and at a goal's exits.
    uint32_t next;
    // With kFoldedCall: the visit of the callee's entry.
    uint32_t inner;
    Move move;
  };

  struct Waiter {
    uint32_t visit;
    const Call* call;
  };

  struct Goal {
    std::vector<Waiter> waiters;
    std::vector<uint32_t> entries;
  };

  void Expand(uint32_t at, Place place) {
    for (const Predecessors::Edge& edge : back_.EdgesInto(place.node)) {
      back_.ForEachSource(edge.function, Crossing::kEdge, place.fact,
                          [&](uint32_t fact) { Add({place.scope, edge.from, fact}, at, Move::kEdge); });
    }
    for (const Call& call : back_.CallsReturningTo(place.node)) {
      back_.ForEachSource(call.out, Crossing::kCallOrReturn, place.fact, [&](uint32_t fact) {
        Await({at, &call}, fact);
        if (!unbalanced_returns_ || place.scope >= kFirstGoal) return;
        for (const uint32_t exit : back_.ExitsOf(call.callee)) Add({kHasEntered, exit, fact}, at, Move::kReturn);
      });
    }
    if (!back_.IsEntry(place.node)) return;
    if (place.scope >= kFirstGoal) {
      Goal& goal = goals_[place.scope - kFirstGoal];
      goal.entries.push_back(at);
      for (const Waiter& waiter : goal.waiters) Cross(waiter, at);
    } else if (place.scope == kMayLeave) {
      for (const Call& call : back_.CallsOf(back_.ProcedureOf(place.node))) {
        back_.ForEachSource(call.in, Crossing::kCallOrReturn, place.fact,
                            [&](uint32_t fact) { Add({kMayLeave, call.call_node, fact}, at, Move::kCall); });
      }
    }
  }

  void Await(const Waiter& waiter, uint32_t exit_fact) {
    Charge();
    const auto [found, is_new] = goal_of_.try_emplace(Pack(waiter.call->callee, exit_fact), goals_.size());
    const uint32_t goal = found->second;
    if (is_new) {
      goals_.emplace_back();
      for (const uint32_t exit : back_.ExitsOf(waiter.call->callee)) {
        Add({kFirstGoal + goal, exit, exit_fact}, kNone, Move::kSeed);
      }
    }
    goals_[goal].waiters.push_back(waiter);
    for (const uint32_t entry : goals_[goal].entries) Cross(waiter, entry);
  }

  void Cross(const Waiter& waiter, uint32_t entry) {
    const uint32_t scope = visits_[waiter.visit].place.scope;
    back_.ForEachSource(waiter.call->in, Crossing::kCallOrReturn, visits_[entry].place.fact, [&](uint32_t fact) {
      Add({scope, waiter.call->call_node, fact}, waiter.visit, Move::kFoldedCall, entry);
    });
  }

  void Add(Place place, uint32_t next, Move move, uint32_t inner = kNone) {
    if (!device_.ok() || !back_.Holds(place.node, place.fact)) return;
    if (!seen_.insert({place.scope, place.node, place.fact}).second) return;
    Charge();
    visits_.push_back({place, next, inner, move});
  }

  void Charge() {
    if (records_++ % kRecordsPerCharge != 0) return;
    device_.Fail(device_.PollStop());
    device_.Fail(memory_.Add(kRecordsPerCharge * kBytesPerRecord));
    if (records_ > kMostItems)
      device_.Fail(absl::ResourceExhaustedError("the search for a witness has grown too large"));
  }

  absl::StatusOr<Witness> Unfold(uint32_t at, bool fold_calls, uint64_t room) const {
    // A visit refers only to earlier ones.
    std::vector<uint64_t> lengths(at + 1);
    for (uint32_t i = 0; i <= at; ++i) {
      const auto length_from = [&](uint32_t visit) { return visit == kNone ? 0 : lengths[visit]; };
      lengths[i] = Min(room + 1, 1 + length_from(visits_[i].next) + (fold_calls ? 0 : length_from(visits_[i].inner)));
    }
    if (lengths[at] > room) {
      return absl::ResourceExhaustedError(absl::StrCat("the witnesses have more than ", kMostWitnessSteps, " steps; ",
                                                       fold_calls ? "ask for fewer" : "fold calls, or ask for fewer"));
    }

    Witness witness;
    witness.reserve(lengths[at]);
    std::vector<uint32_t> returns;
    for (Move move = Move::kSeed;;) {
      const Visit& visit = visits_[at];
      witness.push_back({visit.place.node, visit.place.fact, move});
      if (visit.inner != kNone && !fold_calls) {
        returns.push_back(visit.next);
        std::tie(at, move) = std::pair(visit.inner, Move::kCall);
      } else if (visit.next != kNone) {
        std::tie(at, move) = std::pair(visit.next, visit.move);
      } else if (!returns.empty()) {
        std::tie(at, move) = std::pair(returns.back(), Move::kReturn);
        returns.pop_back();
      } else {
        return witness;
      }
    }
  }

  AnyDevice& device_;
  Reservation memory_;
  const Predecessors& back_;
  const bool unbalanced_returns_;
  uint64_t records_ = 0;
  std::vector<Visit> visits_;
  absl::flat_hash_set<std::array<uint32_t, 3>> seen_;
  std::vector<Goal> goals_;
  absl::flat_hash_map<uint64_t, uint32_t> goal_of_;
};

}  // namespace

absl::StatusOr<std::vector<Witness>> Explain(AnyDevice& device, MemoryBudget& host_budget, const Problem& problem,
                                             const Solution& solution, const Buffer<uint32_t>& pairs, bool fold_calls,
                                             const Spellings& spellings) {
  KNASTER_RETURN_IF_ERROR(On(device, [&](auto& typed) {
    return CheckListed(typed, *problem.arrays, pairs, kPairWidth, "explain", spellings);
  }));
  std::vector<Witness> witnesses;
  if (pairs.empty()) return witnesses;
  Reservation memory(host_budget);
  KNASTER_RETURN_IF_ERROR(memory.Add(Predecessors::Bytes(problem, solution) + pairs.size() * sizeof(Witness)));
  const Predecessors back(device, problem, solution);
  const std::vector<uint32_t> tuples = device.Download(pairs);
  uint64_t room = kMostWitnessSteps;
  for (size_t at = 0; at < tuples.size() && device.ok(); at += kPairWidth) {
    Search search(device, host_budget, back, solution.options.unbalanced_returns);
    KNASTER_ASSIGN_OR_RETURN(Witness witness, search.Trace(tuples[at], tuples[at + 1], fold_calls, room));
    KNASTER_RETURN_IF_ERROR(memory.Add(witness.size() * sizeof(WitnessStep)));
    room -= witness.size();
    witnesses.push_back(std::move(witness));
  }
  KNASTER_RETURN_IF_ERROR(device.status());
  return witnesses;
}

}  // namespace knaster::dataflow
