#include "server/egglog/run/statistics.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "server/egglog/run/session.h"
#include "server/egglog/syntax/characters.h"
#include "server/text/json.h"

namespace knaster::egglog {
namespace {

constexpr uint64_t kBytesPerEntry = 96;
constexpr size_t kLongestPrintedName = 80;

template <typename Map>
auto ByName(const Map& map) {
  std::vector<const typename Map::value_type*> entries;
  entries.reserve(map.size());
  for (const auto& entry : map) entries.push_back(&entry);
  std::ranges::sort(entries, [](const auto* a, const auto* b) { return a->first < b->first; });
  return entries;
}

std::string Json(std::string_view text) { return server::JsonString(text); }

std::string Json(uint64_t count) { return absl::StrCat(count); }

std::string Json(absl::Duration time) {
  const int64_t seconds = absl::IDivDuration(time, absl::Seconds(1), &time);
  return absl::StrCat(R"({"secs":)", seconds, R"(,"nanos":)", absl::ToInt64Nanoseconds(time), "}");
}

// A member whose value is an object, with one field of each of the sums.
template <typename Map, typename Field>
std::string JsonMember(std::string_view key, const Map& map, Field field) {
  const auto format = [&](std::string* text, const auto* entry) {
    absl::StrAppend(text, Json(entry->first), ":", Json(entry->second.*field));
  };
  return absl::StrCat(",", Json(key), ":{", absl::StrJoin(ByName(map), ",", format), "}");
}

}  // namespace

template <typename Sums>
absl::StatusOr<Sums*> Statistics::SumsOf(std::string_view name, absl::node_hash_map<std::string, Sums>& all) {
  const auto [entry, is_new] = all.try_emplace(name);
  if (is_new) KNASTER_RETURN_IF_ERROR(memory_.Add(kBytesPerEntry + name.size()));
  return &entry->second;
}

absl::Status Statistics::Add(const IterationReport& progress, bool knows_rules) {
  changed_ |= progress.changed;
  for (const auto& [name, report, rule] : progress.rules) {
    if (knows_rules && report.matches == 0 && report.time == absl::ZeroDuration()) continue;
    KNASTER_RETURN_IF_ERROR(AddToRule(name, {report.matches, report.time}));
  }
  return AddToRuleset(progress.ruleset, {progress.match_time, progress.merge_time, progress.rebuild_time});
}

absl::Status Statistics::AddToRule(std::string_view name, const RuleSums& sums) {
  KNASTER_ASSIGN_OR_RETURN(RuleSums* const rule, SumsOf(name, rules_));
  rule->matches += sums.matches;
  rule->time += sums.time;
  return absl::OkStatus();
}

absl::Status Statistics::AddToRuleset(std::string_view name, const RulesetSums& sums) {
  KNASTER_ASSIGN_OR_RETURN(RulesetSums* const ruleset, SumsOf(name, rulesets_));
  ruleset->match_time += sums.match_time;
  ruleset->merge_time += sums.merge_time;
  ruleset->rebuild_time += sums.rebuild_time;
  return absl::OkStatus();
}

void Statistics::ForEachRule(absl::FunctionRef<void(std::string_view, const RuleSums&)> visit) const {
  for (const auto* rule : ByName(rules_)) visit(rule->first, rule->second);
}

void Statistics::ForEachRuleset(absl::FunctionRef<void(std::string_view, const RulesetSums&)> visit) const {
  for (const auto* ruleset : ByName(rulesets_)) visit(ruleset->first, ruleset->second);
}

absl::Status Statistics::CopyFrom(const Statistics& other) {
  KNASTER_RETURN_IF_ERROR(memory_.Add(other.bytes()));
  rules_ = other.rules_;
  rulesets_ = other.rulesets_;
  changed_ = other.changed_;
  return absl::OkStatus();
}

std::string Statistics::ToText() const {
  std::string text = "Overall statistics:\n";
  auto rules = ByName(rules_);
  std::ranges::stable_sort(rules, [](const auto* a, const auto* b) { return a->second.time < b->second.time; });
  for (const auto* rule : rules) {
    std::string name = Shorten(rule->first, kLongestPrintedName);
    std::ranges::replace(name, '\n', ' ');
    absl::StrAppendFormat(&text, "Rule %s: search and apply %.3fs, num matches %d\n", name,
                          absl::ToDoubleSeconds(rule->second.time), rule->second.matches);
  }
  for (const auto* ruleset : ByName(rulesets_)) {
    const RulesetSums& sums = ruleset->second;
    absl::StrAppendFormat(&text, "Ruleset %s: search %.3fs, merge %.3fs, rebuild %.3fs\n", ruleset->first,
                          absl::ToDoubleSeconds(sums.match_time), absl::ToDoubleSeconds(sums.merge_time),
                          absl::ToDoubleSeconds(sums.rebuild_time));
  }
  return text;
}

std::string Statistics::ToJson() const {
  return absl::StrCat(changed_ ? R"({"updated":true,"can_stop":false)" : R"({"updated":false,"can_stop":true)",
                      JsonMember("search_and_apply_time_per_rule", rules_, &RuleSums::time),
                      JsonMember("num_matches_per_rule", rules_, &RuleSums::matches),
                      JsonMember("search_and_apply_time_per_ruleset", rulesets_, &RulesetSums::match_time),
                      JsonMember("merge_time_per_ruleset", rulesets_, &RulesetSums::merge_time),
                      JsonMember("rebuild_time_per_ruleset", rulesets_, &RulesetSums::rebuild_time), "}");
}

}  // namespace knaster::egglog
