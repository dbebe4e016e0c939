// Rules the plain way, as docs/saturation.md defines them: nested loops in the order of the query, every match in every
// iteration, and congruence by repeated passes over all rows.
//
// It has every kind of step, and the primitives of i64s and bools. It trusts its rules to have no fault and no
// overflow.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "tests/kernels/rules/contents.h"

namespace knaster::testing {

class ReferenceEngine {
 public:
  // A rule fires on the matches that are new to it. After a union, which those are depends on the class that survives.
  // From then on the reference fires on all, so the rule must be naive or do no harm by firing twice.
  struct Fired {
    uint64_t matches = 0;
    // Those that differ in a variable that the actions read.
    uint64_t distinct = 0;
    // An engine then has one of the two, and otherwise may have fewer.
    bool is_exact = false;
  };

  // How many rows met each fate, so that a test can tell what its rules have exercised.
  struct Fates {
    uint64_t deleted = 0;
    uint64_t subsumed = 0;
    uint64_t collapsed = 0;
    // Rows that outlived their deletion, by a kPlace and by a kSet.
    uint64_t moved = 0;
    uint64_t replaced = 0;
  };

  void Declare(const rules::Function& function) { functions_[function.op] = function; }

  // Each primitive of the query must follow its arguments. Rules are numbered from 0.
  void AddRule(const rules::Rule& rule) { rules_.push_back({rule}); }

  void Execute(const rules::Rule& block);
  std::vector<Fired> Iterate(std::span<const size_t> numbers);

  // Old ones too. Nothing if the query's loops would look at more than `most_rows`.
  std::optional<uint64_t> CountMatches(const rules::Rule& rule, uint64_t most_rows);

  Contents Read() const;
  // With those that nothing mentions any more.
  uint64_t CountClasses() const;
  const Fates& fates() const { return fates_; }

 private:
  using Key = std::pair<uint32_t, Values>;
  using Bindings = std::vector<std::optional<Value>>;

  struct Row : Contents::Row {
    // The commit that made or last changed it, and the value that it had then.
    uint64_t stamp = 0;
    Value stamped_value;
    bool to_delete = false;
  };

  struct KnownRule {
    rules::Rule rule;
    // It has seen the commits below this.
    uint64_t unseen = 0;
  };

  // One run of a query's loops. `found` gets each match, and the latest stamp among its rows.
  struct Walk {
    const rules::Rule& rule;
    absl::FunctionRef<void(const Bindings&, uint64_t)> found;
    uint64_t rows_left = UINT64_MAX;
    Bindings bindings = Bindings(rule.variables.size());
  };

  // These wait until every match has run. Rows go by their places.
  struct Effects {
    std::vector<std::pair<Value, Value>> unions;
    std::vector<std::pair<size_t, Value>> placements;
    std::vector<std::pair<Key, Value>> sets;
    std::vector<size_t> subsumptions;
  };

  Value Find(Value value) const;
  Values Find(Values values) const;
  void Unite(Value a, Value b);

  const std::vector<size_t>& Candidates(const rules::Step& step, const Bindings& bindings);
  void Match(Walk& walk, size_t at, uint64_t stamp);

  size_t MakeRow(const Key& key);
  Bindings Apply(const rules::Rule& rule, Bindings bindings);

  void Set(const Key& key, Value value);
  void Rebuild();
  void Commit();

  std::map<uint32_t, rules::Function> functions_;
  std::vector<KnownRule> rules_;
  // Canonical between commits. Queries and deletions see only the first `committed_rows_`.
  std::deque<Row> rows_;
  size_t committed_rows_ = 0;
  absl::flat_hash_map<Key, size_t> places_;
  // By op and column, the committed rows that have each value there. Made on demand.
  std::map<std::pair<uint32_t, size_t>, absl::flat_hash_map<Value, std::vector<size_t>>> columns_;
  mutable std::vector<int64_t> parents_;
  uint64_t unions_ = 0;
  Values roots_;
  uint64_t commits_ = 0;
  Effects effects_;
  Fates fates_;
};

}  // namespace knaster::testing
