// The rows of a table that egglog has declared, as one typed column for each of its sorts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "client/cpp/columns.h"

namespace knaster::client {

// A column of egglog's Unit, which has only a length.
struct Units {
  size_t count = 0;

  size_t size() const { return count; }
  bool operator==(const Units&) const = default;
};

// Class ids, Unit, bool as 0 or 1, i64, f64 or String, in the order of ValueType.
template <template <typename> class Column>
using BasicFactColumn =
    std::variant<Column<uint32_t>, Units, Column<uint8_t>, Column<int64_t>, Column<double>, Column<std::string>>;
using FactColumn = BasicFactColumn<Owned>;
using FactColumnView = BasicFactColumn<Borrowed>;

// For an upload of what a download gave.
inline std::vector<FactColumnView> ViewsOf(absl::Span<const FactColumn> columns) {
  std::vector<FactColumnView> views;
  for (const FactColumn& column : columns) {
    std::visit([&](const auto& values) { views.emplace_back(values); }, column);
  }
  return views;
}

}  // namespace knaster::client
