// Lets an e-graph and its state go back: to the start of a request, so that a change is whole or absent, and to a
// `push`. Both are checkpoints in one journal, so they cost what has changed since. It belongs to one request.
//
// A compaction cannot be undone. So before one, and when the journal has outgrown the e-graph, the checkpoints are
// closed: each push gets a snapshot, and the request's owner gets a copy of the original.
#pragma once

#include <functional>
#include <optional>

#include "server/egglog/run/contents.h"

namespace knaster::egglog {

// What a request has left as it was, so that a stored copy can keep it.
struct Changes {
  egraph::Touched arrays;
  // Each of these counts from the start.
  uint64_t kept_journal = 0;
  uint64_t kept_declarations = 0;
  uint64_t kept_strings = 0;
  uint64_t kept_pushes = 0;
  bool kept_statistics = false;
};

class History {
 public:
  struct Copy {
    egraph::EGraph egraph;
    State state;
  };

  // Must see to it that nobody needs RollBack any more, and may use CopyOriginal for that. False if it cannot.
  using LetGo = std::function<absl::StatusOr<bool>()>;

  // Without a Begin, the e-graph is the caller's own, and must be discarded after an error.
  History(egraph::EGraph& egraph, State& state) : egraph_(egraph), state_(state) {}

  egraph::EGraph& egraph() const { return egraph_; }
  State& state() const { return state_; }

  // Rules need an e-graph that keeps time, and it cannot begin to later.
  absl::Status Begin(AnyDevice& device, bool for_rules, LetGo let_go);

  absl::Status Push(AnyDevice& device, uint64_t levels);
  // False if there are fewer levels, which are then all popped.
  absl::StatusOr<bool> Pop(AnyDevice& device, uint64_t levels);

  // Between two changes: reclaims garbage, if that is due.
  absl::Status Tidy(AnyDevice& device, bool before_checkpoint = false);

  // Before the statistics change.
  absl::StatusOr<Statistics*> OwnStatistics();

  // Ends the request's checkpoint, unless its owner cannot let go.
  absl::StatusOr<bool> Close(AnyDevice& device);

  // After Close. Takes the e-graph and its snapshots from the CPU.
  absl::Status MoveTo(AnyDevice& from, AnyDevice& to);

  // The e-graph and the state as they were at the Begin. It may be called wherever the request's device polls, with
  // another device of the same thread.
  absl::StatusOr<Copy> CopyOriginal(AnyDevice& device) const;

  // The last step of a change that is to be kept.
  absl::Status Consolidate(AnyDevice& device);
  // After that. Empty if it cannot tell.
  absl::StatusOr<std::optional<Changes>> ListChanges(AnyDevice& device);

  // One of these two ends the request. Neither can fail.
  void Keep(AnyDevice& device);
  void RollBack(AnyDevice& device);

 private:
  // What a pop to before the request has taken back.
  struct Popped {
    egraph::Undone arrays;
    Scope::Undone scope;
    rules::Database::Undone database;
  };

  absl::StatusOr<std::shared_ptr<const Checkpoint>> TakeCheckpoint(AnyDevice& device);
  absl::Status GoBackTo(AnyDevice& device, const Pushed& pushed, bool is_older);
  absl::Status GoBackBeforeStart(AnyDevice& device, const std::shared_ptr<const Checkpoint>& older);
  absl::StatusOr<bool> CloseAll(AnyDevice& device);
  void Restore(AnyDevice& device, egraph::EGraph& egraph, State::Contents& contents) const;
  void FollowInnermost(AnyDevice& device);
  void Forget();

  egraph::EGraph& egraph_;
  State& state_;
  LetGo let_go_;

  // Null without a Begin. To undo to it, and then to redo the pops from the last on, gives the original.
  std::shared_ptr<const Checkpoint> start_;
  std::vector<Popped> popped_;
  // The stack begins with so many pushes that are older than the request, and fewer that it has left alone. The others
  // of the original follow here, from the last on.
  size_t older_pushes_ = 0;
  size_t kept_pushes_ = 0;
  std::vector<Pushed> taken_pushes_;
  std::shared_ptr<Statistics> statistics_;
};

}  // namespace knaster::egglog
