// Spells the steps of a plan.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/egglog/check/scope.h"
#include "server/egglog/run/session.h"
#include "server/egglog/syntax/characters.h"

namespace knaster::egglog {
namespace {

constexpr size_t kLongestStepText = 197;

std::string TextOfStep(const NamedRule& rule, const rules::StepReport& step) {
  if (step.step == kNone) return absl::StrCat("list ", step.list);
  const Origin origin = rule.origin.view();
  const Span span = rule.compiled->query_spans[step.step];
  if (origin.line == 0) return absl::StrCat("nodes[", span.begin, "]");
  const std::string text = Shorten(origin.text.substr(span.begin, span.end - span.begin), kLongestStepText);
  return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar("\r\n\t "), absl::SkipEmpty()), " ");
}

}  // namespace

std::vector<SpelledStep> SpellSteps(const NamedRule& rule, const rules::PassReport& pass) {
  using Way = rules::StepReport::Way;
  std::vector<SpelledStep> steps;
  for (const rules::StepReport& step : pass.steps) {
    const bool is_constant = step.way == Way::kTest && rule.compiled->rule.query[step.step].arguments.empty();
    if (is_constant && step.passed == step.candidates) continue;
    std::string text = TextOfStep(rule, step);
    // One fact of the query can be several tests.
    const auto is_part = [&](const SpelledStep& other) {
      return step.way == Way::kTest && other.report.way == Way::kTest && other.text == text;
    };
    if (!steps.empty() && is_part(steps.back())) {
      steps.back().report.passed = step.passed;
    } else {
      std::erase_if(steps, [&](const SpelledStep& other) {
        return is_part(other) && other.report.passed == other.report.candidates;
      });
      steps.push_back({std::move(text), step});
    }
  }
  return steps;
}

}  // namespace knaster::egglog
