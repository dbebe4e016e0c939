#include "kernels/rules/join/joins.h"

#include "kernels/rules/join/passes.h"
#include "kernels/rules/join/report.h"

namespace knaster::rules {
namespace {

// About what the optimizer takes to find that a first plan is good, in candidates.
constexpr uint64_t kFirstBudget = 1 << 16;
constexpr uint64_t kMostRowsOfFirstTry = kFirstBudget / 8;

bool GetsFirstTry(const JoinJob& job, bool has_alternatives) {
  const std::optional<uint32_t>& start = job.pipeline->start;
  return !has_alternatives || !start.has_value() || job.query->atoms[*start].rows <= kMostRowsOfFirstTry;
}

}  // namespace

void Joins::Clear() {
  requests_.clear();
  listings_.clear();
  lists_.Truncate(0);
}

void Joins::Reset() {
  Clear();
  lists_ = {};
  runner_.Reset();
}

void Joins::AddActing(std::span<const JoinPlan* const> plans, uint32_t rule, uint32_t first_set, uint64_t most_facts) {
  for (const JoinPlan* plan : plans) {
    JoinJob job{&plan->query, &plan->pipeline, {}, most_facts, rule, first_set};
    for (const uint32_t op : plan->pipeline.sinks) job.sinks.push_back(&changes_.For(*egraph_.facts.Find(op)));
    requests_.push_back({std::move(job), plan->has_alternatives, kNone});
  }
}

size_t Joins::AddListing(std::span<const JoinPlan* const> plans, uint32_t rule, uint64_t most) {
  Pending* list = &lists_.Add(SchemaOfOutputs(plans[0]->query));
  for (const JoinPlan* plan : plans) {
    requests_.push_back(
        {{&plan->query, &plan->pipeline, {list}, most, rule}, plan->has_alternatives, Low(listings_.size())});
  }
  listings_.push_back({list, most});
  return listings_.size() - 1;
}

Cut Joins::Note(const Request& request, const JoinJob& job, RuleReport& report) {
  if (request.listing != kNone) {
    listings_[request.listing].has_overflowed |= job.has_overflowed;
    return Cut::kNone;
  }
  report.matches += job.counts.matches;
  return job.has_overflowed ? Cut::kRows : Cut::kNone;
}

Cut Joins::Run(const JoinSetting& setting, std::span<RuleReport> reports) {
  together_.clear();
  for (const Request& request : requests_) {
    if (!GetsFirstTry(request.job, request.has_alternatives)) continue;
    together_.push_back(request.job);
    if (request.has_alternatives) together_.back().budget = kFirstBudget;
  }
  Cut cut = runner_.Run(setting, together_);
  auto tried = together_.begin();
  for (Request& request : requests_) {
    if (cut != Cut::kNone || !setting.device->ok()) return cut;
    RuleReport& report = reports[request.job.rule];
    request.job.budget = 0;
    if (GetsFirstTry(request.job, request.has_alternatives)) {
      const JoinJob& job = *tried++;
      report.examined += job.counts.work + 1;
      if (setting.wants_tallies) report.plan.push_back(ReportOf(job, 0));
      if (job.has_finished() || job.has_overflowed) {
        cut = Note(request, job, report);
        continue;
      }
      request.job.budget = job.budget;
    }
    if (request.listing != kNone && listings_[request.listing].has_overflowed) continue;
    cut = RunOptimized({egraph_, database_, setting, runner_, lists_}, request.job, request.listing == kNone, report);
    if (cut == Cut::kNone) cut = Note(request, request.job, report);
  }
  complete_.clear();
  for (const Listing& listing : listings_) {
    if (listing.has_overflowed) listing.list->tuples = {};
    if (!listing.list->empty()) complete_.push_back(listing.list);
  }
  if (cut == Cut::kNone) SettleLists(*setting.device, egraph_, complete_);
  return cut;
}

const FactTable* Joins::MatchesOf(size_t list) const {
  const Listing& listing = listings_[list];
  return listing.has_overflowed || listing.list->table->size() > listing.most ? nullptr : listing.list->table;
}

}  // namespace knaster::rules
