#include "kernels/rules/run/bundle.h"

#include <algorithm>
#include <cstring>

#include "kernels/egraph/egraph.h"

namespace knaster::rules {

void Bundle::Clear(size_t rules) {
  code_.clear();
  seeds_.clear();
  facts_.assign(rules, {});
  needs_ = {};
  end_of_rewrites_ = 0;
  last_ = nullptr;
  scans_.clear();
  place_of_scan_.clear();
  sources_.of_scans.clear();
  sources_.runs.clear();
}

void Bundle::Add(const Program& program, uint32_t rule) {
  // A rule that runs several times has its code once.
  if (std::exchange(last_, &program) == &program) return seeds_.push_back({seeds_.back().address, rule});
  const uint32_t address = code_.size();
  seeds_.push_back({address, rule});
  code_.insert(code_.end(), program.code.begin(), program.code.end());
  needs_.Include(program.needs);
  if (program.is_rewrite && end_of_rewrites_ == address) end_of_rewrites_ = code_.size();
  for (const Program::ScanPlace& scan : program.scans) {
    const Epoch since = scan.takes_new_rows ? facts_[rule & ~kFresh].since : egraph::kNever;
    const auto [place, is_new] = place_of_scan_.try_emplace({scan.pattern, since}, scans_.size());
    if (is_new) scans_.push_back({scan.pattern, since});
    FirstField(code_, address + scan.address) = place->second;
  }
}

uint64_t Bundle::LeadingRewrites() const {
  return std::ranges::lower_bound(seeds_, end_of_rewrites_, {}, &Seed::address) - seeds_.begin();
}

void Bundle::Remove(absl::FunctionRef<bool(uint32_t)> is_out) {
  std::erase_if(seeds_, [&](const Seed& seed) { return is_out(seed.rule & ~kFresh); });
}

bool Bundle::FindSources(AnyDevice& device, const EGraph& egraph, uint64_t room) {
  return scans_.empty() ||
         On(device, [&](auto& own) { return egraph::FindSources(own, egraph, scans_, room, sources_); });
}

Job Bundle::Load(AnyDevice& device, uint64_t outputs) {
  staged_.assign(2 * facts_.size(), 0);
  const auto stage = [&](const auto& items) {
    const size_t at = staged_.size();
    const auto bytes = std::as_bytes(std::span(items));
    staged_.resize(at + DivideUp(bytes.size(), sizeof(uint64_t)));
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(staged_.data() + at));
    return at;
  };
  const size_t facts = stage(facts_), seeds = stage(seeds_), code = stage(code_);
  const size_t sources = stage(sources_.of_scans), runs = stage(sources_.runs);
  device.Grow(loaded_, 0, staged_.size() + 2 * outputs);
  device.Write<uint64_t>(staged_, loaded_.data());
  if (!device.ok()) return {};
  uint64_t* words = loaded_.data();
  return {.code = reinterpret_cast<const uint32_t*>(words + code),
          .needs = needs_,
          .seeds = reinterpret_cast<const uint32_t*>(words + seeds),
          .seed_count = seeds_.size(),
          .sources = reinterpret_cast<const egraph::Source*>(words + sources),
          .runs = reinterpret_cast<const egraph::RunView*>(words + runs),
          .rules = reinterpret_cast<const RuleFacts*>(words + facts),
          .rule_count = facts_.size(),
          .matches = words,
          .examined = words + facts_.size(),
          .returned = words + staged_.size()};
}

std::span<const uint64_t> Bundle::ReadTallies(AnyDevice& device, const Job& job) {
  const std::span tallies = std::span(staged_).first(2 * facts_.size());
  device.Read(job.matches, tallies);
  for (const Seed& seed : seeds_) ++tallies[facts_.size() + (seed.rule & ~kFresh)];
  return tallies;
}

uint64_t Bundle::transient_bytes() const {
  uint64_t bytes = loaded_.allocated_bytes() + sources_.few_changes.entries.allocated_bytes();
  for (const auto& run : sources_.held) {
    if (run.use_count() == 1) bytes += run->entries.allocated_bytes() + run->directory.allocated_bytes();
  }
  return bytes;
}

}  // namespace knaster::rules
