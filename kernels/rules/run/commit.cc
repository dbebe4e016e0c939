#include "kernels/rules/run/commit.h"

#include "absl/time/clock.h"
#include "kernels/egraph/edit/rebuild.h"
#include "kernels/egraph/edit/refresh.h"
#include "kernels/rules/compile/emitter.h"
#include "kernels/rules/run/effects.h"

namespace knaster::rules {
namespace {

void NoteMergeFault(uint64_t fault, Committed& committed) {
  if (fault == UINT64_MAX || committed.fault) return;
  committed.fault = {Low(fault) == kNone ? Fault::Kind::kConflict : Fault::Kind::kMergeStep, High(fault), Low(fault)};
}

}  // namespace

void Committer::Reset() {
  merges_ = {};
  compiled_ = {};
  uses_.Reset();
}

bool Committer::IsCompiled() const {
  return compiled_.last == database_.functions().back() && compiled_.generation == egraph_.facts.generation &&
         database_.strings->Are(compiled_.string_numbers, compiled_.strings);
}

MergeCodes Committer::Compile(AnyDevice& device) {
  if (!IsCompiled()) {
    compiled_ = {.last = database_.functions().back(), .generation = egraph_.facts.generation};
    uses_.Clear();
    const auto end = std::bit_cast<std::array<uint32_t, Instruction::kWords>>(Instruction{Code::kEnd});
    std::vector<uint32_t> code(end.begin(), end.end());
    std::vector<MergeCode> codes;
    std::vector<uint64_t> functions;
    for (const auto& function : database_.functions()) {
      const Rule no_merge{.variables = {function->value, function->value}};
      const Rule& merge = function->has_merge ? function->merge : no_merge;
      const std::vector<uint64_t> strings = InternStrings(device, *database_.strings, merge);
      compiled_.string_numbers.insert(compiled_.string_numbers.end(), strings.begin(), strings.end());
      compiled_.strings.insert(compiled_.strings.end(), merge.strings.begin(), merge.strings.end());
      const Program program = Emitter(merge, {database_, egraph_.facts, strings}, kMergeWords).FinishMerge(*function);
      const uint32_t stratum = database_.TraitsOf(function->op)->stratum;
      functions.push_back(Pack(function->op, codes.size()));
      codes.push_back({static_cast<uint32_t>(code.size()), stratum});
      code.insert(code.end(), program.code.begin(), program.code.end());
      uses_.Add(program, egraph::kNever, nullptr, code, codes.back().address);
      compiled_.needs.Include(program.needs);
      compiled_.strata = Max(compiled_.strata, stratum + 1);
    }
    std::ranges::sort(functions);
    compiled_.code = device.Upload<uint32_t>(code);
    compiled_.codes = device.Upload<MergeCode>(codes);
    compiled_.functions = device.Upload<uint64_t>(functions);
  }
  return {compiled_.functions.data(), compiled_.functions.size(), compiled_.codes.data()};
}

void Committer::Merge(AnyDevice& any_device, std::span<const Assignment> values, uint64_t first_vacant,
                      Committed& committed) {
  if (values.empty() || !any_device.ok()) return;
  const absl::Time start = absl::Now();
  const MergeCodes codes = Compile(any_device);
  uint64_t fault = UINT64_MAX;
  On(any_device, [&](auto& device) {
    committed.changed |= PlanMerges(device, egraph_, values, first_vacant, codes, merges_);
    // They go on past a fault, so that every other row gets its value.
    for (uint32_t stratum = 0; stratum < compiled_.strata && merges_.open_tasks > 0; ++stratum) {
      SeedMerges(device, egraph_, codes, stratum, merges_);
      Job job{.code = compiled_.code.data(),
              .needs = compiled_.needs,
              .seeds = merges_.seeds.data(),
              .seed_count = merges_.task_count,
              .seed_words = kMergeWords,
              .merge_values = merges_.values.data(),
              .merged = merges_.merged.data(),
              .strings = database_.strings.get(),
              .writes = true};
      uses_.Prepare(any_device, 0);
      uses_.Attach(job);
      fault = Min(fault, Explore(device, egraph_, job, scratch_).counts.fault);
      committed.changed |= StoreMerged(device, egraph_, merges_);
    }
  });
  NoteMergeFault(fault, committed);
  if (values.size() > egraph::kMostKeptItems) merges_ = {};
  committed.merge_time += absl::Now() - start;
}

void Committer::SettleFacts(AnyDevice& device, bool is_whole, uint64_t most_facts, Committed& committed) {
  if (changes_.empty()) return;
  const absl::Time start = absl::Now();
  const FactChanges::Settled settled = changes_.Settle(device, is_whole, most_facts);
  committed.changed |= settled.changed;
  committed.is_cut |= settled.is_cut;
  NoteMergeFault(settled.fault, committed);
  committed.merge_time += absl::Now() - start;
}

Committed Committer::Commit(AnyDevice& any_device, const Growth& before, Explored explored, uint64_t most_facts) {
  Committed committed;
  if (!any_device.ok()) return committed;
  FrameCounts& counts = explored.counts;
  const egraph::Extent& extent = egraph_.extent;
  egraph::ReleaseLarge(scratch_.lanes, scratch_.arena, scratch_.queue, scratch_.facts);
  if (explored.has_stray_unions || explored.cut == Cut::kMemory) changes_.DiscardAll();
  bool is_whole = explored.cut == Cut::kNone && counts.fault == UINT64_MAX;
  // Facts come first, since the merges of rows may read them.
  SettleFacts(any_device, is_whole, most_facts, committed);
  is_whole &= !committed.is_cut;
  On(any_device, [&](auto& device) {
    const uint64_t withdrawn =
        is_whole ? 0 : Abandon(device, egraph_, scratch_.removals.data(), counts.removals, before.rows);
    if (counts.placements > 0 && !explored.has_stray_unions)
      committed.changed |= PlaceRows(device, egraph_, scratch_, counts);
    if (is_whole) Merge(any_device, {scratch_.sets.data(), counts.sets}, before.rows, committed);
    if (is_whole && counts.removals > 0)
      committed.changed |= ApplyRemovals(device, egraph_, scratch_.removals.data(), counts.removals);
    committed.changed |= explored.early_unions + counts.losers > 0 ||
                         extent.rows - before.rows > withdrawn + extent.literals - before.literals;
    if (counts.losers > 0) TakeUnions(device, egraph_, scratch_.losers.data(), counts.losers, explored.early_unions);
  });
  egraph::ReleaseLarge(scratch_.losers, scratch_.sets, scratch_.placements, scratch_.removals);
  RestoreCongruence(any_device, explored.early_unions + (explored.has_stray_unions ? 0 : counts.losers),
                    egraph_.work.altered_count, committed);
  On(any_device, [&](auto& device) { Refresh(device, egraph_); });
  return committed;
}

std::vector<uint32_t> Committer::EndEdit(AnyDevice& device, Committed& committed) {
  RestoreCongruence(device, 0, 0, committed);
  std::vector<uint32_t> subsumed = changes_.Absorb(device);
  SettleFacts(device, true, UINT64_MAX, committed);
  On(device, [&](auto& own) { Refresh(own, egraph_); });
  return subsumed;
}

void Committer::RestoreCongruence(AnyDevice& any_device, uint64_t pairs, uint64_t first_collapsed,
                                  Committed& committed) {
  On(any_device, [&](auto& device) {
    Rebuild(device, egraph_, pairs);
    changes_.Repair(any_device);
    SettleFacts(any_device, true, UINT64_MAX, committed);
    // A merge may make rows, but it unites nothing.
    if (!database_.functions().empty() && egraph_.work.altered_count > first_collapsed) {
      const Buffer<Assignment> lost = ListLostValues(device, egraph_, first_collapsed);
      Merge(any_device, {lost.data(), lost.size()}, kNone, committed);
    }
  });
}

}  // namespace knaster::rules
