// Rules the plain way: nested loops over maps, every match in every iteration, and congruence by repeated passes.
#pragma once

#include <map>
#include <vector>

#include "kernels/rules/rule.h"

namespace knaster::testing {

class ReferenceEngine {
 public:
  // Every function keeps the least of its i64 values.
  void DeclareFunction(uint32_t op) { functions_.push_back(op); }

  // A query must be in an order in which each primitive follows its arguments. Returns each rule's matches.
  std::vector<uint64_t> Iterate(const std::vector<rules::Rule>& rules);

  std::vector<uint64_t> CountRows(uint32_t ops) const;
  uint64_t CountClasses() const;
  // The sorted values of a function.
  std::vector<int64_t> ValuesOf(uint32_t op) const;

 private:
  using Value = std::pair<rules::Type, int64_t>;
  using Key = std::pair<uint32_t, std::vector<Value>>;
  using Bindings = std::map<rules::Variable, Value>;

  Value Find(Value value) const;
  void Unite(Value a, Value b);
  bool IsFunction(uint32_t op) const;
  void Put(const Key& key, Value value);
  void Match(const rules::Rule& rule, size_t step, const Bindings& bindings, std::vector<Bindings>& matches) const;
  void Apply(const rules::Rule& rule, Bindings bindings);
  void Rebuild();

  std::vector<uint32_t> functions_;
  std::map<Key, Value> rows_;
  std::vector<int64_t> parents_;
  std::vector<Value> globals_;
};

}  // namespace knaster::testing
