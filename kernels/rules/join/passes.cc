#include "kernels/rules/join/passes.h"

#include <algorithm>
#include <optional>

namespace knaster::rules {
namespace {

VariableSet VariablesOf(const Step& step) {
  VariableSet variables;
  for (const Variable argument : step.arguments) variables.set(argument);
  return variables.set(step.result);
}

// Whatever is the same in all matches is found again by each pass, and links no atoms.
class PassMaker {
 public:
  explicit PassMaker(const JoinQuery& query) : query_(query), ground_(query.Closure({}, &ground_atoms_)) {}

  std::vector<Pass> All() const {
    std::vector<uint64_t> choices;
    const VariableSet wanted = query_.Wanted();
    for (size_t i = 0; i < query_.atoms.size(); ++i) {
      if (ground_atoms_ >> i & 1) continue;
      choices.push_back(uint64_t{1} << i);
      for (const Variable variable : query_.atoms[i].columns) {
        if (variable != kAnyValue && !ground_[variable]) choices.push_back(AtomsWith(VariableSet().set(variable)));
      }
      uint64_t part = uint64_t{1} << i;
      for (uint64_t before = 0; std::exchange(before, part) != part;) part |= AtomsWith(VariablesIn(part) & ~wanted);
      choices.push_back(part);
    }
    std::ranges::sort(choices);
    choices.erase(std::ranges::unique(choices).begin(), choices.end());
    std::vector<Pass> passes;
    for (const uint64_t members : choices) {
      if (std::optional<Pass> pass = PassOf(members)) passes.push_back(*std::move(pass));
    }
    return passes;
  }

 private:
  uint64_t AtomsWith(const VariableSet& variables) const {
    uint64_t atoms = 0;
    for (size_t i = 0; i < query_.atoms.size(); ++i)
      atoms |= uint64_t{(query_.atoms[i].Variables() & variables).any()} << i;
    return atoms;
  }

  VariableSet VariablesIn(uint64_t atoms) const {
    VariableSet variables;
    for (size_t i = 0; i < query_.atoms.size(); ++i) {
      if (atoms >> i & 1) variables |= query_.atoms[i].Variables();
    }
    return variables & ~ground_;
  }

  std::optional<Pass> PassOf(uint64_t members) const {
    if (std::popcount(members | ground_atoms_) == std::ssize(query_.atoms)) return std::nullopt;
    Pass pass{members,
              {.rule = query_.rule,
               .strings = query_.strings,
               .computations = query_.computations,
               .boxed = query_.boxed,
               .since = query_.since}};
    JoinQuery& own = pass.query;
    const VariableSet known = own.Closure(VariablesIn(members) | ground_);
    VariableSet needed = query_.Wanted();
    std::erase_if(own.computations, [&](uint32_t i) {
      const Step& step = query_.rule->query[i];
      const bool is_later = !std::ranges::all_of(step.arguments, [&](Variable v) { return known[v]; });
      if (is_later) needed |= VariablesOf(step);
      return is_later;
    });
    for (const uint64_t atoms : {members, ground_atoms_}) {
      for (size_t i = 0; i < query_.atoms.size(); ++i) {
        if (atoms >> i & 1) own.atoms.push_back(query_.atoms[i]);
      }
    }
    needed |= VariablesIn(~members);
    for (Variable variable = 0; variable < Min(query_.rule->variables.size(), kMostJoinVariables); ++variable) {
      if (known[variable] && needed[variable] && !ground_[variable]) own.outputs.push_back(variable);
    }
    if (own.outputs.size() > egraph::kMostFactColumns) return std::nullopt;
    pass.projects = own.Projects();
    for (uint64_t left = AtomsWith(known & ~ground_) & ~members; left != 0; left &= left - 1) {
      Atom& neighbour = own.atoms.emplace_back(query_.atoms[std::countr_zero(left)]);
      std::ranges::replace_if(neighbour.columns, [&](Variable v) { return v != kAnyValue && !known[v]; }, kAnyValue);
      pass.has_neighbours = true;
    }
    return pass;
  }

  const JoinQuery& query_;
  uint64_t ground_atoms_ = 0;
  const VariableSet ground_;
};

}  // namespace

std::vector<Pass> PassesOf(const JoinQuery& query) { return PassMaker(query).All(); }

void Replace(JoinQuery& query, const Pass& pass, Atom list) {
  const VariableSet ground = query.Closure({});
  std::erase_if(query.computations, [&](uint32_t i) {
    return std::ranges::count(pass.query.computations, i) > 0 &&
           !std::ranges::all_of(query.rule->query[i].arguments, [&](Variable v) { return ground[v]; });
  });
  for (size_t i = query.atoms.size(); i-- > 0;) {
    if (pass.members >> i & 1) query.atoms.erase(query.atoms.begin() + static_cast<ptrdiff_t>(i));
  }
  list.columns.assign(pass.query.outputs.begin(), pass.query.outputs.end());
  list.keys = list.columns.size();
  query.atoms.push_back(std::move(list));
}

egraph::FactSchema SchemaOfOutputs(const JoinQuery& query) {
  egraph::FactSchema schema{.keys = Low(query.outputs.size())};
  for (const Variable output : query.outputs) schema.types.push_back(query.boxed[output] ? Type::kClass : Type::kI64);
  return schema;
}

}  // namespace knaster::rules
