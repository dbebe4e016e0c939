// Costs for extraction, an op and its cost a line.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/input.h"

namespace knaster::formats {

struct OpCostRow {
  std::string op;
  double cost = 1;
  // Where it stands in the input, for Input::MessageAt.
  const char* position = nullptr;
};

// A decimal number that is not negative, or `inf`.
std::optional<double> ParseCost(std::string_view text);

// The shortest decimal that reads back the same, or `inf`.
std::string FormatCost(double cost);

absl::StatusOr<std::vector<OpCostRow>> ReadOpCosts(const Input& input, const ReadOptions& options = {});

}  // namespace knaster::formats
