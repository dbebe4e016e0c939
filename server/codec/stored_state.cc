#include "server/codec/stored_state.h"

#include "kernels/egraph/store/restore.h"
#include "server/codec/columns.h"
#include "server/codec/egraph_arrays.h"
#include "server/codec/stored_facts.h"
#include "server/codec/stored_levels.h"
#include "server/codec/stored_scope.h"
#include "server/egglog/run/contents.h"
#include "server/storage/section_io.h"

namespace knaster::egglog {
namespace {

using storage::Malformed;

constexpr std::string_view kCurrent = "egglog.";
constexpr std::string_view kStack = "egglog.stack";
constexpr std::string_view kTotals = "egglog.totals";
constexpr std::string_view kRuleSums = "egglog.rule_sums";
constexpr std::string_view kRulesetSums = "egglog.ruleset_sums";

constexpr std::string_view kJournal = "egglog.journal";
// After the prefix of a push that is a checkpoint.
constexpr std::string_view kLengths = "lengths";

std::string PrefixOfPushed(size_t place) { return absl::StrCat("egglog.push.", place, "."); }
std::string PrefixOfArrays(std::string_view prefix) { return absl::StrCat(prefix, "egraph."); }

absl::Status StorePushed(AnyDevice& device, const Pushed& pushed, const std::string& prefix,
                         storage::SectionWriter& writer) {
  if (const Snapshot* saved = pushed.snapshot.get()) {
    StoreLevel(device, saved->egraph, *saved->scope, saved->database, nullptr, prefix, writer);
    return server::EncodeArrays(device, saved->egraph, nullptr, PrefixOfArrays(prefix), writer);
  }
  const auto& [arrays, scope, database, memory] = *pushed.checkpoint;
  const egraph::Extent& extent = arrays.extent;
  RecordWriter(writer, absl::StrCat(prefix, kLengths))
      .Add(scope.declarations, database.strings, arrays.journal_size, extent.rows, extent.classes, extent.mapped_ids,
           extent.roots);
  StoreTime(extent, *database.estimates, prefix, writer);
  StoreRuleTimes(scope.clocks, prefix, writer);
  StoreFactMarks(arrays.facts, prefix, writer);
  return server::EncodeHeader(extent, PrefixOfArrays(prefix), writer);
}

// The snapshots come first. A checkpoint is taken again when the declarations reach it, and the arrays are then undone
// to each in turn, so that they are checked as they will be after a pop.
class StackRestorer {
 public:
  StackRestorer(const RecordSource& source, OpOfName op_of_name, State::Contents& contents)
      : source_(source), op_of_name_(op_of_name), contents_(contents), memory_(source.budget) {}

  absl::Status ReadStack() {
    return source_.ForEach(kStack, [&](Record record) {
      int64_t levels = 0;
      KNASTER_RETURN_IF_ERROR(record.TakeRest(levels));
      if (levels == 0) return Malformed("a push has no levels");
      const std::string prefix = PrefixOfPushed(contents_.stack.size());
      contents_.stack.push_back({static_cast<uint64_t>(levels)});
      if (source_.reader.SizeOf(absl::StrCat(prefix, kLengths)) > 0) return ReadLengths(prefix);
      return marks_.empty() ? ReadSnapshot(prefix) : Malformed("a push has a whole copy, but one before it has none");
    });
  }

  bool has_checkpoints() const { return !marks_.empty(); }

  absl::Status TakeDueCheckpoints() {
    for (; taken_ < marks_.size() && marks_[taken_].declarations == contents_.scope->declarations().size(); ++taken_) {
      KNASTER_ASSIGN_OR_RETURN(marks_[taken_].checkpoint, NewCheckpoint(contents_));
    }
    return absl::OkStatus();
  }

  absl::Status CheckCheckpoints(egraph::EGraph& arrays) {
    if (marks_.empty()) return absl::OkStatus();
    if (taken_ < marks_.size()) return Malformed("a push has more declarations than what came after it");
    AnyDevice& device = source_.device;
    KNASTER_ASSIGN_OR_RETURN(arrays.journal,
                             storage::ReadColumn<egraph::JournalEntry>(source_.reader, kJournal, device));
    const uint64_t size = arrays.status.journal_bound = arrays.journal.size();
    arrays.journal_size = device.UploadOne(size);
    const egraph::Extent latest = arrays.extent;
    uint64_t end = size;
    uint64_t strings = contents_.database.strings->size();
    for (size_t i = marks_.size(); i-- > 0;) {
      const size_t place = contents_.stack.size() - marks_.size() + i;
      if (marks_[i].strings > std::exchange(strings, marks_[i].strings)) {
        return Malformed("a push has more strings than what came after it");
      }
      KNASTER_ASSIGN_OR_RETURN(
          marks_[i].arrays.facts,
          RestoreFactMarks(source_, PrefixOfPushed(place),
                           i + 1 < marks_.size() ? marks_[i + 1].arrays.facts : MarksOf(arrays.facts)));
      KNASTER_RETURN_IF_ERROR(GoBackTo(marks_[i], PrefixOfPushed(place), end, arrays));
      end = marks_[i].arrays.journal_size;
      contents_.stack[place].checkpoint = marks_[i].checkpoint;
    }
    On(device, [&](auto& own) { ReturnFromMarks(own, arrays, latest, end, size); });
    KeepJournalFor(device, arrays, &marks_.back().checkpoint->arrays);
    return device.Wait();
  }

 private:
  struct StoredMark {
    uint64_t declarations = 0;
    uint64_t strings = 0;
    egraph::Mark arrays;
    std::shared_ptr<Checkpoint> checkpoint;
  };

  absl::Status ReadLengths(const std::string& prefix) {
    KNASTER_RETURN_IF_ERROR(memory_.Add(sizeof(StoredMark)));
    StoredMark& mark = marks_.emplace_back();
    egraph::Extent& extent = mark.arrays.extent;
    KNASTER_RETURN_IF_ERROR(source_.ReadOne(absl::StrCat(prefix, kLengths), [&](Record record) {
      return record.TakeRest(mark.declarations, mark.strings, mark.arrays.journal_size, extent.rows, extent.classes,
                             extent.mapped_ids, extent.roots);
    }));
    return server::DecodeHeader(PrefixOfArrays(prefix), source_.reader, extent);
  }

  absl::Status ReadSnapshot(const std::string& prefix) {
    const auto saved =
        std::make_shared<Snapshot>(std::make_unique<Scope>(source_.budget), rules::Database(source_.budget),
                                   egraph::EGraph(), Reservation(source_.budget));
    contents_.stack.back().snapshot = saved;
    KNASTER_RETURN_IF_ERROR(saved->memory.Add(kBytesPerLevel));
    KNASTER_ASSIGN_OR_RETURN(saved->egraph, server::DecodeArrays(source_.device, PrefixOfArrays(prefix), source_.reader,
                                                                 server::ArraysOf::kState));
    return RestoreLevel(source_, prefix, op_of_name_, *saved->scope, saved->database, saved->egraph,
                        /*is_strict=*/false, absl::OkStatus);
  }

  absl::Status GoBackTo(StoredMark& mark, const std::string& prefix, uint64_t end, egraph::EGraph& arrays) {
    Checkpoint& checkpoint = *mark.checkpoint;
    checkpoint.database.strings = mark.strings;
    checkpoint.database.estimates = std::make_shared<rules::Estimates>();
    KNASTER_RETURN_IF_ERROR(RestoreTime(source_, prefix, mark.arrays.extent, *checkpoint.database.estimates));
    KNASTER_RETURN_IF_ERROR(RestoreRuleTimes(source_, prefix, mark.arrays.extent.epoch, checkpoint.scope.clocks));
    KNASTER_RETURN_IF_ERROR(
        On(source_.device, [&](auto& own) { return RestoreAtMark(own, arrays, mark.arrays, end); }));
    checkpoint.arrays = mark.arrays;
    return CheckAgainst(source_, prefix, *contents_.scope, checkpoint, arrays);
  }

  const RecordSource& source_;
  OpOfName op_of_name_;
  State::Contents& contents_;
  std::vector<StoredMark> marks_;
  size_t taken_ = 0;
  Reservation memory_;
};

uint64_t Nanoseconds(absl::Duration time) { return std::max<int64_t>(absl::ToInt64Nanoseconds(time), 0); }

void StoreStatistics(const Statistics& statistics, bool is_kept, storage::SectionWriter& writer) {
  RecordWriter(writer, kTotals).Add(statistics.changed());
  if (!is_kept || !writer.KeepSections(kRuleSums)) {
    RecordWriter records(writer, kRuleSums);
    statistics.ForEachRule([&](std::string_view name, const Statistics::RuleSums& sums) {
      records.Add(name, sums.matches, Nanoseconds(sums.time));
    });
  }
  RecordWriter records(writer, kRulesetSums);
  statistics.ForEachRuleset([&](std::string_view name, const Statistics::RulesetSums& sums) {
    records.Add(name, Nanoseconds(sums.match_time), Nanoseconds(sums.merge_time), Nanoseconds(sums.rebuild_time));
  });
}

absl::Status RestoreStatistics(const RecordSource& source, Statistics& statistics) {
  bool changed = false;
  KNASTER_RETURN_IF_ERROR(source.ReadOne(kTotals, [&](Record record) { return record.TakeRest(changed); }));
  if (changed) statistics.NoteChange();
  KNASTER_RETURN_IF_ERROR(source.ForEach(kRuleSums, [&](Record record) {
    std::string_view name;
    uint64_t matches = 0;
    int64_t time = 0;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(name, matches, time));
    return statistics.AddToRule(name, {matches, absl::Nanoseconds(time)});
  }));
  return source.ForEach(kRulesetSums, [&](Record record) {
    std::string_view name;
    int64_t match = 0;
    int64_t merge = 0;
    int64_t rebuild = 0;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(name, match, merge, rebuild));
    return statistics.AddToRuleset(name,
                                   {absl::Nanoseconds(match), absl::Nanoseconds(merge), absl::Nanoseconds(rebuild)});
  });
}

}  // namespace

absl::Status StoreState(AnyDevice& device, const egraph::EGraph& arrays, const State& state, const Changes* changes,
                        storage::SectionWriter& writer) {
  const State::Contents& contents = state.contents();
  const std::vector<Pushed>& stack = contents.stack;
  StoreLevel(device, arrays, *contents.scope, contents.database, changes, kCurrent, writer);
  StoreStatistics(*contents.statistics, changes != nullptr && changes->kept_statistics, writer);
  {
    RecordWriter records(writer, kStack);
    for (const Pushed& pushed : stack) records.Add(pushed.levels);
  }
  for (size_t place = 0; place < stack.size(); ++place) {
    const std::string prefix = PrefixOfPushed(place);
    if (changes != nullptr && place < changes->kept_pushes && writer.KeepSections(prefix)) continue;
    KNASTER_RETURN_IF_ERROR(StorePushed(device, stack[place], prefix, writer));
  }
  if (state.has_checkpoints()) {
    server::WriteAsItIs(device, writer, kJournal, arrays.journal.data(), device.Read(arrays.journal_size.data()),
                        {changes != nullptr ? changes->kept_journal : 0, {}, /*was_longer=*/true});
  }
  KNASTER_RETURN_IF_ERROR(device.status());
  return writer.status();
}

absl::StatusOr<History::Copy> RestoreState(AnyDevice& device, MemoryBudget& host_budget, std::string_view arrays_prefix,
                                           OpOfName op_of_name, const storage::SectionReader& reader) {
  const RecordSource source = {reader, device, host_budget};
  State state(host_budget);
  State::Contents& contents = state.contents();
  StackRestorer stack(source, op_of_name, contents);
  KNASTER_RETURN_IF_ERROR(stack.ReadStack());
  const bool is_strict = stack.has_checkpoints();
  KNASTER_ASSIGN_OR_RETURN(egraph::EGraph arrays, server::DecodeArrays(device, arrays_prefix, reader,
                                                                       is_strict ? server::ArraysOf::kStateWithMarks
                                                                                 : server::ArraysOf::kState));
  KNASTER_RETURN_IF_ERROR(RestoreLevel(source, kCurrent, op_of_name, *contents.scope, contents.database, arrays,
                                       is_strict, [&] { return stack.TakeDueCheckpoints(); }));
  KNASTER_RETURN_IF_ERROR(RestoreStatistics(source, *contents.statistics));
  KNASTER_RETURN_IF_ERROR(stack.CheckCheckpoints(arrays));
  return History::Copy{std::move(arrays), std::move(state)};
}

}  // namespace knaster::egglog
