#include "server/egglog/check/builder.h"

namespace knaster::egglog {

Variable Builder::NewVariable(SortId sort) {
  rule().variables.push_back(scope_->sort(sort).type);
  sorts_.push_back(sort);
  return sorts_.size() - 1;
}

Variable Builder::Emit(Step::Kind kind, uint32_t target, std::span<const Variable> arguments, uint64_t bits,
                       SortId sort, uint32_t fault_point, Bound bound) {
  Key key = {static_cast<uint32_t>(kind), target};
  if (kind == Step::Kind::kLiteral) key.insert(key.end(), {sort, Low(bits), High(bits)});
  key.insert(key.end(), arguments.begin(), arguments.end());
  const auto [known, is_new] = results_.try_emplace(std::move(key), 0);
  if (!is_new && bound.value_or(known->second) == known->second) return known->second;
  const Variable result = bound.has_value() ? *bound : NewVariable(sort);
  if (is_new) known->second = result;
  (in_query_ ? rule().query : rule().actions)
      .push_back({kind, target, {arguments.begin(), arguments.end()}, result, bits, fault_point});
  return result;
}

Variable Builder::Literal(Type type, uint64_t bits, std::string_view text, Bound bound) {
  if (type == Type::kString) {
    const auto [known, is_new] = strings_.try_emplace(text, strings_.size());
    if (is_new) rule().strings.emplace_back(text);
    bits = known->second;
  }
  return Emit(Step::Kind::kLiteral, 0, {}, bits, SortOf(type), 0, bound);
}

Variable Builder::ReadGlobal(const Global& global, Bound bound) {
  return Emit(Step::Kind::kGlobal, global.root, {}, 0, global.sort, 0, bound);
}

Variable Builder::Row(uint32_t op, std::span<const Variable> arguments, SortId output, uint32_t fault_point,
                      Bound bound) {
  return Emit(Step::Kind::kRow, op, arguments, 0, output, fault_point, bound);
}

Variable Builder::Apply(const Overload& overload, std::span<const Variable> arguments, uint32_t fault_point,
                        Bound bound) {
  using rules::Primitive;
  constexpr SortId kBool = SortOf(Type::kBool);
  const auto has = [&](uint32_t flags) { return (overload.flags & flags) != 0; };
  const auto emit = [&](Primitive primitive, std::span<const Variable> inputs, SortId sort, bool last) {
    return Emit(Step::Kind::kPrimitive, static_cast<uint32_t>(primitive), inputs, 0, sort, fault_point,
                last ? bound : Bound());
  };

  if (has(Overload::kFold)) {
    const Type type = scope_->sort(overload.input).type;
    if (arguments.empty()) return Literal(type, 0, "", bound);
    Variable value = arguments.size() == 1 ? Literal(type, 0, "") : arguments[0];
    for (size_t at = arguments.size() == 1 ? 0 : 1; at < arguments.size(); ++at) {
      value = emit(overload.primitive, {{value, arguments[at]}}, overload.output, at + 1 == arguments.size());
    }
    return value;
  }

  absl::InlinedVector<Variable, 3> inputs(arguments.begin(), arguments.end());
  if (has(Overload::kSwap)) std::swap(inputs[0], inputs[1]);
  if (has(Overload::kNegateFirst)) inputs[0] = emit(Primitive::kNot, {{inputs[0]}}, kBool, false);
  if (!has(Overload::kNegate | Overload::kGuard)) {
    return emit(overload.primitive, inputs, overload.OutputFor({{SortAt(inputs[0])}}), true);
  }
  Variable value = emit(overload.primitive, inputs, kBool, false);
  if (has(Overload::kNegate)) value = emit(Primitive::kNot, {{value}}, kBool, !has(Overload::kGuard));
  return has(Overload::kGuard) ? emit(Primitive::kGuard, {{value}}, overload.output, true) : value;
}

void Builder::Effect(Step::Kind kind, uint32_t target, std::span<const Variable> arguments, uint32_t fault_point) {
  rule().actions.push_back(
      {.kind = kind, .target = target, .arguments = {arguments.begin(), arguments.end()}, .fault_point = fault_point});
}

void Builder::Place(Variable eclass, Variable row, uint32_t op, std::span<const Variable> arguments) {
  std::vector<Step>& actions = rule().actions;
  if (actions.empty() || actions.back().kind != Step::Kind::kRow || actions.back().result != row) {
    row = NewVariable(SortAt(row));
    actions.push_back({Step::Kind::kRow, op, {arguments.begin(), arguments.end()}, row});
  }
  Effect(Step::Kind::kPlace, 0, {{eclass, row}});
}

void Builder::DefineGlobal(uint32_t root, Variable value) {
  Effect(Step::Kind::kDefineGlobal, 0, {{value}});
  results_[Key{static_cast<uint32_t>(Step::Kind::kGlobal), root}] = value;
}

uint32_t Builder::AddFaultPoint(Span span, std::string message) {
  compiled_.fault_points.push_back({span, std::move(message)});
  return compiled_.fault_points.size() - 1;
}

}  // namespace knaster::egglog
