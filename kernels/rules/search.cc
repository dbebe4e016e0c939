// Finds the matches of a query, beside any number of other readers.
#include "absl/container/node_hash_map.h"
#include "base/status_macros.h"
#include "kernels/rules/compile/planner.h"
#include "kernels/rules/workshop.h"

namespace knaster::rules {
namespace {

constexpr uint64_t kMostIndexShare = 4;
constexpr uint64_t kFewIndexBytes = 1 << 16;
// A search for some of more matches than these is quicker by frames, which stop when they have enough.
constexpr uint64_t kLeastListed = 1 << 16;

class Searcher {
 public:
  Searcher(Workshop& shop, const Rule& rule, uint64_t most, const Limits& limits)
      : shop_(shop),
        device_(*shop.device),
        egraph_(shop.egraph),
        rule_(rule),
        most_(most),
        limits_(limits),
        plans_(rule, rule.outputs.empty() && most == 1 ? Plans::Purpose::kOneWitness : Plans::Purpose::kSearch),
        matches_{.strings = std::make_unique<Strings>(shop.database.strings.get())} {}

  absl::StatusOr<Matches> Run() {
    plans_.Bind(egraph_, shop_.database, rule_);
    const FactTable* list = plans_.shape().suits_frames ? nullptr : Join();
    KNASTER_RETURN_IF_ERROR(device_.status());
    if (matches_.cut == Cut::kNone && !has_none_) KNASTER_RETURN_IF_ERROR(RunFrames(list));
    KNASTER_RETURN_IF_ERROR(device_.Wait());
    shop_.bundle.ReleaseSources();
    shop_.joins.Clear();
    return std::move(matches_);
  }

 private:
  // Lookups of rows need no index, and so no lock.
  bool Lock() {
    if (lock_.has_value()) return device_.ok();
    if (!lock_.emplace(device_, egraph_)) return false;
    // Searches for ever new patterns must not fill the memory. Those that are under way hold their own runs.
    if (egraph_.indexes->bytes > kMostIndexShare * BytesWithoutIndexes(egraph_) + kFewIndexBytes) {
      egraph_.indexes->patterns.clear();
      for (const auto& [op, table] : egraph_.facts.active) table->indexes.runs.clear();
    }
    return true;
  }

  bool BuildLogs() {
    std::vector<uint32_t> ops;
    plans_.ListRowOps(ops);
    if (Lock()) shop_.BuildTables(ops);
    return device_.ok() && plans_.FindLogs(egraph_);
  }

  // Null if frames are to find the matches.
  const FactTable* Join() {
    if (!BuildLogs()) return nullptr;
    const Plans::Choice choice = plans_.Choose(device_, egraph_, egraph::kNever);
    has_none_ = choice.seeds.empty();
    if (has_none_ || plans_.RouteOf(choice, false) == Route::kFrames) return nullptr;
    plans_.Revise(device_, egraph_, shop_.database, rule_, matches_.strings.get());
    lock_.reset();
    if (!device_.ok()) return nullptr;
    const uint64_t most_listed = most_ <= kLeastListed ? kLeastListed : shop_.MostListed(plans_, rule_, choice);
    Joins& joins = shop_.joins;
    joins.Clear();
    const size_t list =
        joins.AddListing(plans_.ForJoin(egraph_, shop_.database, choice, Route::kListOfNeeded), 0, most_listed);
    RuleReport report;
    matches_.cut =
        joins.Run({&device_, limits_, [&] { return shop_.Room(limits_, false); }, 0, /*is_reader=*/true}, {&report, 1});
    return joins.MatchesOf(list);
  }

  absl::StatusOr<Program> CompileForFrames() {
    absl::node_hash_map<uint32_t, Estimate> estimates;
    const auto estimate_of = [&](const Step& call) -> const Estimate& {
      const auto [known, is_new] = estimates.try_emplace(call.target);
      if (is_new && BuildLogs()) known->second = PeekEstimate(device_, egraph_, shop_.database, call);
      return known->second;
    };
    const std::vector<uint64_t> numbers = InternStrings(device_, *matches_.strings, rule_);
    Emitter emitter(rule_, {shop_.database, egraph_.facts, numbers});
    KNASTER_RETURN_IF_ERROR(EmitQuery(rule_, shop_.database, estimate_of, std::nullopt, emitter));
    return emitter.FinishWithOutputs();
  }

  absl::Status RunFrames(const FactTable* list) {
    KNASTER_ASSIGN_OR_RETURN(
        const Program program,
        list != nullptr ? plans_.ForList(egraph_, shop_.database, rule_, Route::kListOfNeeded) : CompileForFrames());
    Bundle& bundle = shop_.bundle;
    bundle.Clear(1);
    bundle.Add(program, kFresh, list);
    if (bundle.needs_indexes() && Lock()) shop_.BuildTables(bundle.ScannedOps());
    KNASTER_RETURN_IF_ERROR(device_.status());
    const bool fits = bundle.FindSources(device_, shop_.Room(limits_, lock_.has_value()));
    lock_.reset();
    Job job = shop_.LoadWithin(limits_);
    job.strings = matches_.strings.get();
    job.found = &matches_;
    job.found_width = rule_.outputs.size();
    job.most_found = most_;
    matches_.cut = fits ? shop_.Explore(job).cut : Cut::kMemory;
    matches_.values.Truncate(matches_.count * rule_.outputs.size());
    return absl::OkStatus();
  }

  Workshop& shop_;
  AnyDevice& device_;
  EGraph& egraph_;
  const Rule& rule_;
  const uint64_t most_;
  const Limits& limits_;
  Plans plans_;
  Matches matches_;
  std::optional<egraph::IndexLock> lock_;
  bool has_none_ = false;
};

}  // namespace

absl::StatusOr<Matches> Search(Workshop& shop, const Rule& rule, uint64_t most, const Limits& limits) {
  return Searcher(shop, rule, most, limits).Run();
}

}  // namespace knaster::rules
