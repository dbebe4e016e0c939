#include "server/egglog/run/history.h"

#include <ranges>

#include "base/status_macros.h"
#include "kernels/egraph/edit/refresh.h"
#include "kernels/egraph/store/journal.h"
#include "kernels/rules/reclaim.h"

namespace knaster::egglog {
namespace {

using Contents = State::Contents;

void UndoTo(AnyDevice& device, const Checkpoint& checkpoint, egraph::EGraph& egraph, Scope& scope,
            rules::Database& database) {
  On(device, [&](auto& own) { Undo(own, egraph, checkpoint.arrays); });
  scope.Undo(checkpoint.scope);
  database.Undo(checkpoint.database);
}

absl::StatusOr<Snapshot> CopyOf(AnyDevice& device, const Scope& scope, const rules::Database& database,
                                const egraph::EGraph& egraph) {
  Reservation memory(database.strings->budget());
  KNASTER_RETURN_IF_ERROR(memory.Add(kBytesPerLevel));
  KNASTER_ASSIGN_OR_RETURN(std::unique_ptr<Scope> own_scope, scope.Clone());
  KNASTER_ASSIGN_OR_RETURN(rules::Database own_database, database.Clone());
  KNASTER_ASSIGN_OR_RETURN(egraph::EGraph own_egraph, egraph::Clone(device, egraph));
  return Snapshot{std::move(own_scope), std::move(own_database), std::move(own_egraph), std::move(memory)};
}

absl::StatusOr<Snapshot> CopyOf(AnyDevice& device, const Snapshot& snapshot) {
  return CopyOf(device, *snapshot.scope, snapshot.database, snapshot.egraph);
}

// It is no error if that fails.
void GiveMemoryBack(AnyDevice& device, egraph::EGraph& egraph, Scope& scope, rules::Database& database) {
  scope.Trim();
  database.strings->Trim();
  FreeScratch(egraph);
  if (!IsOversized(egraph)) return;
  On(*device.backend().NewDevice(nullptr), [&](auto& own) { ShrinkToFit(own, egraph); });
}

}  // namespace

absl::StatusOr<std::shared_ptr<Checkpoint>> NewCheckpoint(Contents& contents) {
  KNASTER_ASSIGN_OR_RETURN(Scope::Mark scope, contents.scope->TakeMark());
  Reservation memory(contents.budget);
  KNASTER_RETURN_IF_ERROR(memory.Add(kBytesPerLevel + scope.clocks.size() * sizeof(rules::RuleClock)));
  return std::make_shared<Checkpoint>(egraph::Mark(), std::move(scope), contents.database.TakeMark(),
                                      std::move(memory));
}

absl::StatusOr<std::shared_ptr<const Checkpoint>> History::TakeCheckpoint(AnyDevice& device) {
  KNASTER_ASSIGN_OR_RETURN(std::shared_ptr<Checkpoint> checkpoint, NewCheckpoint(state_.contents()));
  checkpoint->arrays = On(device, [&](auto& own) { return TakeMark(own, egraph_); });
  KNASTER_RETURN_IF_ERROR(device.status());
  return checkpoint;
}

absl::Status History::Begin(AnyDevice& device, bool for_rules, LetGo let_go) {
  // The index that a search has built can follow changes only by their stamps.
  if (for_rules || !egraph_.indexes->tables.empty()) On(device, [&](auto& own) { StartTime(own, egraph_); });
  KNASTER_ASSIGN_OR_RETURN(start_, TakeCheckpoint(device));
  let_go_ = std::move(let_go);
  older_pushes_ = kept_pushes_ = state_.contents().stack.size();
  statistics_ = state_.contents().statistics;
  return absl::OkStatus();
}

void History::FollowInnermost(AnyDevice& device) {
  const std::vector<Pushed>& stack = state_.contents().stack;
  const bool is_start = stack.empty() || (start_ != nullptr && stack.size() <= older_pushes_);
  const Checkpoint* innermost = is_start ? start_.get() : stack.back().checkpoint.get();
  KeepJournalFor(device, egraph_, innermost != nullptr ? &innermost->arrays : nullptr);
}

absl::Status History::Push(AnyDevice& device, uint64_t levels) {
  if (levels == 0) return absl::OkStatus();
  KNASTER_RETURN_IF_ERROR(Consolidate(device));
  KNASTER_ASSIGN_OR_RETURN(std::shared_ptr<const Checkpoint> checkpoint, TakeCheckpoint(device));
  state_.contents().stack.push_back({levels, std::move(checkpoint)});
  return absl::OkStatus();
}

absl::StatusOr<bool> History::Pop(AnyDevice& device, uint64_t levels) {
  std::vector<Pushed>& stack = state_.contents().stack;
  if (levels == 0 || stack.empty()) return levels == 0;
  size_t place = stack.size() - 1;
  for (; place > 0 && levels > stack[place].levels; --place) levels -= stack[place].levels;
  for (; start_ != nullptr && kept_pushes_ > place; --kept_pushes_) taken_pushes_.push_back(stack[kept_pushes_ - 1]);
  stack.resize(place + 1);
  const bool is_enough = levels <= stack[place].levels;
  stack[place].levels -= std::min(levels, stack[place].levels);
  const Pushed target = stack[place].levels > 0 ? stack[place] : std::move(stack[place]);
  if (target.levels == 0) stack.pop_back();
  const bool is_older = start_ != nullptr && place < older_pushes_;
  older_pushes_ = std::min(older_pushes_, stack.size());
  KNASTER_RETURN_IF_ERROR(GoBackTo(device, target, is_older));
  FollowInnermost(device);
  return is_enough;
}

absl::Status History::GoBackTo(AnyDevice& device, const Pushed& pushed, bool is_older) {
  Contents& contents = state_.contents();
  if (pushed.checkpoint != nullptr && is_older) return GoBackBeforeStart(device, pushed.checkpoint);
  if (pushed.checkpoint != nullptr) {
    UndoTo(device, *pushed.checkpoint, egraph_, *contents.scope, contents.database);
    return absl::OkStatus();
  }
  KNASTER_ASSIGN_OR_RETURN(const bool is_closed, Close(device));
  if (!is_closed) return device.backend().budget().Refusal(AllocatedBytes(egraph_));
  egraph_ = {};
  KNASTER_ASSIGN_OR_RETURN(
      Snapshot own, pushed.snapshot.use_count() == 1 ? std::move(*pushed.snapshot) : CopyOf(device, *pushed.snapshot));
  contents.scope = std::move(own.scope);
  contents.database = std::move(own.database);
  egraph_ = std::move(own.egraph);
  egraph_.status.rewritten = true;
  return absl::OkStatus();
}

absl::Status History::GoBackBeforeStart(AnyDevice& device, const std::shared_ptr<const Checkpoint>& older) {
  Contents& contents = state_.contents();
  UndoTo(device, *start_, egraph_, *contents.scope, contents.database);
  if (older == start_) return absl::OkStatus();
  egraph::Undone arrays = On(device, [&](auto& own) { return UndoForNow(own, egraph_, older->arrays); });
  KNASTER_RETURN_IF_ERROR(device.status());
  popped_.push_back({std::move(arrays), contents.scope->Undo(older->scope), contents.database.Undo(older->database)});
  start_ = older;
  return absl::OkStatus();
}

void History::Forget() {
  start_ = nullptr;
  popped_.clear();
  taken_pushes_.clear();
  statistics_ = nullptr;
}

absl::StatusOr<bool> History::Close(AnyDevice& device) {
  if (start_ == nullptr) return true;
  KNASTER_ASSIGN_OR_RETURN(const bool has_let_go, let_go_());
  if (!has_let_go) return false;
  Forget();
  FollowInnermost(device);
  return true;
}

absl::StatusOr<bool> History::CloseAll(AnyDevice& device) {
  Contents& contents = state_.contents();
  const auto open = std::ranges::count_if(contents.stack, [](const Pushed& pushed) { return !!pushed.checkpoint; });
  if (!MakeRoomForCopies(device, egraph_, open + (start_ != nullptr) + 1)) return false;
  KNASTER_ASSIGN_OR_RETURN(const bool is_closed, Close(device));
  if (!is_closed || open == 0) return is_closed;
  std::shared_ptr<Snapshot> later;
  for (Pushed& pushed : contents.stack | std::views::reverse | std::views::take(open)) {
    KNASTER_ASSIGN_OR_RETURN(Snapshot own, later != nullptr
                                               ? CopyOf(device, *later)
                                               : CopyOf(device, *contents.scope, contents.database, egraph_));
    UndoTo(device, *pushed.checkpoint, own.egraph, *own.scope, own.database);
    GiveMemoryBack(device, own.egraph, *own.scope, own.database);
    later = std::make_shared<Snapshot>(std::move(own));
    pushed = {pushed.levels, nullptr, later};
  }
  for (Pushed& pushed : contents.stack | std::views::reverse | std::views::take(open)) {
    KeepJournalFor(device, pushed.snapshot->egraph, nullptr);
    FreeScratch(pushed.snapshot->egraph);
  }
  FollowInnermost(device);
  egraph_.status.rewritten = true;
  return true;
}

absl::Status History::Tidy(AnyDevice& device, bool before_checkpoint) {
  // A journal of so many entries for each row and class takes more memory than a copy would.
  constexpr uint64_t kEntriesPerItem = 8;
  constexpr uint64_t kFewEntries = 1 << 12;
  const uint64_t most = kFewEntries + kEntriesPerItem * (egraph_.extent.rows + egraph_.extent.classes) *
                                          std::max<uint64_t>(state_.contents().stack.size(), 1);
  if (egraph_.status.journal_bound > most && MeasureJournal(device, egraph_) > most) {
    KNASTER_RETURN_IF_ERROR(CloseAll(device).status());
  }
  return rules::Reclaim(device, egraph_, state_.database().strings.get(), before_checkpoint,
                        [&] { return CloseAll(device); });
}

absl::StatusOr<Statistics*> History::OwnStatistics() {
  Contents& contents = state_.contents();
  if (contents.statistics.use_count() > 1) {
    auto own = std::make_shared<Statistics>(contents.budget);
    KNASTER_RETURN_IF_ERROR(own->CopyFrom(*contents.statistics));
    contents.statistics = std::move(own);
  }
  // Orders the last reads of those who have let go before the caller's writes.
  std::atomic_thread_fence(std::memory_order_acquire);
  return contents.statistics.get();
}

absl::Status History::MoveTo(AnyDevice& from, AnyDevice& to) {
  // The image shares the snapshots, and stays where it is.
  for (Pushed& pushed : state_.contents().stack) {
    if (pushed.snapshot == nullptr) continue;
    KNASTER_ASSIGN_OR_RETURN(Snapshot own, CopyOf(from, *pushed.snapshot));
    TakeOver(to, own.egraph);
    pushed.snapshot = std::make_shared<Snapshot>(std::move(own));
  }
  TakeOver(to, egraph_);
  return to.Wait();
}

void History::Restore(AnyDevice& device, egraph::EGraph& egraph, Contents& contents) const {
  UndoTo(device, *start_, egraph, *contents.scope, contents.database);
  for (const Popped& popped : std::views::reverse(popped_)) {
    On(device, [&](auto& own) { Redo(own, egraph, popped.arrays); });
    contents.scope->Redo(popped.scope);
    contents.database.Redo(popped.database);
  }
  contents.stack.resize(kept_pushes_);
  contents.stack.insert(contents.stack.end(), taken_pushes_.rbegin(), taken_pushes_.rend());
  contents.statistics = statistics_;
}

absl::StatusOr<History::Copy> History::CopyOriginal(AnyDevice& device) const {
  KNASTER_ASSIGN_OR_RETURN(State state, state_.Clone());
  KNASTER_ASSIGN_OR_RETURN(egraph::EGraph egraph, egraph::Clone(device, egraph_));
  if (start_ != nullptr) Restore(device, egraph, state.contents());
  History(egraph, state).Keep(device);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return Copy{std::move(egraph), std::move(state)};
}

absl::Status History::Consolidate(AnyDevice& device) {
  KNASTER_RETURN_IF_ERROR(Tidy(device, /*before_checkpoint=*/true));
  On(device, [&](auto& own) { egraph::Consolidate(own, egraph_); });
  return device.status();
}

absl::StatusOr<std::optional<Changes>> History::ListChanges(AnyDevice& device) {
  if (start_ == nullptr || egraph_.status.rewritten) return std::nullopt;
  const uint64_t first = start_->arrays.journal_size;
  Changes changes{
      .arrays = {.before = start_->arrays.extent, .was_longer = !popped_.empty(), .facts = start_->arrays.facts},
      .kept_journal = first,
      .kept_declarations = start_->scope.declarations,
      .kept_strings = start_->database.strings,
      .kept_pushes = kept_pushes_,
      .kept_statistics = statistics_ == state_.contents().statistics};
  bool is_listed =
      ListTouched(device, {egraph_.journal.data() + first, MeasureJournal(device, egraph_) - first}, changes.arrays);
  for (const Popped& popped : popped_) {
    is_listed &= ListTouched(device, {popped.arrays.journal.data(), popped.arrays.journal.size()}, changes.arrays);
  }
  KNASTER_RETURN_IF_ERROR(device.status());
  return is_listed ? std::optional(std::move(changes)) : std::nullopt;
}

void History::Keep(AnyDevice& device) {
  const AnyDevice::Unstoppable unstoppable(device);
  Forget();
  FollowInnermost(device);
  MeasureJournal(device, egraph_);
  GiveMemoryBack(device, egraph_, *state_.contents().scope, state_.database());
  CountIndexBytes(egraph_);
  device.Wait().IgnoreError();
}

void History::RollBack(AnyDevice& device) {
  if (start_ != nullptr) Restore(device, egraph_, state_.contents());
  Keep(device);
}

}  // namespace knaster::egglog
