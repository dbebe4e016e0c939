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
#include "client/formats/row_reader.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

constexpr Headings kCostHeadings[] = {{"op", "cost"}, {"operator", "cost"}, {"name", "cost"}};
constexpr std::string_view kCostFields[] = {"the op", "the cost"};
constexpr TableKind kCostTable = {
    .required = kCostFields,
    .names = 1,
    .expected = "an op and a cost",
    .other_format = "; write decimals with a point",
    .columns_of_header = [](const Fields& header) { return ColumnsOfPair(header, kCostHeadings); },
    .is_row = [](const Fields& fields) { return IsNumber(fields[1]) || ParseCost(fields[1]).has_value(); },
    // `% 2` is the cost of the op `%`.
    .percent_comments = false};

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
  KNASTER_ASSIGN_OR_RETURN(const Table table, OpenTable(input, input.text(), options, kCostTable));
  std::vector<OpCostRow> costs;
  absl::flat_hash_set<std::string_view> ops;
  RowReader rows(table, table.rows);
  while (rows.Next()) {
    const std::string_view op = rows.required(0);
    const std::optional<double> cost = ParseCost(rows.required(1));
    if (!cost.has_value()) {
      rows.Refuse(Complaint(rows.required(1), costs.empty() && table.header.empty()));
    } else if (!ops.insert(op).second) {
      rows.Refuse(absl::StrCat(Quoted(op), " has a cost already"));
    } else {
      costs.push_back({std::string(op), *cost, rows.position()});
    }
  }
  KNASTER_RETURN_IF_ERROR(rows.findings().Report(input, options));
  return costs;
}

}  // namespace knaster::formats
