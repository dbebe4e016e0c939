// The records and the sections of an e-graph's tables, as docs/stored-sections.md defines them. They never change.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kernels/egraph/store/tables.h"

namespace knaster::server {

struct StoredRow {
  static constexpr uint16_t kRemoved = 1;
  static constexpr uint16_t kSubsumed = 2;
  static constexpr uint16_t kLiteral = 4;
  static constexpr uint16_t kFunction = 8;
  static constexpr uint16_t kAllFlags = 15;
  // Each with its flag of Row::shape.
  static constexpr std::pair<uint16_t, uint32_t> kShapeFlags[] = {
      {kSubsumed, egraph::Row::kSubsumed}, {kLiteral, egraph::Row::kLiteral}, {kFunction, egraph::Row::kFunction}};

  uint32_t op;
  uint32_t eclass;
  uint16_t arity;
  uint16_t flags;
};
static_assert(sizeof(StoredRow) == 12);

struct StoredClass {
  // A root is its own.
  uint32_t parent;
  // 0 unless it is a root.
  uint32_t representative;
};
static_assert(sizeof(StoredClass) == 8);

struct TableSections {
  std::string_view prefix;
  std::string header = absl::StrCat(prefix, "header");
  std::string rows = absl::StrCat(prefix, "rows");
  std::string children = absl::StrCat(prefix, "children");
  std::string literals = absl::StrCat(prefix, "literals");
  std::string costs = absl::StrCat(prefix, "costs");
  std::string roots = absl::StrCat(prefix, "roots");
  std::string classes = absl::StrCat(prefix, "classes");
  std::string ids = absl::StrCat(prefix, "ids");
  std::string weights = absl::StrCat(prefix, "weights");
};

}  // namespace knaster::server
