#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

constexpr uint32_t kGlobals = 4;
constexpr uint32_t kProceduresPerModule = 50;
constexpr uint32_t kMeanNodes = 200;
constexpr uint32_t kDeepestNesting = 4;
// A procedure's first own fact is its result, and its parameters come next.
constexpr uint32_t kResult = 1 + kGlobals, kFirstParameter = kResult + 1;

struct Procedure {
  uint32_t nodes = 0;
  uint32_t parameters = 0;
  // With the parameters.
  uint32_t variables = 0;
  // Procedures that might otherwise have no caller.
  std::vector<uint32_t> owed_calls;
};

struct Function {
  std::vector<uint32_t> kills;
  std::vector<std::array<uint32_t, 2>> flows;

  auto operator<=>(const Function&) const = default;
};

// Writes structured code statement by statement, as the flow functions of a taint analysis.
class ProgramWriter {
 public:
  ProgramWriter(uint32_t nodes, Random& random) : random_(random) {
    // Most procedures are short and a few are long.
    for (uint32_t left = nodes; left > 0; left -= procedures_.back().nodes) {
      const uint32_t drawn = 20 + random.Below(1 + random.Below(1 + random.Below(8 * (kMeanNodes - 20))));
      const uint32_t size = drawn + 20 > left ? left : drawn, parameters = 1 + random.Below(4);
      procedures_.push_back({size, parameters, parameters + 2 + size / 6, {}});
    }
    count_ = static_cast<uint32_t>(procedures_.size());
    library_ = count_ - count_ / 10;
    for (uint32_t callee = 0; callee < library_; ++callee) {
      const uint32_t rank = callee % kProceduresPerModule;
      if (rank > 0) procedures_[callee - 1 - random.Below(rank)].owed_calls.push_back(callee);
    }
  }

  void Write(uint32_t modules_per_seed, const Folder& folder) {
    std::vector<uint32_t> node_counts, local_fact_counts, entries, exits, seeds;
    for (current_ = 0; current_ < count_; ++current_) {
      const uint32_t entry = NewNode();
      if (current_ < library_ && current_ % (kProceduresPerModule * modules_per_seed) == 0) {
        seeds.insert(seeds.end(), {entry, 0});
      }
      const uint32_t last = Body(entry);
      exits.push_back(Step(last, {{}, {{Variable(), kResult}}}));
      entries.push_back(entry);
      node_counts.push_back(next_node_ - entry);
      local_fact_counts.push_back(1 + procedures_[current_].variables);
    }
    folder.Write("global_count", std::vector{kGlobals});
    folder.Write("node_counts", node_counts);
    folder.Write("local_fact_counts", local_fact_counts);
    folder.Write("entries", entries);
    folder.Write("exits", exits);
    folder.Write("edges", edges_);
    folder.Write("calls", calls_);
    folder.Write("flows", flows_);
    folder.Write("kills", kills_);
    folder.Write("seeds", seeds);
  }

 private:
  bool Percent(uint32_t chance) { return random_.Below(100) < chance; }

  uint32_t NewNode() { return next_node_++; }

  // Some variables are used far more than others.
  uint32_t Variable() {
    if (Percent(1)) return 1 + random_.Below(kGlobals);
    return kFirstParameter + random_.Below(1 + random_.Below(procedures_[current_].variables));
  }

  uint32_t Share(const Function& function) {
    const auto [place, is_new] = functions_.try_emplace(function, functions_.size());
    const uint32_t id = place->second;
    if (!is_new) return id;
    for (const uint32_t fact : function.kills) kills_.insert(kills_.end(), {id, fact});
    for (const auto [from, to] : function.flows) flows_.insert(flows_.end(), {id, from, to});
    return id;
  }

  void Join(uint32_t from, uint32_t to, const Function& function = {}) {
    edges_.insert(edges_.end(), {from, to, Share(function)});
  }

  uint32_t Step(uint32_t from, const Function& function = {}) {
    const uint32_t to = NewNode();
    Join(from, to, function);
    return to;
  }

  // Keeps room at the end for the calls that it still owes by then.
  uint32_t Body(uint32_t entry) {
    const Procedure& procedure = procedures_[current_];
    const auto reserved = static_cast<uint32_t>(procedure.owed_calls.size());
    uint32_t node = Block(entry, std::max(procedure.nodes, reserved + 2) - reserved - 2, 0);
    for (uint32_t i = 0; i < reserved; ++i) node = procedure.owed_calls.empty() ? Assignment(node) : Call(node, 0);
    return node;
  }

  // Each of these adds `nodes` nodes after `node`, or else one, and returns the last.

  uint32_t Block(uint32_t node, uint32_t nodes, uint32_t depth) {
    for (const uint32_t end = next_node_ + nodes; next_node_ < end;) {
      const uint32_t left = end - next_node_, draw = random_.Below(100);
      if (draw < 16 && left >= 4 && depth < kDeepestNesting) {
        const uint32_t size = 4 + random_.Below(std::min(left - 3, 64u >> depth));
        node = draw < 12 ? Branch(node, size, depth + 1) : Loop(node, size, depth + 1);
      } else {
        node = draw >= 92 ? Call(node, depth) : Assignment(node);
      }
    }
    return node;
  }

  uint32_t Branch(uint32_t node, uint32_t nodes, uint32_t depth) {
    const uint32_t otherwise = Percent(50) ? 0 : random_.Below(nodes - 1);
    const uint32_t first = Block(node, nodes - 1 - otherwise, depth), second = Block(node, otherwise, depth);
    const uint32_t after = Step(first);
    Join(second, after);
    return after;
  }

  uint32_t Loop(uint32_t node, uint32_t nodes, uint32_t depth) {
    const uint32_t head = Step(node);
    Join(Block(head, nodes - 2, depth), head);
    return Step(head);
  }

  // Of input, of a constant, or of one or two variables.
  uint32_t Assignment(uint32_t node) {
    const uint32_t target = Variable(), draw = random_.Below(100);
    Function function{{target}, {}};
    if (draw < 1) function.flows.push_back({0, target});
    if (draw >= 45) function.flows.push_back({Variable(), target});
    if (draw >= 85) function.flows.push_back({Variable(), target});
    return Step(node, function);
  }

  uint32_t Call(uint32_t site, uint32_t depth) {
    const uint32_t callee = Callee(depth);
    if (callee == count_) return Assignment(site);
    const uint32_t target = Variable();
    Function in, out{{}, {{kResult, target}}}, beside{{target}, {}};
    if (target <= kGlobals) out.kills.push_back(target);
    for (uint32_t i = 0; i < procedures_[callee].parameters; ++i) in.flows.push_back({Variable(), kFirstParameter + i});
    for (uint32_t global = 1; global <= kGlobals; ++global) beside.kills.push_back(global);
    const uint32_t after = Step(site, beside);
    calls_.insert(calls_.end(), {site, callee, after, Share(in), Share(out)});
    return after;
  }

  // Or `count_` if there is none. Only a call under a condition goes back, so that every procedure can return.
  uint32_t Callee(uint32_t depth) {
    if (std::vector<uint32_t>& owed = procedures_[current_].owed_calls; !owed.empty()) {
      const uint32_t callee = owed.back();
      owed.pop_back();
      return callee;
    }
    const uint32_t rank = current_ % kProceduresPerModule;
    if (depth > 0 && Percent(2)) return current_ - random_.Below(1 + std::min(rank, 3u));
    const bool into_library = current_ < library_ && Percent(25);
    const uint32_t first = into_library ? library_ : current_ + 1;
    const uint32_t end = into_library ? count_ : std::min(current_ - rank + kProceduresPerModule, count_);
    return first < end ? first + random_.Below(end - first) : count_;
  }

  Random& random_;
  std::vector<Procedure> procedures_;
  uint32_t count_ = 0;
  // The first procedure of the library that all modules call.
  uint32_t library_ = 0;
  uint32_t current_ = 0;
  uint32_t next_node_ = 0;
  std::map<Function, uint32_t> functions_;
  std::vector<uint32_t> edges_, calls_, flows_, kills_;
};

}  // namespace

void WriteTaintProgram(uint32_t nodes, Random& random, const Folder& folder) {
  ProgramWriter(nodes, random).Write(1, folder);
  WriteTabulatedAnswer(nodes, random, folder);
}

void WriteTaintProgramWithFewSeeds(uint32_t nodes, Random& random, const Folder& folder) {
  ProgramWriter(nodes, random).Write(32, folder);
  WriteTabulatedAnswer(nodes, random, folder);
}

}  // namespace knaster::bench
