#include "kernels/rules/join/query.h"

#include <algorithm>

#include "kernels/rules/engine.h"
#include "kernels/rules/facts/fold.h"

namespace knaster::rules {
namespace {

bool HasResult(const Step& step) { return step.kind <= Step::Kind::kPrimitive; }

uint64_t AllAtoms(const JoinQuery& query) { return (uint64_t{1} << query.atoms.size()) - 1; }

// By variable.
std::vector<bool> ReadByActions(const Rule& rule) {
  std::vector<bool> is_read(rule.variables.size());
  for (const Step& step : rule.actions) {
    for (const Variable argument : step.arguments) is_read[argument] = true;
  }
  for (const Variable output : rule.outputs) is_read[output] = true;
  return is_read;
}

bool FitsJoin(const Rule& rule) {
  size_t atoms = 0;
  for (const Step& step : rule.query) {
    if (step.kind == Step::Kind::kPrimitive && NeedsHost(rule, step)) return false;
    if (step.arguments.size() > egraph::kMostFactColumns || step.result >= kMostJoinVariables) return false;
    if (std::ranges::any_of(step.arguments, [](Variable v) { return v >= kMostJoinVariables; })) return false;
    atoms += step.kind == Step::Kind::kRow;
  }
  return atoms <= kMostAtoms;
}

JoinQuery QueryOf(const Rule& rule, const egraph::FactStore& facts, const std::vector<bool>& is_read) {
  JoinQuery query{.rule = &rule};
  std::vector<uint32_t> mentions(Min(rule.variables.size(), kMostJoinVariables));
  for (const Step& step : rule.query) {
    for (const Variable argument : step.arguments) ++mentions[argument];
    ++mentions[step.result];
  }
  for (Variable variable = 0; variable < mentions.size(); ++variable) {
    query.boxed[variable] = rule.variables[variable] == Type::kClass;
    if (mentions[variable] > 0 && is_read[variable]) query.outputs.push_back(variable);
  }
  for (uint32_t i = 0; i < rule.query.size(); ++i) {
    const Step& step = rule.query[i];
    if (step.kind != Step::Kind::kRow) {
      query.computations.push_back(i);
      continue;
    }
    Atom& atom = query.atoms.emplace_back(i, 0, step.target, facts.Find(step.target));
    atom.columns.assign(step.arguments.begin(), step.arguments.end());
    atom.keys = step.arguments.size();
    atom.columns.push_back(mentions[step.result] > 1 || is_read[step.result] ? step.result : kAnyValue);
    for (uint32_t column = 0; column <= atom.keys; ++column) {
      if (atom.columns[column] != kAnyValue && atom.HoldsClass(column)) query.boxed.set(atom.columns[column]);
    }
  }
  return query;
}

// Frames take a scan and lookups. They take a second scan if that meets each of its rows at most once, or if each that
// it meets is a match that matters.
bool SuitsFrames(const JoinQuery& query) {
  uint64_t ground_atoms = 0;
  const VariableSet ground = query.Closure({}, &ground_atoms);
  const bool projects = query.Projects();
  for (size_t first = 0; first < query.atoms.size(); ++first) {
    if (ground_atoms >> first & 1) continue;
    uint64_t taken = 0;
    const VariableSet known = query.Closure(ground | query.atoms[first].Variables(), &taken);
    const uint64_t left = AllAtoms(query) & ~taken;
    const auto shared_with = [&](size_t i) { return query.atoms[i].Variables() & known & ~ground; };
    bool has_neighbour = false;
    for (size_t i = 0; i < query.atoms.size(); ++i) has_neighbour |= (left >> i & 1) && shared_with(i).any();
    for (size_t i = 0; i < query.atoms.size(); ++i) {
      if (!(left >> i & 1) || (has_neighbour && shared_with(i).none())) continue;
      uint64_t by_second = 0;
      uint64_t by_shared = 0;
      query.Closure(known | query.atoms[i].Variables(), &by_second);
      query.Closure(ground | shared_with(i), &by_shared);
      if (by_second != AllAtoms(query)) return false;
      if (!(by_shared >> first & 1) && (projects || std::popcount(left) > 1)) return false;
    }
  }
  return true;
}

std::vector<Variable> DistinguishingOutputs(const JoinQuery& query) {
  std::vector<Variable> outputs = query.outputs;
  VariableSet known = query.Closure(query.Wanted());
  for (const Atom& atom : query.atoms) {
    for (const Variable key : std::span(atom.columns).first(atom.keys)) {
      if (!known[key]) known = query.Closure(known.set(outputs.emplace_back(key)));
    }
  }
  return outputs;
}

bool OnlyAddsFacts(const Rule& rule, const egraph::FactStore& facts, const Database& database, const JoinQuery& query) {
  const auto is_fit = [&](const Step& step) {
    if (HasResult(step) && step.result >= kMostJoinVariables) return false;
    if (step.kind == Step::Kind::kLiteral || step.kind == Step::Kind::kGlobal) return true;
    if (step.kind == Step::Kind::kPrimitive) return !NeedsHost(rule, step);
    const egraph::FactTable* table =
        step.kind == Step::Kind::kRow || step.kind == Step::Kind::kSet ? facts.Find(step.target) : nullptr;
    if (table == nullptr || table->schema.is_function() != (step.kind == Step::Kind::kSet)) return false;
    if (step.kind == Step::Kind::kSet && !database.TraitsOf(step.target)->fold->is_idempotent) return false;
    // A join makes no literals.
    for (uint32_t key = 0; key < table->schema.keys; ++key) {
      if (table->schema.types[key] == Type::kF64 && !query.boxed[step.arguments[key]]) return false;
    }
    return true;
  };
  return !rule.actions.empty() && std::ranges::all_of(rule.actions, is_fit);
}

}  // namespace

VariableSet JoinQuery::Closure(VariableSet known, uint64_t* taken) const {
  uint64_t done = 0;
  const auto all_known = [&](std::span<const Variable> variables) {
    return std::ranges::all_of(variables, [&](Variable v) { return v != kAnyValue && known[v]; });
  };
  for (VariableSet before = ~known; std::exchange(before, known) != known;) {
    for (const uint32_t i : computations) {
      if (all_known(rule->query[i].arguments)) known.set(rule->query[i].result);
    }
    for (size_t i = 0; i < atoms.size(); ++i) {
      if ((done >> i & 1) || !all_known(std::span(atoms[i].columns).first(atoms[i].keys))) continue;
      done |= uint64_t{1} << i;
      known |= atoms[i].Variables();
    }
  }
  if (taken != nullptr) *taken = done;
  return known;
}

VariableSet JoinQuery::Wanted() const {
  VariableSet wanted;
  for (const Variable output : outputs) wanted.set(output);
  return wanted;
}

bool JoinQuery::Projects() const {
  uint64_t taken = 0;
  Closure(Wanted(), &taken);
  return taken != AllAtoms(*this);
}

bool JoinQuery::HasAlternatives() const {
  uint64_t ground_atoms = 0;
  const VariableSet ground = Closure({}, &ground_atoms);
  const uint64_t others = AllAtoms(*this) & ~ground_atoms;
  if (std::popcount(others) != 2) return std::popcount(others) > 2;
  // Of two, one can only be spared a variable of its own.
  VariableSet needed = ground | Wanted();
  for (const uint32_t i : computations) {
    for (const Variable argument : rule->query[i].arguments) needed.set(argument);
  }
  const Atom& a = atoms[std::countr_zero(others)];
  const Atom& b = atoms[std::bit_width(others) - 1];
  return (a.Variables(a.keys) & ~b.Variables() & ~needed).any() ||
         (b.Variables(b.keys) & ~a.Variables() & ~needed).any();
}

RuleShape ShapeOf(const Rule& rule, const egraph::FactStore& facts, const Database& database, bool one_witness) {
  const auto calls = std::ranges::count(rule.query, Step::Kind::kRow, &Step::kind);
  const auto has_facts = [&](const Step& step) {
    return (step.kind == Step::Kind::kRow || step.kind == Step::Kind::kSet) && facts.Find(step.target) != nullptr;
  };
  if ((calls < 2 && std::ranges::none_of(rule.actions, has_facts)) || !FitsJoin(rule)) return {};
  RuleShape shape{.can_join = true, .query = QueryOf(rule, facts, ReadByActions(rule))};
  shape.distinct = DistinguishingOutputs(shape.query);
  shape.is_idempotent = rule.actions.empty() ? one_witness : std::ranges::none_of(rule.actions, [&](const Step& step) {
    return step.kind == Step::Kind::kSet && !database.TraitsOf(step.target)->absorbs_repeats;
  });
  if (!shape.is_idempotent) shape.query.outputs = shape.distinct;
  shape.only_adds_facts = OnlyAddsFacts(rule, facts, database, shape.query);
  shape.suits_frames = SuitsFrames(shape.query);
  return shape;
}

std::vector<uint32_t> TablesNeedingRows(const Rule& rule, const egraph::FactStore& facts) {
  std::vector<uint32_t> ops;
  if (facts.active.empty()) return ops;
  const std::vector<bool> is_read = ReadByActions(rule);
  for (const Step& step : rule.actions) {
    if (step.kind != Step::Kind::kSubsume && (step.kind != Step::Kind::kRow || !is_read[step.result])) continue;
    const egraph::FactTable* table = facts.Find(step.target);
    if (table != nullptr && !table->schema.is_function()) ops.push_back(step.target);
  }
  return ops;
}

}  // namespace knaster::rules
