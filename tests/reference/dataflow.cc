#include "tests/reference/dataflow.h"

#include <algorithm>
#include <map>
#include <utility>

namespace knaster::reference {
namespace {

// The problem in its direction of travel.
class Program {
 public:
  explicit Program(const Ifds& problem) : ifds(problem) {
    for (uint32_t procedure = 0; procedure < ifds.node_counts.size(); ++procedure) {
      procedure_of_.insert(procedure_of_.end(), ifds.node_counts[procedure], procedure);
    }
    for (const auto [node, fact] : ifds.seeds) seeds.insert({{node, 0}, {node, fact}});
    if (!ifds.backward) return;
    std::swap(ifds.entries, ifds.exits);
    for (auto& edge : ifds.edges) std::swap(edge[0], edge[1]);
    for (auto& call : ifds.calls) std::swap(call[0], call[2]);
  }

  std::set<FactAt> AlongEdges(FactAt from) const {
    std::set<FactAt> next;
    for (const auto [source, target, function] : ifds.edges) {
      if (source == from[0]) Apply(function, from[1], true, target, next);
    }
    return next;
  }

  std::set<FactAt> IntoCall(size_t call, FactAt from) const {
    const auto [site, callee, return_node, in, out] = ifds.calls[call];
    std::set<FactAt> next;
    if (site != from[0]) return next;
    for (const uint32_t entry : ifds.entries) {
      if (procedure_of_[entry] == callee) Apply(in, from[1], from[1] <= ifds.global_count, entry, next);
    }
    return next;
  }

  std::set<FactAt> OutOfCall(size_t call, FactAt from) const {
    const auto [site, callee, return_node, in, out] = ifds.calls[call];
    std::set<FactAt> next;
    if (procedure_of_[from[0]] == callee && std::ranges::count(ifds.exits, from[0]) > 0) {
      Apply(out, from[1], from[1] <= ifds.global_count, return_node, next);
    }
    return next;
  }

  FactAt ContextOf(FactAt entry) const { return {procedure_of_[entry[0]], entry[1]}; }

  Ifds ifds;
  std::set<FactAt> seeds;

 private:
  void Apply(uint32_t function, uint32_t fact, bool passes, uint32_t node, std::set<FactAt>& next) const {
    if (passes && (fact == 0 || std::ranges::count(ifds.kills, std::array{function, fact}) == 0)) {
      next.insert({node, fact});
    }
    for (const auto [owner, from, to] : ifds.flows) {
      if (owner == function && from == fact) next.insert({node, to});
    }
  }

  std::vector<uint32_t> procedure_of_;
};

constexpr FactAt kSeeded = {UINT32_MAX, 0};

// What each context holds.
std::map<FactAt, std::set<FactAt>> PathEdges(const Program& program) {
  std::map<FactAt, std::set<FactAt>> reached = {{kSeeded, program.seeds}};
  for (std::map<FactAt, std::set<FactAt>> before; before != reached;) {
    before = reached;
    for (auto& [context, pairs] : reached) {
      for (const FactAt pair : pairs) {
        pairs.merge(program.AlongEdges(pair));
        for (size_t call = 0; call < program.ifds.calls.size(); ++call) {
          if (context == kSeeded && program.ifds.unbalanced_returns) pairs.merge(program.OutOfCall(call, pair));
          for (const FactAt entry : program.IntoCall(call, pair)) {
            std::set<FactAt>& inner = reached[program.ContextOf(entry)];
            inner.insert(entry);
            for (const FactAt exit : inner) pairs.merge(program.OutOfCall(call, exit));
          }
        }
      }
    }
  }
  return reached;
}

bool IsSummary(const Program& program, FactAt from, FactAt to) {
  const std::map<FactAt, std::set<FactAt>> reached = PathEdges(program);
  for (size_t call = 0; call < program.ifds.calls.size(); ++call) {
    for (const FactAt entry : program.IntoCall(call, from)) {
      for (const FactAt exit : reached.at(program.ContextOf(entry))) {
        if (program.OutOfCall(call, exit).contains(to)) return true;
      }
    }
  }
  return false;
}

}  // namespace

Tabulated Tabulate(const Ifds& problem) {
  auto reached = PathEdges(Program(problem));
  Tabulated result{.contexts = reached.size() - 1};
  for (auto& [context, pairs] : reached) result.pairs.merge(pairs);
  return result;
}

std::set<FactAt> Inline(const Ifds& problem) {
  using State = std::pair<std::vector<size_t>, FactAt>;
  const Program program(problem);
  std::set<State> seen;
  std::vector<State> open;
  const auto add = [&](const std::vector<size_t>& stack, const std::set<FactAt>& pairs) {
    for (const FactAt pair : pairs) {
      if (seen.emplace(stack, pair).second) open.emplace_back(stack, pair);
    }
  };
  add({}, program.seeds);
  std::set<FactAt> pairs;
  while (!open.empty()) {
    const auto [stack, pair] = open.back();
    open.pop_back();
    pairs.insert(pair);
    add(stack, program.AlongEdges(pair));
    if (!stack.empty()) add({stack.begin(), stack.end() - 1}, program.OutOfCall(stack.back(), pair));
    for (size_t call = 0; call < problem.calls.size(); ++call) {
      if (stack.empty() && problem.unbalanced_returns) add({}, program.OutOfCall(call, pair));
      std::vector<size_t> deeper = stack;
      deeper.push_back(call);
      add(deeper, program.IntoCall(call, pair));
    }
  }
  return pairs;
}

bool IsValidPath(const Ifds& problem, const std::vector<PathStep>& path) {
  const Program program(problem);
  if (path.empty() || path[0].move != PathStep::kSeed || !program.seeds.contains(path[0].pair)) return false;
  // For each open call, the calls that it may have been.
  std::vector<std::vector<size_t>> stack;
  std::vector<size_t> all(problem.calls.size());
  for (size_t call = 0; call < all.size(); ++call) all[call] = call;
  for (size_t i = 1; i < path.size(); ++i) {
    const FactAt from = path[i - 1].pair;
    const FactAt to = path[i].pair;
    bool valid = false;
    if (path[i].move == PathStep::kEdge) {
      valid = program.AlongEdges(from).contains(to);
    } else if (path[i].move == PathStep::kCall) {
      std::erase_if(stack.emplace_back(all), [&](size_t call) { return !program.IntoCall(call, from).contains(to); });
      valid = !stack.back().empty();
    } else if (path[i].move == PathStep::kReturn) {
      valid = (!stack.empty() || problem.unbalanced_returns) &&
              std::ranges::any_of(stack.empty() ? all : stack.back(),
                                  [&](size_t call) { return program.OutOfCall(call, from).contains(to); });
      if (!stack.empty()) stack.pop_back();
    } else if (path[i].move == PathStep::kFoldedCall) {
      valid = IsSummary(program, from, to);
    }
    if (!valid) return false;
  }
  return true;
}

}  // namespace knaster::reference
