// One pass builds a graph of what depends on what, and a search from the sources of difference marks the rest. Its
// vertices are the registers, and two kinds of fact about a point in the program: whether the conditions around it
// hold, and whether the invocation has not yet returned. A variable is one vertex, wherever it is assigned.
#include "kernels/program/uniformity.h"

#include <initializer_list>
#include <utility>
#include <vector>

namespace knaster::program {
namespace {

class Dependencies {
 public:
  explicit Dependencies(size_t registers) : dependents_(registers) {}

  uint32_t NewVertex(std::initializer_list<uint32_t> causes = {}) {
    const auto vertex = static_cast<uint32_t>(dependents_.size());
    dependents_.emplace_back();
    for (const uint32_t cause : causes) Add(cause, vertex);
    return vertex;
  }

  void Add(uint32_t cause, uint32_t effect) {
    if (cause != kNoRegister && effect != kNoRegister) dependents_[cause].push_back(effect);
  }

  std::vector<bool> ReachedFrom(uint32_t source) const {
    std::vector<bool> reached(dependents_.size());
    for (std::vector<uint32_t> pending = {source}; !pending.empty();) {
      const uint32_t vertex = pending.back();
      pending.pop_back();
      if (reached[vertex]) continue;
      reached[vertex] = true;
      pending.insert(pending.end(), dependents_[vertex].begin(), dependents_[vertex].end());
    }
    return reached;
  }

 private:
  std::vector<std::vector<uint32_t>> dependents_;
};

bool DiffersByItself(const Ir& ir, const Instruction& at) {
  if (at.op == Op::kLoad) return ir.buffers[at.immediate].access != Access::kReadOnly;
  return at.op == Op::kInvocationId || at.op == Op::kLocalId || IsAtomic(at.op);
}

}  // namespace

std::optional<size_t> FindDivergentBarrier(const Ir& ir) {
  struct Block {
    uint32_t entered;
    // Of a branch, at the start or the end of the first arm. Of a loop, at the start of a turn.
    uint32_t alive;
  };
  Dependencies graph(ir.registers.size());
  const uint32_t differs = graph.NewVertex();
  uint32_t alive = graph.NewVertex();
  std::vector<Block> blocks = {{alive, alive}};
  std::vector<std::pair<size_t, uint32_t>> barriers;

  for (size_t i = 0; i < ir.instructions.size(); ++i) {
    const Instruction& at = ir.instructions[i];
    const uint32_t entered = blocks.back().entered;
    for (const Register operand : at.operands) graph.Add(operand, at.target);
    if (DiffersByItself(ir, at)) graph.Add(differs, at.target);
    if (at.op == Op::kAssign) {
      graph.Add(entered, at.target);
    } else if (at.op == Op::kIf || BeginsLoop(at.op)) {
      alive = graph.NewVertex({alive});
      blocks.push_back({graph.NewVertex({entered, at.operands[0], at.operands[1]}), alive});
    } else if (at.op == Op::kElse) {
      std::swap(alive, blocks.back().alive);
    } else if (at.op == Op::kEndIf) {
      alive = graph.NewVertex({alive, blocks.back().alive});
      blocks.pop_back();
    } else if (at.op == Op::kEndLoop) {
      graph.Add(alive, blocks.back().alive);
      blocks.pop_back();
    } else if (at.op == Op::kReturn) {
      alive = graph.NewVertex({alive, entered});
    } else if (at.op == Op::kBarrier) {
      barriers.emplace_back(i, graph.NewVertex({alive, entered}));
    }
  }

  const std::vector<bool> divergent = graph.ReachedFrom(differs);
  for (const auto& [instruction, reached] : barriers) {
    if (divergent[reached]) return instruction;
  }
  return std::nullopt;
}

}  // namespace knaster::program
