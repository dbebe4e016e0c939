#include <array>
#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

// The tuples of a column by their first value, without it.
template <size_t kWidth>
class Groups {
 public:
  using Rest = std::array<uint32_t, kWidth - 1>;

  explicit Groups(const std::vector<uint32_t>& column) {
    for (size_t at = 0; at < column.size(); at += kWidth) {
      if (column[at] >= groups_.size()) groups_.resize(column[at] + 1);
      Rest& rest = groups_[column[at]].emplace_back();
      for (size_t i = 1; i < kWidth; ++i) rest[i - 1] = column[at + i];
    }
  }

  std::span<const Rest> operator[](uint32_t key) const {
    return key < groups_.size() ? groups_[key] : std::span<const Rest>();
  }

 private:
  std::vector<std::vector<Rest>> groups_;
};

// The algorithm of Reps, Horwitz and Sagiv, one path edge at a time.
class Tabulation {
 public:
  explicit Tabulation(const Folder& folder)
      : global_count_(folder.Read("global_count").at(0)),
        entries_(folder.Read("entries")),
        exits_(folder.Read("exits")),
        edges_(folder.Read("edges")),
        calls_(folder.Read("calls")),
        flows_(folder.Read("flows")),
        kills_(folder.Read("kills")) {
    const std::vector<uint32_t> nodes = folder.Read("node_counts"), locals = folder.Read("local_fact_counts");
    for (uint32_t procedure = 0; procedure < nodes.size(); ++procedure) {
      const size_t words = (1 + global_count_ + locals[procedure] + 31) / 32;
      procedures_.push_back({procedure_of_.size(), rows_.size(), words, words * nodes[procedure]});
      procedure_of_.resize(procedure_of_.size() + nodes[procedure], procedure);
      rows_.resize(rows_.size() + procedures_.back().words);
    }
  }

  const std::vector<uint32_t>& Solve(const std::vector<uint32_t>& seeds) {
    for (size_t at = 0; at < seeds.size(); at += 2) {
      Context& context = contexts_[{procedure_of_[seeds[at]], kSeeds}];
      Add(context, seeds[at], 0);
      Add(context, seeds[at], seeds[at + 1]);
    }
    while (!work_.empty()) {
      const PathEdge edge = work_.back();
      work_.pop_back();
      Extend(*edge.context, edge.node, edge.fact);
    }
    return rows_;
  }

 private:
  // In place of an entry fact.
  static constexpr uint32_t kSeeds = UINT32_MAX;

  struct Procedure {
    size_t first_node, first_word, words_per_node, words;
  };
  struct Context;
  struct Caller {
    Context* context;
    uint32_t return_node, function;
  };
  struct Context {
    std::vector<bool> holds;
    std::vector<Caller> callers;
    std::vector<uint32_t> exit_facts;
  };
  struct PathEdge {
    Context* context;
    uint32_t node, fact;
  };

  void Add(Context& context, uint32_t node, uint32_t fact) {
    const Procedure& procedure = procedures_[procedure_of_[node]];
    const size_t bit = (node - procedure.first_node) * procedure.words_per_node * 32 + fact;
    context.holds.resize(procedure.words * 32);
    if (context.holds[bit]) return;
    context.holds[bit] = true;
    rows_[procedure.first_word + bit / 32] |= uint32_t{1} << bit % 32;
    work_.push_back({&context, node, fact});
  }

  template <typename Yield>
  void Apply(uint32_t function, uint32_t fact, bool may_pass, Yield yield) const {
    for (const auto [killed] : kills_[function]) may_pass = may_pass && killed != fact;
    if (may_pass || fact == 0) yield(fact);
    for (const auto [from, to] : flows_[function]) {
      if (from == fact) yield(to);
    }
  }

  void Return(const Caller& caller, uint32_t fact) {
    Apply(caller.function, fact, fact <= global_count_,
          [&](uint32_t returned) { Add(*caller.context, caller.return_node, returned); });
  }

  void Extend(Context& context, uint32_t node, uint32_t fact) {
    for (const auto& [to, function] : edges_[node]) {
      Apply(function, fact, true, [&](uint32_t next) { Add(context, to, next); });
    }
    for (const auto& [callee, return_node, in, out] : calls_[node]) {
      Apply(in, fact, fact <= global_count_, [&](uint32_t passed) {
        Context& entered = contexts_[{callee, passed}];
        Add(entered, entries_[callee], passed);
        entered.callers.push_back({&context, return_node, out});
        for (const uint32_t exit_fact : entered.exit_facts) Return(entered.callers.back(), exit_fact);
      });
    }
    if (exits_[node].empty()) return;
    context.exit_facts.push_back(fact);
    for (const Caller& caller : context.callers) Return(caller, fact);
  }

  uint32_t global_count_;
  std::vector<uint32_t> entries_;
  Groups<1> exits_;
  Groups<3> edges_;
  Groups<5> calls_;
  Groups<3> flows_;
  Groups<2> kills_;
  std::vector<Procedure> procedures_;
  std::vector<uint32_t> procedure_of_;
  // By procedure and entry fact.
  std::map<std::pair<uint32_t, uint32_t>, Context> contexts_;
  std::vector<PathEdge> work_;
  std::vector<uint32_t> rows_;
};

}  // namespace

void WriteTabulatedAnswer(uint32_t /*size*/, Random& /*random*/, const Folder& folder) {
  folder.WriteExpected({Digest().Add(Tabulation(folder).Solve(folder.Read("seeds")))});
}

}  // namespace knaster::bench
