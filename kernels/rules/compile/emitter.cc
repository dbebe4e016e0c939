#include "kernels/rules/compile/emitter.h"

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "kernels/device/bitset.h"
#include "kernels/rules/facts/fold.h"

namespace knaster::rules {

using Kind = Step::Kind;

template <typename Fields>
uint32_t Emitter::Emit(Code code, Fields fields, const Operands& operands, uint8_t flags) {
  std::vector<uint32_t>& words = program_.code;
  const uint32_t address = words.size();
  // Outputs may be more than `count` can say.
  const size_t count = std::is_same_v<Fields, OutputFields> ? 0 : operands.size();
  Instruction instruction{code, flags, static_cast<uint16_t>(count)};
  static_assert(sizeof fields <= sizeof instruction.fields);
  if constexpr (!std::is_empty_v<Fields>) std::memcpy(instruction.fields, &fields, sizeof fields);
  const auto head = std::bit_cast<std::array<uint32_t, Instruction::kWords>>(instruction);
  words.insert(words.end(), head.begin(), head.end());
  words.insert(words.end(), operands.begin(), operands.end());
  return address;
}

Register Emitter::NewRegister(Type type) {
  const bool wide = type != Type::kClass;
  return Register(std::exchange(next_register_, next_register_ + 1 + wide) | (wide ? kWide : 0));
}

Register Emitter::ValueOf(Variable variable) {
  Place& place = places_[variable];
  if (rule_.variables[variable] == Type::kClass) return place.eclass;
  if (place.bits != kNoRegister) return place.bits;
  place.bits = NewRegister(rule_.variables[variable]);
  if (place.constant) {
    Emit(Code::kConstant, ConstantFields{place.bits, Low(*place.constant), High(*place.constant)});
  } else {
    Emit(Code::kLoad, CopyFields{place.bits}, {place.eclass});
  }
  return place.bits;
}

// Adding 0.0, which a missing operand is, turns -0.0 into 0.0 and changes no other f64.
Register Emitter::Comparable(Register value, Type type) {
  if (type != Type::kF64) return value;
  const Register result = NewRegister(type);
  Emit(Code::kPrimitive, CallFields{result, static_cast<uint32_t>(Primitive::kFloatAdd), 0}, {value});
  return result;
}

// A query cannot match a literal that has no class yet. Actions make one.
Register Emitter::ClassOf(Variable variable) {
  if (places_[variable].eclass != kNoRegister) return places_[variable].eclass;
  const uint32_t low = ValueOf(variable) & ~kWide;
  const Operands words = {Register(low), Register(low + 1)};
  const uint32_t op = egraph::OpOf(rule_.variables[variable]);
  if (!in_query_) return places_[variable].eclass = Make(op, words, Instruction::kLiteralKey, kNoRegister);
  const Register eclass = places_[variable].eclass = NewRegister();
  Emit(Code::kFind, RowFields{op, eclass}, words, Instruction::kLiteralKey);
  return eclass;
}

Emitter::Operands Emitter::ClassesOf(std::span<const Variable> variables) {
  Operands registers;
  for (const Variable variable : variables) registers.push_back(ClassOf(variable));
  return registers;
}

Register Emitter::ColumnFor(Variable variable) {
  return Knows(variable) ? Register(ClassOf(variable) | kCompared) : places_[variable].eclass = NewRegister();
}

Emitter::Place Emitter::Call(const Step& step) {
  const Type type = rule_.variables[step.result];
  auto primitive = static_cast<Primitive>(step.target);
  Operands operands;
  for (const Variable argument : step.arguments) {
    const Register value = ValueOf(argument);
    operands.push_back(ComparesFloats(rule_, step) ? Comparable(value, Type::kF64) : value);
  }
  // The numbers of strings depend on the order in which the host has met them.
  if (Orders(step) && type == Type::kString) {
    primitive = primitive == Primitive::kOrderingMin ? Primitive::kStringMin : Primitive::kStringMax;
  }
  Place place;
  const Register result = (type == Type::kClass ? place.eclass : place.bits) = NewRegister(type);
  program_.needs.calls_host |= primitive >= kFirstHostPrimitive;
  Emit(primitive >= kFirstHostPrimitive ? Code::kHostCall : Code::kPrimitive,
       CallFields{result, static_cast<uint32_t>(primitive), step.fault_point}, operands,
       in_query_ ? 0 : Instruction::kFaults);
  return place;
}

void Emitter::Evaluate(const Step& step) {
  const Type type = rule_.variables[step.result];
  Place place;
  if (step.kind == Kind::kLiteral) {
    place.constant = type == Type::kString ? context_.strings[step.bits] : step.bits;
  } else if (step.kind == Kind::kGlobal) {
    place.eclass = NewRegister();
    Emit(Code::kGlobal, RootFields{place.eclass, step.target});
  } else {
    place = Call(step);
  }
  if (!Knows(step.result)) {
    places_[step.result] = place;
    return;
  }
  const Register known = ValueOf(step.result);
  std::swap(places_[step.result], place);
  const Register computed = ValueOf(step.result);
  places_[step.result] = place;
  Emit(Code::kCompare, {}, {Comparable(known, type), Comparable(computed, type)});
}

void Emitter::LookUp(const Step& step, uint8_t flags) {
  if (const egraph::FactTable* table = context_.facts.Find(step.target)) {
    return TakeFact(Code::kFindFact, step, table->schema, FactOperands(step, table->schema), flags);
  }
  const Operands children = ClassesOf(step.arguments);
  Emit(Code::kFind, RowFields{step.target, ColumnFor(step.result)}, children, flags);
}

void Emitter::EmitScan(const Operands& key, uint8_t flags, Program::ScanPlace place) {
  place.address = Emit(Code::kScan, ScanFields{0, next_register_}, key, flags);
  place.takes_new_rows = flags & Instruction::kNewRow;
  program_.scans.push_back(place);
  program_.needs.words = Max(program_.needs.words, next_register_ + Candidates::kWords);
  ++program_.needs.scans;
}

void Emitter::Scan(const Step& step, uint8_t flags, const egraph::Pattern& pattern) {
  if (const egraph::FactTable* table = context_.facts.Find(step.target)) return ScanFacts(step, flags, table->schema);
  const auto variable_in = [&](uint32_t column) {
    return column == pattern.arity ? step.result : step.arguments[column];
  };
  // Nothing may come between a scan and its kBind.
  for (uint32_t column = 0; column <= pattern.arity; ++column) {
    if (Knows(variable_in(column))) ClassOf(variable_in(column));
  }
  Operands operands;
  for (uint32_t i = 0; i < pattern.count; ++i) operands.push_back(ClassOf(variable_in(pattern.columns[i])));
  EmitScan(operands, flags, {.pattern = pattern});
  operands.clear();
  for (const Variable argument : step.arguments) operands.push_back(ColumnFor(argument));
  Emit(Code::kBind, RowFields{step.target, ColumnFor(step.result)}, operands, flags);
}

Register Emitter::Make(uint32_t op, const Operands& children, uint8_t flags, Register into) {
  const Register result = NewRegister();
  if (flags & Instruction::kKeepsRow) NewRegister();
  Emit(Code::kMake, MakeFields{{op, result}, into}, children, flags);
  Needs& needs = program_.needs;
  const bool is_literal = flags & Instruction::kLiteralKey;
  needs.growth.AddRow(is_literal ? 0 : children.size(), into == kNoRegister, is_literal);
  if (!is_literal) needs.op_bound = Max(needs.op_bound, uint64_t{op} + 1);
  return result;
}

// A row that is about to be united with a class starts out in it.
void Emitter::Construct(const Step& step, const Operands& children, const Step* next) {
  const bool is_placed = next != nullptr && next->kind == Kind::kPlace;
  Register into = kNoRegister;
  for (int side = 0; side < 2 && (is_placed || (next != nullptr && next->kind == Kind::kUnion)); ++side) {
    if (next->arguments[side] == step.result) into = places_[next->arguments[1 - side]].eclass;
  }
  places_[step.result].eclass = Make(step.target, children, is_placed ? Instruction::kKeepsRow : 0, into);
}

void Emitter::Act(const Step& step, const Step* next) {
  if (step.kind == Kind::kLiteral || step.kind == Kind::kGlobal || step.kind == Kind::kPrimitive) return Evaluate(step);
  const bool is_call = step.kind == Kind::kRow || step.kind == Kind::kSet || step.kind == Kind::kDelete;
  if (const egraph::FactTable* table = is_call ? context_.facts.Find(step.target) : nullptr) {
    return ActOnFacts(step, table->schema);
  }
  Needs& needs = program_.needs;
  Operands classes = ClassesOf(step.arguments);
  switch (step.kind) {
    case Kind::kRow:
      if (context_.database.TraitsOf(step.target) == nullptr) return Construct(step, classes, next);
      Emit(Code::kRead, ReadFields{{step.target, places_[step.result].eclass = NewRegister()}, step.fault_point},
           classes);
      break;
    case Kind::kUnion:
    case Kind::kPlace:
      Emit(step.kind == Kind::kPlace ? Code::kPlace : Code::kUnion, PairFields{classes[0], classes[1]});
      ++needs.unions;
      break;
    case Kind::kSet: {
      const Register value = classes.back();
      classes.pop_back();
      const Register call = Make(step.target, classes, Instruction::kFunctionRow | Instruction::kKeepsRow, value);
      Emit(Code::kSet, SetFields{call, value, needs.sets++}, order_ != kNoRegister ? Operands{order_} : Operands(),
           context_.database.TraitsOf(step.target)->ignores_own_value ? Instruction::kIdempotent : 0);
      break;
    }
    case Kind::kSubsume:
      Emit(Code::kSubsume, {}, {Make(step.target, classes, Instruction::kKeepsRow, kNoRegister)});
      ++needs.removals;
      break;
    case Kind::kDelete:
      Emit(Code::kDelete, RowFields{step.target, kNoRegister}, classes);
      ++needs.removals;
      needs.deletes |= uint64_t{1} << step.target % 64;
      break;
    case Kind::kDefineGlobal:
      Emit(Code::kDefineGlobal, RootFields{classes[0], context_.next_root++});
      ++needs.growth.roots;
      break;
    default:
      Emit(Code::kFault, FaultFields{step.fault_point});
  }
}

Register Emitter::FactColumnFor(Variable variable, bool is_boxed) {
  if (is_boxed || rule_.variables[variable] == Type::kClass) return ColumnFor(variable);
  return Knows(variable) ? Register(ValueOf(variable) | kCompared)
                         : places_[variable].bits = NewRegister(rule_.variables[variable]);
}

Emitter::Operands Emitter::FactOperands(const Step& step, const egraph::FactSchema& schema) {
  Operands operands;
  for (const Variable argument : step.arguments)
    operands.push_back(AsInColumn(argument, egraph::HasColumn(schema.boxed(), operands.size())));
  return operands;
}

void Emitter::EmitFact(Code code, uint32_t op, FactFields fields, const Operands& operands, uint8_t flags) {
  program_.facts.push_back({Emit(code, fields, operands, flags), op});
}

// A result that is known is compared afterwards, since it may be either zero of an f64.
void Emitter::TakeFact(Code code, const Step& step, const egraph::FactSchema& schema, const Operands& keys,
                       uint8_t flags) {
  const Type type = rule_.variables[step.result];
  const Register result = NewRegister(type);
  EmitFact(code, schema.op, {0, result, {step.fault_point}}, keys, flags);
  if (Knows(step.result)) {
    Emit(Code::kCompare, {}, {Comparable(ValueOf(step.result), type), Comparable(result, type)});
  } else {
    (type == Type::kClass ? places_[step.result].eclass : places_[step.result].bits) = result;
  }
}

void Emitter::ScanFacts(const Step& step, uint8_t flags, const egraph::FactSchema& schema) {
  const uint32_t boxed = schema.boxed();
  Operands operands;
  uint32_t columns = 0;
  for (uint32_t column = 0; column < schema.columns(); ++column) {
    const Variable variable = column < schema.keys ? step.arguments[column] : step.result;
    if (!Knows(variable) || (column == schema.keys && schema.types[column] == Type::kF64)) continue;
    columns |= BitOf(column);
    operands.push_back(AsInColumn(variable, egraph::HasColumn(boxed, column)));
  }
  EmitScan(operands, flags, {.pattern = {.op = schema.op}, .fact_columns = columns});
  operands.clear();
  for (const Variable argument : step.arguments)
    operands.push_back(FactColumnFor(argument, egraph::HasColumn(boxed, operands.size())));
  TakeFact(Code::kBindFact, step, schema, operands, flags);
}

void Emitter::ScanList(std::span<const Variable> variables, uint32_t boxed, bool in_order) {
  EmitScan({}, 0, {.pattern = {.op = Program::kList}, .fact_columns = 0});
  Operands operands;
  for (const Variable variable : variables)
    operands.push_back(FactColumnFor(variable, egraph::HasColumn(boxed, operands.size())));
  if (in_order) order_ = NewRegister();
  EmitFact(Code::kBindFact, Program::kList, {0, order_, {}}, operands);
}

void Emitter::ActOnFacts(const Step& step, const egraph::FactSchema& schema) {
  const Operands operands = FactOperands(step, schema);
  if (step.kind == Kind::kRow && schema.is_function())
    return TakeFact(Code::kFindFact, step, schema, operands, Instruction::kFaults);
  Needs& needs = program_.needs;
  ++needs.facts;
  needs.fact_words = Max(needs.fact_words, schema.columns() + 1);
  if (step.kind == Kind::kDelete) {
    needs.deletes |= uint64_t{1} << step.target % 64;
    return EmitFact(Code::kRetract, schema.op, {0, kNoRegister, {}}, operands);
  }
  const bool is_ordered = step.kind == Kind::kSet && !context_.database.TraitsOf(step.target)->fold->is_commutative;
  EmitFact(Code::kInsert, schema.op, {0, is_ordered ? order_ : kNoRegister, {is_ordered ? needs.sets : kNone}},
           operands);
  needs.sets += step.kind == Kind::kSet;
  // A fact has no class. Whoever needs one has made rows of the table.
  if (step.kind == Kind::kRow) places_[step.result].eclass = Register(kAddressWord);
}

bool Emitter::IsRewrite() const {
  const auto is_class = [&](Variable variable) { return rule_.variables[variable] == Type::kClass; };
  const auto unites = [](const Step& step) { return step.kind == Kind::kUnion || step.kind == Kind::kPlace; };
  const auto builds_or_unites = [&](const Step& step) {
    if (step.kind == Kind::kRow) {
      return context_.database.TraitsOf(step.target) == nullptr && context_.facts.Find(step.target) == nullptr;
    }
    if (step.kind == Kind::kPrimitive) return std::ranges::none_of(step.arguments, is_class);
    return step.kind == Kind::kLiteral || step.kind == Kind::kGlobal || unites(step);
  };
  return std::ranges::any_of(rule_.actions, unites) && std::ranges::all_of(rule_.actions, builds_or_unites);
}

void Emitter::EmitActions() {
  in_query_ = false;
  const std::vector<Step>& steps = rule_.actions;
  for (size_t i = 0; i < steps.size(); ++i) Act(steps[i], i + 1 < steps.size() ? &steps[i + 1] : nullptr);
}

void Emitter::EmitOutputs(Code code) {
  Operands operands;
  for (const Variable output : rule_.outputs) operands.push_back(ValueOf(output));
  Emit(code, OutputFields{static_cast<uint32_t>(operands.size())}, operands);
}

Program Emitter::Finish() {
  program_.needs.words = DivideUp(Max(program_.needs.words, next_register_), 4) * 4;
  return std::move(program_);
}

Program Emitter::FinishWithActions() {
  program_.is_rewrite = IsRewrite();
  Emit(Code::kMatch);
  EmitActions();
  Emit(Code::kEnd);
  return Finish();
}

Program Emitter::FinishWithOutputs() {
  EmitOutputs(Code::kEmit);
  return Finish();
}

Program Emitter::FinishBlock() {
  EmitActions();
  EmitOutputs(Code::kReturn);
  return Finish();
}

// A loop over the values, in which the value so far needs no class until the end.
Program Emitter::FinishMerge(const Function& function) {
  constexpr Variable kOld = 0;
  constexpr Variable kNew = 1;
  const auto distance_to = [&](uint32_t address) { return static_cast<int32_t>(address - program_.code.size()); };
  in_query_ = false;
  places_[kOld].eclass = Register(kMergeValue);
  const Register so_far = ValueOf(kOld);
  const Place between_values = function.value == Type::kClass ? Place{.eclass = so_far} : Place{.bits = so_far};
  places_[kOld] = between_values;
  places_[kNew].eclass = NewRegister();
  const uint32_t loop = Emit(Code::kNextValue, NextValueFields{{}, places_[kNew].eclass});
  if (!function.has_merge || function.skips_equal) {
    const Operands both = {Comparable(so_far, function.value), Comparable(ValueOf(kNew), function.value)};
    Emit(Code::kJump, JumpFields{distance_to(loop)}, both);
  }
  if (function.has_merge) {
    EmitActions();
    Emit(Code::kMove, CopyFields{so_far}, {ValueOf(rule_.outputs[0])});
    Emit(Code::kJump, JumpFields{distance_to(loop)});
  } else {
    Emit(Code::kFault, FaultFields{kNone});
  }
  FieldAt(program_.code, loop) = -distance_to(loop);
  places_[kOld] = between_values;
  Emit(Code::kStore, {}, {ClassOf(kOld)});
  return Finish();
}

}  // namespace knaster::rules
