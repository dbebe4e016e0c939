// The records and the sections of an e-graph's arrays, as docs/stored-sections.md defines them. They never change.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kernels/egraph/store/arrays.h"

namespace knaster::server {

struct StoredRow {
  static constexpr uint16_t kRemoved = 1;
  static constexpr uint16_t kSubsumed = 2;
  static constexpr uint16_t kLiteral = 4;
  static constexpr uint16_t kFunction = 8;
  static constexpr uint16_t kAllFlags = 15;
  // Each with its flag of Row::shape.
  static constexpr std::pair<uint16_t, uint32_t> kShapeFlags[] = {{kRemoved, egraph::Row::kDead},
                                                                  {kSubsumed, egraph::Row::kSubsumed},
                                                                  {kLiteral, egraph::Row::kLiteral},
                                                                  {kFunction, egraph::Row::kFunction}};

  uint32_t op;
  uint32_t eclass;
  uint16_t arity;
  uint16_t flags;
};
static_assert(sizeof(StoredRow) == 12);

struct StoredClass {
  // A leader is its own.
  uint32_t parent;
  // For a loser, the one that it had as a leader. Format 1 has 0 there.
  uint32_t representative;
};
static_assert(sizeof(StoredClass) == 8);

// From format 2 on, a row and a class each lie in one place, so that a change writes few pages.
struct StoredNode {
  StoredRow row;
  // Up to two children, or a literal's bits. What is not used is 0.
  uint32_t words[2];
};
static_assert(sizeof(StoredNode) == 20);

struct StoredTreeNode {
  StoredClass link;
  uint32_t weight;
  uint32_t flags;
};
static_assert(sizeof(StoredTreeNode) == 16);

struct ArraySections {
  std::string_view prefix;
  std::string header = absl::StrCat(prefix, "header");
  std::string nodes = absl::StrCat(prefix, "nodes");
  std::string wide_children = absl::StrCat(prefix, "wide_children");
  std::string costs = absl::StrCat(prefix, "costs");
  std::string roots = absl::StrCat(prefix, "roots");
  std::string forest = absl::StrCat(prefix, "forest");
  std::string ids = absl::StrCat(prefix, "ids");
  // Of format 1.
  std::string rows = absl::StrCat(prefix, "rows");
  std::string children = absl::StrCat(prefix, "children");
  std::string literals = absl::StrCat(prefix, "literals");
  std::string classes = absl::StrCat(prefix, "classes");
};

}  // namespace knaster::server
