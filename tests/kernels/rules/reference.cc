#include "tests/kernels/rules/reference.h"

#include <algorithm>
#include <optional>

#include "absl/log/check.h"

namespace knaster::testing {
namespace {

using rules::Primitive;
using rules::Rule;
using rules::Step;
using rules::Type;
using Kind = Step::Kind;

std::optional<int64_t> Compute(Primitive primitive, int64_t a, int64_t b) {
  if (primitive == Primitive::kAdd) return a + b;
  if (primitive == Primitive::kMin) return std::min(a, b);
  if (primitive == Primitive::kLess) return a < b;
  CHECK(primitive == Primitive::kGuard);
  return a != 0 ? std::optional<int64_t>(0) : std::nullopt;
}

}  // namespace

ReferenceEngine::Value ReferenceEngine::Find(Value value) const {
  while (value.first == Type::kClass && parents_[value.second] != value.second) value.second = parents_[value.second];
  return value;
}

void ReferenceEngine::Unite(Value a, Value b) { parents_[Find(a).second] = Find(b).second; }

bool ReferenceEngine::IsFunction(uint32_t op) const { return std::ranges::count(functions_, op) > 0; }

void ReferenceEngine::Put(const Key& key, Value value) {
  Value& held = rows_.try_emplace(key, value).first->second;
  if (IsFunction(key.first)) {
    held = std::min(held, value);
  } else {
    Unite(held, value);
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
void ReferenceEngine::Match(const Rule& rule, size_t at, const Bindings& bindings,
                            std::vector<Bindings>& matches) const {
  if (at == rule.query.size()) return matches.push_back(bindings);
  const Step& step = rule.query[at];
  const auto go_on = [&](const std::vector<Value>& arguments, Value result) {
    Bindings more = bindings;
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (more.try_emplace(step.arguments[i], arguments[i]).first->second != arguments[i]) return;
    }
    if (more.try_emplace(step.result, result).first->second == result) Match(rule, at + 1, more, matches);
  };
  const Type type = rule.variables[step.result];
  if (step.kind == Kind::kLiteral) return go_on({}, {type, step.bits});
  if (step.kind == Kind::kGlobal) return go_on({}, Find(globals_[step.target]));
  if (step.kind == Kind::kPrimitive) {
    const std::optional<int64_t> result =
        Compute(static_cast<Primitive>(step.target), bindings.at(step.arguments.front()).second,
                bindings.at(step.arguments.back()).second);
    if (result) go_on({}, {type, *result});
    return;
  }
  for (const auto& [key, value] : rows_) {
    if (key.first == step.target) go_on(key.second, Find(value));
  }
}

// Classes are read as they were matched, so that a union cannot change which rows are made.
void ReferenceEngine::Apply(const Rule& rule, Bindings bindings) {
  for (const Step& step : rule.actions) {
    std::vector<Value> arguments;
    arguments.reserve(step.arguments.size());
    for (const rules::Variable variable : step.arguments) arguments.push_back(bindings.at(variable));
    if (step.kind == Kind::kLiteral) {
      bindings[step.result] = {rule.variables[step.result], step.bits};
    } else if (step.kind == Kind::kPrimitive) {
      bindings[step.result] = {
          rule.variables[step.result],
          Compute(static_cast<Primitive>(step.target), arguments.front().second, arguments.back().second).value_or(0)};
    } else if (step.kind == Kind::kRow) {
      const auto [row, is_new] = rows_.try_emplace({step.target, arguments}, Type::kClass, parents_.size());
      if (is_new) parents_.push_back(row->second.second);
      bindings[step.result] = row->second;
    } else if (step.kind == Kind::kUnion) {
      Unite(arguments[0], arguments[1]);
    } else if (step.kind == Kind::kDefineGlobal) {
      globals_.push_back(arguments[0]);
    } else {
      CHECK(step.kind == Kind::kSet);
      Put({step.target, {arguments.begin(), arguments.end() - 1}}, arguments.back());
    }
  }
}

void ReferenceEngine::Rebuild() {
  for (uint64_t before = 0; before != CountClasses();) {
    before = CountClasses();
    for (const auto& [old_key, value] : std::exchange(rows_, {})) {
      Key key = old_key;
      for (Value& child : key.second) child = Find(child);
      Put(key, value);
    }
  }
}

std::vector<uint64_t> ReferenceEngine::Iterate(const std::vector<Rule>& rules) {
  std::vector<std::vector<Bindings>> matches(rules.size());
  for (size_t i = 0; i < rules.size(); ++i) Match(rules[i], 0, {}, matches[i]);
  std::vector<uint64_t> counts;
  for (size_t i = 0; i < rules.size(); ++i) {
    for (const Bindings& bindings : matches[i]) Apply(rules[i], bindings);
    counts.push_back(matches[i].size());
  }
  Rebuild();
  return counts;
}

std::vector<uint64_t> ReferenceEngine::CountRows(uint32_t ops) const {
  std::vector<uint64_t> counts(ops);
  for (const auto& [key, value] : rows_) ++counts[key.first];
  return counts;
}

uint64_t ReferenceEngine::CountClasses() const {
  uint64_t count = 0;
  for (size_t i = 0; i < parents_.size(); ++i) count += std::cmp_equal(parents_[i], i);
  return count;
}

std::vector<int64_t> ReferenceEngine::ValuesOf(uint32_t op) const {
  std::vector<int64_t> values;
  for (const auto& [key, value] : rows_) {
    if (key.first == op) values.push_back(value.second);
  }
  std::ranges::sort(values);
  return values;
}

}  // namespace knaster::testing
