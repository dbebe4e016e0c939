#include "kernels/rules/run/committer.h"

#include "absl/time/clock.h"
#include "kernels/rules/run/congruence.h"

namespace knaster::rules {
namespace {

bool IsIdempotent(const Function& function) {
  if (!function.has_merge || function.skips_equal) return true;
  const Rule& merge = function.merge;
  if (merge.actions.empty()) return true;
  const Step& step = merge.actions[0];
  if (merge.actions.size() > 1 || step.kind != Step::Kind::kPrimitive) return false;
  using enum Primitive;
  constexpr Primitive kIdempotent[] = {kMin, kMax, kFloatMin, kFloatMax, kOrderingMin, kOrderingMax, kAnd, kOr};
  return std::ranges::count(kIdempotent, static_cast<Primitive>(step.target)) > 0;
}

template <typename T>
void Append(AnyDevice& device, std::span<const T> items, size_t used, Buffer<T>& buffer) {
  device.Grow(buffer, used, used + items.size());
  if (device.ok()) device.Write(items, buffer.data() + used);
}

}  // namespace

std::vector<uint64_t> InternStrings(AnyDevice& device, Database& database, const Rule& rule) {
  std::vector<uint64_t> numbers;
  numbers.reserve(rule.strings.size());
  for (const std::string& text : rule.strings) {
    const absl::StatusOr<uint64_t> number = database.strings->Intern(text);
    device.Fail(number.status());
    numbers.push_back(number.value_or(0));
  }
  return numbers;
}

const absl::flat_hash_map<uint32_t, FunctionFacts>& Committer::Functions() {
  while (numbers_.size() < database_.functions.size()) {
    const uint32_t number = numbers_.size();
    const Function& function = *database_.functions[number];
    FunctionFacts facts{.idempotent = IsIdempotent(function)};
    for (const Step& step : function.merge.actions) {
      const auto read = step.kind == Step::Kind::kRow ? functions_.find(step.target) : functions_.end();
      if (read != functions_.end()) facts.stratum = Max(facts.stratum, read->second.stratum + 1);
    }
    const Rule no_merge{.variables = {function.value, function.value}};
    const Rule& merge = function.has_merge ? function.merge : no_merge;
    const std::vector<uint64_t> strings = InternStrings(*device_, database_, merge);
    const Program program = Emitter(merge, {functions_, strings}, kMergeValue + 1).FinishMerge(function);
    const MergeCode merge_code{code_size_, facts.stratum};
    Append<uint32_t>(*device_, program.code, code_size_, code_);
    Append(*device_, std::span(&merge_code, 1), number, merges_);
    code_size_ += program.code.size();
    needs_.Include(program.needs);
    strata_ = Max(strata_, facts.stratum + 1);
    functions_[function.op] = facts;
    numbers_.push_back(Pack(function.op, number));
  }
  return functions_;
}

void Committer::MoveTo(AnyDevice& device) {
  device_ = &device;
  device.TakeOver(code_, merges_, sorted_numbers_);
}

void Committer::FetchFirstChanged() {
  Effects& effects = runner_.effects();
  effects.seen.first_changed = Min(effects.seen.first_changed, device_->Read(effects.counters.data()).first_changed);
}

void Committer::Merge(const Buffer<Assignment>& values, RowIndex first_vacant, Committed& committed) {
  if (values.empty() || !device_->ok()) return;
  const absl::Time start = absl::Now();
  Functions();
  if (sorted_numbers_.size() != numbers_.size()) {
    sorted_numbers_ = device_->Upload<uint64_t>(numbers_);
    device_->Sort(sorted_numbers_);
  }
  Effects& effects = runner_.effects();
  On(*device_, [&](auto& device) {
    const Merges merges =
        PlanMerges(device, Store(egraph_, database_), values, first_vacant, sorted_numbers_, effects.counters.data());
    FetchFirstChanged();
    const Job job{.code = code_.data(), .needs = needs_, .merge_values = merges.values.data(), .visible_rows = kNone};
    const uint64_t batch = Runner::BatchSize(needs_);
    for (uint32_t stratum = 0; stratum < strata_; ++stratum) {
      const Buffer<MergeTask> tasks = TasksOfStratum(device, merges, merges_.data(), stratum);
      Buffer<uint32_t> words = device_->Allocate<uint32_t>(Min(batch, tasks.size()) * needs_.words);
      const Frames frames{job.code, words.data(), needs_.words};
      for (uint64_t first = 0; first < tasks.size() && device_->ok(); first += batch) {
        const uint64_t count = Min(batch, tasks.size() - first);
        SeedMerges(device, Store(egraph_, database_), frames, tasks.data() + first, count, merges_.data());
        runner_.Settle(job, frames, count);
      }
    }
  });
  if (runner_.faulted() && !committed.fault) {
    const uint32_t site = Low(effects.seen.fault);
    committed.fault = {site == kNone ? Fault::Kind::kConflict : Fault::Kind::kMergeStep, High(effects.seen.fault),
                       site};
  }
  committed.merge_time += absl::Now() - start;
}

Committed Committer::Commit(const egraph::Extent& before, uint64_t literals_before, bool whole) {
  Committed committed;
  if (!device_->ok()) return committed;
  const absl::Time start = absl::Now();
  Effects& effects = runner_.effects();
  Counters& seen = effects.seen;
  seen.fault = UINT64_MAX;
  Buffer<Assignment> sets = std::move(effects.sets);
  sets.Truncate(seen.sets);
  seen.sets = 0;
  uint64_t withdrawn = egraph_.extent.live_rows;
  On(*device_, [&](auto& device) {
    if (!whole) Abandon(device, egraph_, database_, effects.marks.data(), seen.marks, before.rows);
    withdrawn -= egraph_.extent.live_rows;
    if (effects.has_placements && !sets.empty()) {
      device_->Grow(effects.losers, seen.losers, seen.losers + sets.size());
      PlaceRows(device, Store(egraph_, database_), sets, {effects.parents.data()}, effects.losers.data(),
                effects.counters.data());
      const Counters placed = device_->Read(effects.counters.data());
      seen.losers = placed.losers;
      seen.first_changed = placed.first_changed;
    }
    if (whole) Merge(sets, before.rows, committed);
    sets = {};
    if (whole && seen.marks > 0) {
      ApplyMarks(device, egraph_, database_, effects.marks.data(), seen.marks, effects.counters.data());
      FetchFirstChanged();
    }
    committed.changed =
        seen.losers > 0 || egraph_.extent.rows - before.rows > withdrawn + database_.counts.literals - literals_before;
    const Buffer<Assignment> collapsed = RestoreCongruence(device, egraph_, database_, before, {effects.parents.data()},
                                                           effects.losers.data(), seen.losers);
    // A merge may make rows, but it unites nothing.
    const egraph::Extent congruent = egraph_.extent;
    Merge(collapsed, kNone, committed);
    RestoreCongruence(device, egraph_, database_, congruent, {}, nullptr, 0);
  });
  committed.changed |= seen.first_changed != kNone;
  first_changed_ = Min<uint64_t>(first_changed_, seen.first_changed);
  seen = {};
  effects.has_placements = false;
  committed.rebuild_time = absl::Now() - start - committed.merge_time;
  return committed;
}

}  // namespace knaster::rules
