#include "tests/reference/egraph.h"

#include <algorithm>
#include <bit>
#include <set>

namespace knaster::reference {
namespace {

using Key = std::pair<uint32_t, std::vector<uint32_t>>;

uint32_t Mix(uint32_t h, uint32_t v) { return std::rotl(h ^ (v + 0x9E3779B9 + (h << 6) + (h >> 2)), 13) * 0x85EBCA6B; }

}  // namespace

uint32_t Signature(const Row& row) {
  uint32_t hash = Mix(Mix(0xA24BAED4, row.op), row.children.size());
  for (const uint32_t child : row.children) hash = Mix(hash, child);
  return hash;
}

Pairs Equivalences(const std::vector<Row>& rows) {
  std::map<Key, std::set<uint32_t>> groups;
  for (const Row& row : rows) groups[{row.op, row.children}].insert(row.eclass);
  std::set<Pair> pairs;
  for (const auto& [key, classes] : groups) {
    for (const uint32_t other : classes) {
      if (other != *classes.begin()) pairs.emplace(*classes.begin(), other);
    }
  }
  return {pairs.begin(), pairs.end()};
}

Compaction CompactUnions(const Pairs& pairs) {
  Compaction result;
  std::set<Pair> canonical;
  std::map<uint32_t, std::vector<uint32_t>> neighbours;
  for (const auto& [a, b] : pairs) {
    if (a == b) {
      ++result.self_pairs;
    } else if (canonical.insert(std::minmax(a, b)).second) {
      neighbours[a].push_back(b);
      neighbours[b].push_back(a);
    } else {
      ++result.duplicate_pairs;
    }
  }
  result.pairs.assign(canonical.begin(), canonical.end());

  // Classes come in ascending order, so each component is entered at its smallest.
  std::map<uint32_t, uint32_t> smallest;
  for (const auto& [start, unused] : neighbours) {
    result.affected.push_back(start);
    for (std::vector<uint32_t> stack = {start}; !stack.empty();) {
      const uint32_t id = stack.back();
      stack.pop_back();
      if (smallest.emplace(id, start).second) stack.insert(stack.end(), neighbours[id].begin(), neighbours[id].end());
    }
    if (smallest[start] != start) result.rewrites.emplace_back(start, smallest[start]);
  }
  return result;
}

void EGraph::Add(const std::vector<Row>& rows, const std::vector<uint32_t>& roots,
                 const std::vector<uint32_t>& classes) {
  for (Row row : rows) {
    row.eclass = Intern(row.eclass);
    for (uint32_t& child : row.children) child = Intern(child);
    rows_.push_back(row);
  }
  for (const uint32_t root : roots) roots_.push_back(Intern(root));
  for (const uint32_t id : classes) Intern(id);
}

Canonicalization EGraph::Canonicalize(const Pairs& merges, std::optional<uint64_t> max_rounds) {
  const std::vector<uint32_t> before = Classes();
  Pairs resolved;
  for (const auto& [a, b] : merges) resolved.emplace_back(Find(a), Find(b));
  ApplyRewrites(CompactUnions(resolved).rewrites);

  Canonicalization result;
  while (true) {
    const Pairs equivalences = Equivalences(rows_);
    result.converged = equivalences.empty();
    if (!result.converged && result.rounds == max_rounds) break;
    Collapse();
    if (result.converged) break;
    ApplyRewrites(CompactUnions(equivalences).rewrites);
    ++result.rounds;
  }
  for (const uint32_t id : before) {
    if (Find(id) != id) result.rewrites.emplace_back(id, Find(id));
  }
  return result;
}

void EGraph::ApplyRewrites(const Pairs& rewrites) {
  const std::map<uint32_t, uint32_t> targets(rewrites.begin(), rewrites.end());
  const auto substitute = [&](uint32_t& id) {
    if (const auto target = targets.find(id); target != targets.end()) id = target->second;
  };
  for (const auto& [source, target] : rewrites) Intern(target);
  for (Row& row : rows_) {
    substitute(row.eclass);
    std::ranges::for_each(row.children, substitute);
  }
  std::ranges::for_each(roots_, substitute);
  for (auto& [id, representative] : representatives_) substitute(representative);
}

std::optional<uint32_t> EGraph::LookUp(uint32_t op, std::vector<uint32_t> children) const {
  for (uint32_t& child : children) child = Find(child);
  for (const Row& row : rows_) {
    if (row.op == op && row.children == children) return row.eclass;
  }
  return std::nullopt;
}

std::vector<uint32_t> EGraph::Ids() const {
  std::vector<uint32_t> ids;
  ids.reserve(representatives_.size());
  for (const auto& [id, representative] : representatives_) ids.push_back(id);
  return ids;
}

std::vector<uint32_t> EGraph::Classes() const {
  std::vector<uint32_t> ids = Ids();
  std::erase_if(ids, [&](uint32_t id) { return Find(id) != id; });
  return ids;
}

void EGraph::Collapse() {
  std::map<Key, size_t> first_copies;
  std::vector<Row> kept;
  for (const Row& row : rows_) {
    const auto [first, is_new] = first_copies.try_emplace({row.op, row.children}, kept.size());
    if (is_new) kept.push_back(row);
    kept[first->second].cost = std::min(kept[first->second].cost, row.cost);
    kept[first->second].subsumed |= row.subsumed;
  }
  rows_ = std::move(kept);
}

}  // namespace knaster::reference
