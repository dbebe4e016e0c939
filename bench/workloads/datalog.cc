// The Datalog programs. bench/peers/rust has the same rules for ascent and for FlowLog.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "bench/workloads/bit_matrix.h"
#include "bench/workloads/program_text.h"
#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

constexpr std::string_view kClosureRules = R"((relation edge (i64 i64))
(relation path (i64 i64))
(input edge "edge.tsv")
(rule ((edge a b)) ((path a b)))
(rule ((path a b) (edge b c)) ((path a c))))";

constexpr std::string_view kSameGenerationRules = R"((relation edge (i64 i64))
(relation same (i64 i64))
(input edge "edge.tsv")
(rule ((edge p a) (edge p b) (!= a b)) ((same a b)))
(rule ((same p q) (edge p a) (edge q b)) ((same a b))))";

constexpr std::string_view kPointsToRules = R"((relation allocate (String String))
(relation assign (String String))
(relation load (String String String))
(relation store (String String String))
(relation points (String String))
(relation holds (String String String))
(input allocate "allocate.tsv")
(input assign "assign.tsv")
(input load "load.tsv")
(input store "store.tsv")
(rule ((allocate v o)) ((points v o)))
(rule ((assign v w) (points w o)) ((points v o)))
(rule ((store p f w) (points p b) (points w o)) ((holds b f o)))
(rule ((load v p f) (points p b) (holds b f o)) ((points v o))))";

constexpr std::string_view kValueAliasRules = R"((relation assign (String String))
(relation dereference (String String))
(relation flow (String String))
(relation memory-alias (String String))
(relation value-alias (String String))
(input assign "assign.tsv")
(input dereference "dereference.tsv")
(rule ((assign a b)) ((flow a b) (flow a a) (flow b b) (memory-alias a a) (memory-alias b b)))
(rule ((assign a b) (memory-alias b c)) ((flow a c)))
(rule ((flow a b) (flow b c)) ((flow a c)))
(rule ((value-alias p q) (dereference p a) (dereference q b)) ((memory-alias a b)))
(rule ((flow c a) (flow c b)) ((value-alias a b)))
(rule ((memory-alias c d) (flow c a) (flow d b)) ((value-alias a b))))";

void WriteMeshEdges(uint32_t side, Random& random, const Folder& folder) {
  std::vector<uint32_t> numbers(size_t{side} * side);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (uint32_t left = numbers.size(); left > 1; --left) std::swap(numbers[left - 1], numbers[random.Below(left)]);
  std::string text;
  for (uint32_t node = 0; node < numbers.size(); ++node) {
    const auto link = [&](uint32_t step) { absl::StrAppend(&text, numbers[node], "\t", numbers[node + step], "\n"); };
    const bool right = node % side + 1 < side;
    const bool down = node / side + 1 < side;
    if (right) link(1);
    if (down) link(side);
    if (right && down) link(side + 1);
  }
  folder.WriteText("edge.tsv", text);
}

BitMatrix ReadEdgeMatrix(const Folder& folder) {
  std::istringstream text(folder.ReadText("edge.tsv"));
  std::vector<uint32_t> ends;
  for (uint32_t end = 0; text >> end;) ends.push_back(end);
  QCHECK(text.eof() && !ends.empty() && ends.size() % 2 == 0) << "edge.tsv should hold pairs of numbers";
  BitMatrix edges(std::ranges::max(ends) + 1);
  for (size_t i = 0; i < ends.size(); i += 2) edges.Add(ends[i], ends[i + 1]);
  return edges;
}

// The variables of one module of an analysed program.
class ModuleVariables {
 public:
  ModuleVariables(uint32_t module, Random& random) : module_(module), count_(40 + random.Below(361)), random_(random) {}

  uint32_t count() const { return count_; }
  uint32_t Any() { return random_.Below(count_); }

  // Most operands were defined shortly before. The others stand for parameters, results and loops.
  uint32_t OperandOf(uint32_t variable) {
    if (variable == 0 || random_.Below(8) == 0) return Any();
    return variable - 1 - random_.Below(std::min(variable, 12u));
  }

  std::string Name(uint32_t variable) const {
    return absl::StrCat("module", module_, ".method", variable / 16, "/local", variable % 16);
  }

 private:
  uint32_t module_;
  uint32_t count_;
  Random& random_;
};

struct PointerStatements {
  // An object has the number of the variable that it is allocated to.
  BitMatrix allocate;
  BitMatrix assign;
  // By field: (result, pointer), and (pointer, value).
  std::vector<BitMatrix> loads;
  std::vector<BitMatrix> stores;
};

// The sizes of `points` and of `holds`.
std::pair<uint64_t, uint64_t> SolvePointsTo(const PointerStatements& statements) {
  BitMatrix points = statements.allocate;
  while (true) {
    const uint64_t before = points.Count();
    uint64_t held = 0;
    points.Absorb(statements.assign.Then(points));
    const BitMatrix pointers = points.Inverse();
    for (size_t field = 0; field < statements.loads.size(); ++field) {
      const BitMatrix holds = pointers.Then(statements.stores[field].Then(points));
      held += holds.Count();
      points.Absorb(statements.loads[field].Then(points).Then(holds));
    }
    if (points.Count() == before) return {before, held};
  }
}

struct AliasSizes {
  uint64_t flow = 0;
  uint64_t memory = 0;
  uint64_t value = 0;
};

// `assigned` pairs each variable of an assignment with itself.
AliasSizes SolveAliases(const BitMatrix& assign, const BitMatrix& assigned, const BitMatrix& dereference) {
  BitMatrix flow = assign;
  flow.Absorb(assigned);
  BitMatrix memory = assigned;
  while (true) {
    const uint64_t before = flow.Count() + memory.Count();
    flow.Absorb(assign.Then(memory));
    flow.Absorb(flow.Then(flow));
    BitMatrix value = flow.Inverse().Then(flow);
    value.Absorb(flow.Inverse().Then(memory.Then(flow)));
    memory.Absorb(dereference.Inverse().Then(value).Then(dereference));
    if (flow.Count() + memory.Count() == before) return {flow.Count(), memory.Count(), value.Count()};
  }
}

}  // namespace

void WriteGraphClosure(uint32_t /*size*/, Random& /*random*/, const Folder& folder) {
  const BitMatrix edges = ReadEdgeMatrix(folder);
  BitMatrix paths = edges;
  for (BitMatrix fresh = paths; fresh.Count() > 0;) fresh = paths.Absorb(edges.Then(fresh));
  folder.WriteText("analysis", "closure");
  WriteProgram(ToSaturation(kClosureRules), "(print-size path)", paths.Count(), folder);
}

void WriteGraphSameGeneration(uint32_t /*size*/, Random& /*random*/, const Folder& folder) {
  const BitMatrix edges = ReadEdgeMatrix(folder);
  const BitMatrix parents = edges.Inverse();
  BitMatrix same = parents.Then(edges);
  for (uint32_t node = 0; node < same.size(); ++node) same.Remove(node, node);
  // The relation is symmetric, so both steps can have the sparse matrix on the left.
  for (BitMatrix fresh = same; fresh.Count() > 0;) fresh = same.Absorb(parents.Then(parents.Then(fresh).Inverse()));
  folder.WriteText("analysis", "same-generation");
  WriteProgram(ToSaturation(kSameGenerationRules), "(print-size same)", same.Count(), folder);
}

void WriteMeshClosure(uint32_t side, Random& random, const Folder& folder) {
  WriteMeshEdges(side, random, folder);
  WriteGraphClosure(side, random, folder);
}

void WriteMeshSameGeneration(uint32_t side, Random& random, const Folder& folder) {
  WriteMeshEdges(side, random, folder);
  WriteGraphSameGeneration(side, random, folder);
}

void WritePointsTo(uint32_t modules, Random& random, const Folder& folder) {
  constexpr uint32_t kFields = 6;
  std::string allocations, assignments, loads, stores;
  uint64_t points = 0, holds = 0;
  for (uint32_t module = 0; module < modules; ++module) {
    ModuleVariables variables(module, random);
    const BitMatrix none(variables.count());
    PointerStatements statements = {none, none, std::vector(kFields, none), std::vector(kFields, none)};
    for (uint32_t variable = 0; variable < variables.count(); ++variable) {
      const std::string name = variables.Name(variable);
      if (random.Below(5) == 0) {
        statements.allocate.Add(variable, variable);
        absl::StrAppend(&allocations, name, "\tnew@", name, "\n");
      }
      for (uint32_t left = random.Below(3); left > 0; --left) {
        const uint32_t source = variables.OperandOf(variable);
        statements.assign.Add(variable, source);
        absl::StrAppend(&assignments, name, "\t", variables.Name(source), "\n");
      }
      const uint32_t other = variables.OperandOf(variable);
      const uint32_t field = random.Below(kFields);
      if (const uint32_t kind = random.Below(5); kind == 0) {
        statements.loads[field].Add(variable, other);
        absl::StrAppend(&loads, name, "\t", variables.Name(other), "\tfield", field, "\n");
      } else if (kind == 1) {
        statements.stores[field].Add(other, variable);
        absl::StrAppend(&stores, variables.Name(other), "\tfield", field, "\t", name, "\n");
      }
    }
    const auto [module_points, module_holds] = SolvePointsTo(statements);
    points += module_points;
    holds += module_holds;
  }
  folder.WriteText("allocate.tsv", allocations);
  folder.WriteText("assign.tsv", assignments);
  folder.WriteText("load.tsv", loads);
  folder.WriteText("store.tsv", stores);
  folder.WriteText("analysis", "points-to");
  WriteProgram(ToSaturation(kPointsToRules), "(print-size points) (print-size holds)",
               absl::StrCat(points, "\n", holds), folder);
}

void WriteValueAlias(uint32_t modules, Random& random, const Folder& folder) {
  std::string assignments, dereferences;
  AliasSizes sum;
  for (uint32_t module = 0; module < modules; ++module) {
    ModuleVariables variables(module, random);
    BitMatrix assign(variables.count()), assigned(variables.count()), dereference(variables.count());
    for (uint32_t variable = 0; variable < variables.count(); ++variable) {
      // With many more of either statement, all variables of a module alias each other.
      if (random.Below(3) != 0) {
        const uint32_t source = variables.OperandOf(variable);
        assign.Add(variable, source);
        for (const uint32_t side : {variable, source}) assigned.Add(side, side);
        absl::StrAppend(&assignments, variables.Name(variable), "\t", variables.Name(source), "\n");
      }
      if (random.Below(4) == 0) {
        const uint32_t pointer = variables.OperandOf(variable);
        dereference.Add(pointer, variable);
        absl::StrAppend(&dereferences, variables.Name(pointer), "\t", variables.Name(variable), "\n");
      }
    }
    const AliasSizes sizes = SolveAliases(assign, assigned, dereference);
    sum = {sum.flow + sizes.flow, sum.memory + sizes.memory, sum.value + sizes.value};
  }
  folder.WriteText("assign.tsv", assignments);
  folder.WriteText("dereference.tsv", dereferences);
  folder.WriteText("analysis", "value-alias");
  WriteProgram(ToSaturation(kValueAliasRules), "(print-size flow) (print-size memory-alias) (print-size value-alias)",
               absl::StrCat(sum.flow, "\n", sum.memory, "\n", sum.value), folder);
}

}  // namespace knaster::bench
