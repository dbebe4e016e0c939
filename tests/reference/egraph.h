// E-graph operations in the plainest serial form, straight from docs/semantics.md.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace knaster::reference {

using Pair = std::pair<uint32_t, uint32_t>;
using Pairs = std::vector<Pair>;

struct Row {
  uint32_t eclass = 0;
  uint32_t op = 0;
  std::vector<uint32_t> children;
  double cost = 1;
  bool subsumed = false;

  bool operator==(const Row&) const = default;
};

struct Compaction {
  Pairs pairs;
  std::vector<uint32_t> affected;
  Pairs rewrites;
  uint64_t self_pairs = 0;
  uint64_t duplicate_pairs = 0;
};

struct Canonicalization {
  Pairs rewrites;
  uint64_t rounds = 0;
  bool converged = true;
};

uint32_t Signature(const Row& row);
Pairs Equivalences(const std::vector<Row>& rows);
Compaction CompactUnions(const Pairs& pairs);

class EGraph {
 public:
  void Add(const std::vector<Row>& rows, const std::vector<uint32_t>& roots = {},
           const std::vector<uint32_t>& classes = {});
  Canonicalization Canonicalize(const Pairs& merges = {}, std::optional<uint64_t> max_rounds = std::nullopt);
  // Sources and targets must be representatives, or new targets.
  void ApplyRewrites(const Pairs& rewrites);

  uint32_t Find(uint32_t id) const { return representatives_.at(id); }
  std::optional<uint32_t> LookUp(uint32_t op, std::vector<uint32_t> children) const;

  const std::vector<Row>& rows() const { return rows_; }
  const std::vector<uint32_t>& roots() const { return roots_; }
  // Every id ever used, and those that are still representatives.
  std::vector<uint32_t> Ids() const;
  std::vector<uint32_t> Classes() const;

 private:
  uint32_t Intern(uint32_t id) { return representatives_.try_emplace(id, id).first->second; }
  void Collapse();

  std::vector<Row> rows_;
  std::vector<uint32_t> roots_;
  std::map<uint32_t, uint32_t> representatives_;
};

}  // namespace knaster::reference
