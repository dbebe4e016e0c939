#include "kernels/rules/run/bundle.h"

#include <algorithm>
#include <cstring>

#include "kernels/egraph/egraph.h"

namespace knaster::rules {

void Bundle::Clear(size_t rules) {
  uses_.Clear();
  code_.clear();
  seeds_.clear();
  settings_.assign(rules, {});
  needs_ = {};
  end_of_rewrites_ = 0;
  last_ = nullptr;
  scans_.clear();
  place_of_scan_.clear();
  sources_.of_scans.clear();
  sources_.runs.clear();
}

void Bundle::Reset() {
  uses_.Reset();
  sources_ = {};
  loaded_ = {};
  step_tallies_ = {};
}

uint32_t Bundle::Add(const Program& program, uint32_t rule, const FactTable* list) {
  // A rule that runs several times has its code once.
  if (std::exchange(last_, &program) == &program) return seeds_.emplace_back(seeds_.back().address, rule).address;
  const uint32_t address = code_.size();
  seeds_.push_back({address, rule});
  code_.insert(code_.end(), program.code.begin(), program.code.end());
  needs_.Include(program.needs);
  if (program.is_rewrite && end_of_rewrites_ == address) end_of_rewrites_ = code_.size();
  const Epoch last_run = settings_[rule & ~kFresh].since;
  for (const Program::ScanPlace& scan : program.scans) {
    const Epoch since = scan.takes_new_rows ? last_run : egraph::kNever;
    egraph::Scan own{scan.pattern, since};
    if (scan.fact_columns.has_value()) {
      const FactTable* table = scan.pattern.op == Program::kList ? list : egraph_.facts.Find(scan.pattern.op);
      own = {
          .facts = table, .columns = *scan.fact_columns, .first = scan.takes_new_rows ? table->FirstAfter(since) : 0};
    }
    const auto [place, is_new] = place_of_scan_.try_emplace(own, scans_.size());
    if (is_new) scans_.push_back(own);
    FieldAt(code_, address + scan.address) = place->second;
  }
  uses_.Add(program, last_run, list, code_, address);
  return address;
}

std::vector<uint32_t> Bundle::ScannedOps() const {
  std::vector<uint32_t> ops;
  for (const egraph::Scan& scan : scans_) {
    if (scan.facts == nullptr) ops.push_back(scan.pattern.op);
  }
  return ops;
}

uint64_t Bundle::LeadingRewrites() const {
  return std::ranges::lower_bound(seeds_, end_of_rewrites_, {}, &Seed::address) - seeds_.begin();
}

void Bundle::Remove(absl::FunctionRef<bool(uint32_t)> is_out) {
  std::erase_if(seeds_, [&](const Seed& seed) { return is_out(seed.rule & ~kFresh); });
}

bool Bundle::FindSources(AnyDevice& device, uint64_t room, uint64_t deletes, uint64_t most_facts) {
  if (!uses_.Prepare(device, deletes | needs_.deletes, room, most_facts)) return false;
  return scans_.empty() ||
         On(device, [&](auto& own) { return egraph::FindSources(own, egraph_, scans_, room, sources_); });
}

Job Bundle::Load(AnyDevice& device, uint64_t outputs, bool with_step_tallies) {
  if (with_step_tallies) step_tallies_ = device.Zeros<uint64_t>(code_.size());
  staged_.assign(2 * settings_.size(), 0);
  const auto stage = [&](const auto& items) {
    const size_t at = staged_.size();
    const auto bytes = std::as_bytes(std::span(items));
    staged_.resize(at + DivideUp(bytes.size(), sizeof(uint64_t)));
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(staged_.data() + at));
    return at;
  };
  const size_t settings = stage(settings_), seeds = stage(seeds_), code = stage(code_);
  const size_t sources = stage(sources_.of_scans), runs = stage(sources_.runs);
  device.Grow(loaded_, 0, staged_.size() + 2 * outputs);
  device.Write<uint64_t>(staged_, loaded_.data());
  if (!device.ok()) return {};
  uint64_t* words = loaded_.data();
  Job job{.code = reinterpret_cast<const uint32_t*>(words + code),
          .needs = needs_,
          .seeds = reinterpret_cast<const uint32_t*>(words + seeds),
          .seed_count = seeds_.size(),
          .sources = reinterpret_cast<const egraph::Source*>(words + sources),
          .runs = reinterpret_cast<const egraph::RunView*>(words + runs),
          .rules = reinterpret_cast<const RuleSettings*>(words + settings),
          .rule_count = settings_.size(),
          .matches = words,
          .examined = words + settings_.size(),
          .step_tallies = with_step_tallies ? step_tallies_.data() : nullptr,
          .returned = words + staged_.size()};
  uses_.Attach(job);
  return job;
}

std::span<const uint64_t> Bundle::ReadTallies(AnyDevice& device, const Job& job) {
  const std::span tallies = std::span(staged_).first(2 * settings_.size());
  device.Read(job.matches, tallies);
  for (const Seed& seed : seeds_) ++tallies[settings_.size() + (seed.rule & ~kFresh)];
  return tallies;
}

uint64_t Bundle::transient_bytes() const {
  uint64_t bytes = loaded_.allocated_bytes() + sources_.few_changes.entries.allocated_bytes();
  for (const auto& run : sources_.held) {
    if (run.use_count() == 1) bytes += run->allocated_bytes();
  }
  return bytes;
}

}  // namespace knaster::rules
