// Extraction in the plainest serial form, straight from docs/semantics.md. Rows spell classes by their representatives,
// and carry the costs that count.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "tests/reference/egraph.h"

namespace knaster::reference {

// From a class to its row's place in the list. A class without a term has no entry.
using Choices = std::map<uint32_t, size_t>;

struct BestTrees {
  std::map<uint32_t, double> costs;
  Choices choices;
};

struct Variant {
  double cost = 0;
  size_t row = 0;

  auto operator<=>(const Variant&) const = default;
};

BestTrees FindBestTrees(const std::vector<Row>& rows);

// All of a class, cheapest first.
std::vector<Variant> Variants(const std::vector<Row>& rows, const BestTrees& best, uint32_t eclass);

// Nothing when the choices lead to a cycle, to a class without one, or to a row that may not be chosen.
std::optional<double> DagCost(const std::vector<Row>& rows, const Choices& choices, const std::vector<uint32_t>& roots);

}  // namespace knaster::reference
