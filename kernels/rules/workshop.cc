#include "kernels/rules/workshop.h"

#include "kernels/egraph/index/table_logs.h"

namespace knaster::rules {

Size Workshop::size() const {
  const egraph::Extent& extent = egraph.extent;
  return {extent.live_rows - extent.literals + egraph.facts.live, extent.live_classes - extent.literals};
}

void Workshop::MoveTo(AnyDevice& other) {
  device = &other;
  scratch = {};
  changes.Reset();
  bundle.Reset();
  joins.Reset();
  committer.Reset();
}

Explored Workshop::Explore(const Job& job) {
  if (!device->ok()) return {};
  return On(*device, [&](auto& own) { return rules::Explore(own, egraph, job, scratch); });
}

void Workshop::BuildTables(std::span<const uint32_t> ops) {
  On(*device, [&](auto& own) { egraph::BuildTables(own, egraph, ops); });
}

uint64_t Workshop::Room(const Limits& limits, bool recounts) {
  if (limits.bytes == UINT64_MAX) return UINT64_MAX;
  if (recounts) CountIndexBytes(egraph);
  return RoomLeft(egraph,
                  {.strings = database.strings.get(), .limits = limits, .other_bytes = changes.bytes() + joins.bytes()},
                  scratch);
}

Job Workshop::LoadWithin(const Limits& limits, bool with_step_tallies) {
  Job job = bundle.Load(*device, 0, with_step_tallies);
  job.strings = database.strings.get();
  job.limits = limits;
  if (limits.rows != UINT64_MAX) job.limits.rows -= Min(limits.rows, egraph.facts.live);
  if (limits.bytes != UINT64_MAX) job.other_bytes = bundle.transient_bytes() + joins.bytes();
  return job;
}

uint64_t Workshop::MostListed(const Plans& plans, const Rule& rule, const Plans::Choice& choice) const {
  // Frames take no memory for a match. So a list may be only a few times the e-graph, unless they would waste far more.
  constexpr uint64_t kFewMatches = 1 << 20;
  constexpr uint64_t kMatchesPerRow = 4;
  constexpr double kWorkPerMatch = 16;
  const uint64_t most = kFewMatches + kMatchesPerRow * size().rows;
  if (choice.most_work <= static_cast<double>(most)) return most;
  return Max(most, static_cast<uint64_t>(Min(plans.WorkOfFrames(database, rule, choice) / kWorkPerMatch, 0x1p31)));
}

std::optional<Fault> StepFault(const Explored& explored) {
  const uint64_t fault = explored.counts.fault;
  return fault == UINT64_MAX ? std::nullopt : std::optional(Fault{Fault::Kind::kStep, High(fault), Low(fault)});
}

}  // namespace knaster::rules
