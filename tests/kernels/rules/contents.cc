#include "tests/kernels/rules/contents.h"

#include <algorithm>

namespace knaster::testing {
namespace {

// By class. It is 0 for a number that nothing mentions.
using Colours = std::vector<uint64_t>;

uint64_t ColourOf(const Colours& colours, Value value) {
  if (value.first != rules::Type::kClass) return Fold(static_cast<uint64_t>(value.first), value.second);
  return std::cmp_less(value.second, colours.size()) ? colours[value.second] : 0;
}

// One round. Returns the digest under the old colours. Sums make both independent of the order of rows.
uint64_t Refine(const Contents& contents, Colours& colours) {
  Colours next;
  const auto mention = [&](Value value, uint64_t by) {
    if (value.first != rules::Type::kClass) return;
    if (std::cmp_greater_equal(value.second, next.size())) next.resize(value.second + 1);
    next[value.second] += by;
  };
  uint64_t digest = 0;
  for (const Contents::Row& row : contents.rows) {
    uint64_t colour = Fold(Fold(row.op, row.subsumed), ColourOf(colours, row.value));
    for (const Value& child : row.children) colour = Fold(colour, ColourOf(colours, child));
    mention(row.value, colour);
    for (size_t i = 0; i < row.children.size(); ++i) mention(row.children[i], Fold(colour, i));
    digest += colour;
  }
  for (size_t i = 0; i < contents.roots.size(); ++i) {
    const uint64_t colour = Fold(ColourOf(colours, contents.roots[i]), i);
    mention(contents.roots[i], colour);
    digest += colour;
  }
  colours = std::move(next);
  return digest;
}

size_t CountDistinct(Colours colours) {
  std::erase(colours, 0);
  std::ranges::sort(colours);
  return std::ranges::unique(colours).begin() - colours.begin();
}

}  // namespace

uint64_t IdFreeDigest(const Contents& contents) {
  Colours colours;
  for (size_t distinct = 0;;) {
    Refine(contents, colours);
    const size_t before = std::exchange(distinct, CountDistinct(colours));
    if (distinct <= before) return Refine(contents, colours);
  }
}

}  // namespace knaster::testing
