#include "client/formats/op_costs.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/table.h"

namespace knaster::formats {
namespace {

constexpr Headings kCostHeadings[] = {{"op", "cost"}, {"operator", "cost"}, {"name", "cost"}};

std::string Complaint(std::string_view text, bool is_first) {
  const std::string_view hint = absl::StrContains(text, ',')  ? "; write decimals with a point"
                                : is_first && !IsNumber(text) ? "; if this row is a header, pass --header"
                                                              : "";
  return absl::StrCat(Quoted(text), " is not a cost, which is a number from 0 up, or inf", hint);
}

}  // namespace

std::optional<double> ParseCost(std::string_view text) {
  double cost = 0;
  if (!absl::SimpleAtod(text, &cost) || std::isnan(cost) || cost < 0) return std::nullopt;
  // Without the sign of -0.
  return std::abs(cost);
}

std::string FormatCost(double cost) {
  // Left to itself, to_chars would write 100000 as 1e+05.
  const bool plain = cost == 0 || (cost >= 1e-4 && cost < 1e16);
  char digits[32];
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {digits, std::to_chars(std::begin(digits), std::end(digits), cost, format).ptr};
}

absl::StatusOr<std::vector<OpCostRow>> ReadOpCosts(const Input& input, const ReadOptions& options) {
  std::vector<OpCostRow> rows;
  absl::flat_hash_set<std::string> ops;
  TableReader table(input, options, {.headings = kCostHeadings, .second_is_number = true});
  while (true) {
    KNASTER_ASSIGN_OR_RETURN(const bool has_row, table.Next());
    if (!has_row) return rows;
    const auto refuse = [&](std::string_view cause) { return input.ErrorAt(table.position(), cause); };
    if (table.field_count() > std::max<size_t>(2, table.header().size())) {
      return refuse(absl::StrCat("expected an op and a cost, but found ", table.field_count(),
                                 " fields; put a name that has separators in quotes, and write decimals with a point"));
    }
    const std::optional<double> cost = ParseCost(table.to());
    if (!cost.has_value()) return refuse(Complaint(table.to(), rows.empty() && table.header().empty()));
    if (!ops.emplace(table.from()).second) return refuse(absl::StrCat(Quoted(table.from()), " has a cost already"));
    rows.push_back({std::string(table.from()), *cost, table.position()});
  }
}

}  // namespace knaster::formats
