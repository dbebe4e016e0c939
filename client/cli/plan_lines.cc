#include "client/cli/plan_lines.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using client::PlanWay;

std::string_view WordsFor(PlanWay way) {
  switch (way) {
    case PlanWay::kScan:
      return "scan";
    case PlanWay::kIndex:
      return "index";
    case PlanWay::kFewest:
      return "index if fewest";
    case PlanWay::kLookUp:
      return "look up";
    case PlanWay::kExists:
      return "any row";
    case PlanWay::kLookAhead:
      return "look ahead";
    case PlanWay::kTest:
      return "test";
    case PlanWay::kEmpty:
      return "empty table";
    default:
      return "unknown";
  }
}

std::string HeadingOf(const client::PlanPass& pass, size_t number) {
  return absl::StrCat("pass ", number, pass.list == 0 ? " finds matches" : absl::StrCat(" makes list ", pass.list),
                      pass.given_up ? " (given up)" : "");
}

struct StepWidths {
  int way = 0;
  int candidates = 0;
  int passed = 0;
};

StepWidths WidthsOf(absl::Span<const client::PlanPass> plan) {
  StepWidths widths;
  const auto widen = [](int& width, std::string_view text) { width = std::max(width, static_cast<int>(text.size())); };
  for (const client::PlanPass& pass : plan) {
    for (const client::PlanStep& step : pass.steps) {
      widen(widths.way, WordsFor(step.way));
      widen(widths.candidates, absl::StrCat(step.candidates));
      widen(widths.passed, absl::StrCat(step.passed));
    }
  }
  return widths;
}

}  // namespace

std::vector<std::string> PlanLines(absl::Span<const client::PlanPass> plan) {
  const StepWidths widths = WidthsOf(plan);
  std::vector<std::string> lines;
  for (size_t i = 0; i < plan.size(); ++i) {
    lines.push_back(HeadingOf(plan[i], i + 1));
    for (const client::PlanStep& step : plan[i].steps) {
      // The text comes last, so that its width moves no column. The daemon has already cut it.
      lines.push_back(absl::StrFormat("  %-*s  %-3s  %*d tried  %*d passed  %s", widths.way, WordsFor(step.way),
                                      step.only_new ? "new" : "", widths.candidates, step.candidates, widths.passed,
                                      step.passed, formats::Printable(step.text)));
    }
  }
  return lines;
}

}  // namespace knaster::cli
