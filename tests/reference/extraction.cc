#include "tests/reference/extraction.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

namespace knaster::reference {
namespace {

bool MayBeChosen(const Row& row) { return !row.subsumed && row.cost != HUGE_VAL; }

std::optional<double> TreeCost(const Row& row, const std::map<uint32_t, double>& costs) {
  if (!MayBeChosen(row)) return std::nullopt;
  double sum = row.cost;
  for (const uint32_t child : row.children) {
    if (!costs.contains(child)) return std::nullopt;
    sum += costs.at(child);
  }
  return std::min(sum, DBL_MAX);
}

std::optional<double> AddedCost(const std::vector<Row>& rows, const Choices& choices, uint32_t eclass,
                                std::set<uint32_t>& begun, std::set<uint32_t>& ended) {
  if (ended.contains(eclass)) return 0;
  if (!begun.insert(eclass).second || !choices.contains(eclass)) return std::nullopt;
  const Row& row = rows[choices.at(eclass)];
  if (!MayBeChosen(row)) return std::nullopt;
  double sum = row.cost;
  for (const uint32_t child : row.children) {
    const std::optional<double> added = AddedCost(rows, choices, child, begun, ended);
    if (!added.has_value()) return std::nullopt;
    sum += *added;
  }
  ended.insert(eclass);
  return sum;
}

}  // namespace

BestTrees FindBestTrees(const std::vector<Row>& rows) {
  BestTrees best;
  for (bool changed = true; changed;) {
    changed = false;
    for (const Row& row : rows) {
      const std::optional<double> cost = TreeCost(row, best.costs);
      if (!cost.has_value() || (best.costs.contains(row.eclass) && best.costs.at(row.eclass) <= *cost)) continue;
      best.costs[row.eclass] = *cost;
      changed = true;
    }
  }
  // One height a turn.
  while (best.choices.size() < best.costs.size()) {
    const Choices lower = best.choices;
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::optional<double> cost = TreeCost(rows[i], best.costs);
      if (cost.has_value() && *cost == best.costs.at(rows[i].eclass) &&
          std::ranges::all_of(rows[i].children, [&](uint32_t child) { return lower.contains(child); })) {
        best.choices.try_emplace(rows[i].eclass, i);
      }
    }
  }
  return best;
}

std::vector<Variant> Variants(const std::vector<Row>& rows, const BestTrees& best, uint32_t eclass) {
  std::vector<Variant> variants;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].eclass != eclass) continue;
    if (const std::optional<double> cost = TreeCost(rows[i], best.costs)) variants.push_back({*cost, i});
  }
  std::ranges::sort(variants);
  return variants;
}

std::optional<double> DagCost(const std::vector<Row>& rows, const Choices& choices,
                              const std::vector<uint32_t>& roots) {
  std::set<uint32_t> begun, ended;
  double sum = 0;
  for (const uint32_t root : roots) {
    const std::optional<double> added = AddedCost(rows, choices, root, begun, ended);
    if (!added.has_value()) return std::nullopt;
    sum += *added;
  }
  return sum;
}

}  // namespace knaster::reference
