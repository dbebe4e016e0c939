#include "kernels/rules/compile/emitter.h"

#include <array>
#include <bit>

#include "kernels/rules/run/store.h"

namespace knaster::rules {

using Kind = Step::Kind;

uint32_t Emitter::Emit(Instruction instruction, std::span<const uint32_t> operands) {
  std::vector<uint32_t>& code = program_.code;
  const uint32_t address = code.size();
  instruction.count = instruction.code == Code::kEmit ? 0 : operands.size();
  if (instruction.code == Code::kMake) CountRow(instruction, program_.growth);
  const auto words = std::bit_cast<std::array<uint32_t, Instruction::kWords>>(instruction);
  code.insert(code.end(), words.begin(), words.end());
  code.insert(code.end(), operands.begin(), operands.end());
  return address;
}

uint32_t Emitter::NewRegister(Type type) {
  const bool wide = type != Type::kClass;
  return std::exchange(next_register_, next_register_ + 1 + wide) | (wide ? kWide : 0);
}

uint32_t Emitter::ValueOf(Variable variable) {
  Place& place = places_[variable];
  if (rule_.variables[variable] == Type::kClass) return place.eclass;
  if (place.bits != kNone) return place.bits;
  place.bits = NewRegister(rule_.variables[variable]);
  if (place.constant) {
    Emit({.code = Code::kConstant,
          .target = Low(*place.constant),
          .result = place.bits,
          .extra = High(*place.constant)});
  } else {
    Emit({.code = Code::kLoad, .target = place.eclass, .result = place.bits});
  }
  return place.bits;
}

// Adding 0.0, which a missing operand is, turns -0.0 into 0.0 and changes no other f64.
uint32_t Emitter::Comparable(uint32_t value, Type type) {
  if (type != Type::kF64) return value;
  const uint32_t result = NewRegister(type);
  Emit({.code = Code::kPrimitive, .target = static_cast<uint32_t>(Primitive::kFloatAdd), .result = result},
       std::array{value});
  return result;
}

// A query cannot match a literal that has no class yet. Actions make one.
uint32_t Emitter::ClassOf(Variable variable) {
  if (places_[variable].eclass != kNone) return places_[variable].eclass;
  const uint32_t low = ValueOf(variable) & ~kWide;
  const uint32_t eclass = places_[variable].eclass = NewRegister();
  Emit({.code = in_query_ ? Code::kFind : Code::kMake,
        .flags = Instruction::kLiteralKey,
        .target = egraph::OpOf(rule_.variables[variable]),
        .result = eclass},
       std::array{low, low + 1});
  return eclass;
}

std::vector<uint32_t> Emitter::ClassesOf(std::span<const Variable> variables) {
  std::vector<uint32_t> registers;
  registers.reserve(variables.size());
  for (const Variable variable : variables) registers.push_back(ClassOf(variable));
  return registers;
}

uint32_t Emitter::ColumnFor(Variable variable) {
  return Knows(variable) ? ClassOf(variable) | kCompared : places_[variable].eclass = NewRegister();
}

void Emitter::Evaluate(const Step& step) {
  const Type type = rule_.variables[step.result];
  Place place;
  if (step.kind == Kind::kLiteral) {
    place.constant = type == Type::kString ? scope_.strings[step.bits] : step.bits;
  } else if (step.kind == Kind::kGlobal) {
    place.eclass = NewRegister();
    Emit({.code = Code::kGlobal, .target = step.target, .result = place.eclass});
  } else {
    std::vector<uint32_t> operands;
    operands.reserve(step.arguments.size());
    const auto primitive = static_cast<Primitive>(step.target);
    const bool compares_bits =
        primitive == Primitive::kEqual || primitive == Primitive::kOrderingMin || primitive == Primitive::kOrderingMax;
    for (const Variable argument : step.arguments) {
      const uint32_t value = ValueOf(argument);
      operands.push_back(compares_bits ? Comparable(value, rule_.variables[argument]) : value);
    }
    const uint32_t result = (type == Type::kClass ? place.eclass : place.bits) = NewRegister(type);
    Emit({.code = primitive >= kFirstHostPrimitive ? Code::kHostCall : Code::kPrimitive,
          .flags = in_query_ ? uint8_t{0} : Instruction::kFaults,
          .target = step.target,
          .result = result,
          .extra = step.site},
         operands);
  }
  if (!Knows(step.result)) {
    places_[step.result] = place;
    return;
  }
  const uint32_t known = ValueOf(step.result);
  std::swap(places_[step.result], place);
  const uint32_t computed = ValueOf(step.result);
  places_[step.result] = place;
  Emit({.code = Code::kCompare}, std::array{Comparable(known, type), Comparable(computed, type)});
}

void Emitter::LookUp(const Step& step, uint8_t flags) {
  const std::vector<uint32_t> children = ClassesOf(step.arguments);
  Emit({.code = Code::kFind, .flags = flags, .target = step.target, .result = ColumnFor(step.result)}, children);
}

void Emitter::Scan(const Step& step, uint8_t flags, uint32_t pattern, std::span<const uint32_t> columns) {
  std::vector<Variable> variables = step.arguments;
  variables.push_back(step.result);
  // Nothing may come between a scan and its kBind.
  for (const Variable variable : variables) {
    if (Knows(variable)) ClassOf(variable);
  }
  std::vector<uint32_t> operands;
  for (const uint32_t column : columns) operands.push_back(ClassOf(variables[column]));
  Emit({.code = Code::kScan, .flags = flags, .target = pattern, .result = next_register_}, operands);
  program_.needs.words = Max(program_.needs.words, next_register_ + Candidates::kWords);
  ++program_.needs.scans;
  program_.patterns.push_back(pattern);

  operands.clear();
  for (const Variable argument : step.arguments) operands.push_back(ColumnFor(argument));
  Emit({.code = Code::kBind, .flags = flags, .target = step.target, .result = ColumnFor(step.result)}, operands);
}

uint32_t Emitter::Make(uint32_t op, std::span<const uint32_t> children, uint8_t flags, uint32_t into) {
  const uint32_t result = NewRegister();
  Emit({.code = Code::kMake, .flags = flags, .target = op, .result = result, .extra = into}, children);
  return result;
}

void Emitter::Act(const Step& step, const Step* next) {
  if (step.kind == Kind::kLiteral || step.kind == Kind::kGlobal || step.kind == Kind::kPrimitive) return Evaluate(step);
  Needs& needs = program_.needs;
  std::vector<uint32_t> classes = ClassesOf(step.arguments);
  switch (step.kind) {
    case Kind::kRow:
      if (scope_.functions.contains(step.target)) {
        const uint32_t value = places_[step.result].eclass = NewRegister();
        Emit({.code = Code::kRead, .target = step.target, .result = value, .extra = step.site}, classes);
      } else {
        // A row that is about to be united with a class starts out in it.
        uint32_t into = kNone;
        for (int side = 0; side < 2 && next != nullptr && (next->kind == Kind::kUnion || next->kind == Kind::kPlace);
             ++side) {
          if (next->arguments[side] == step.result) into = places_[next->arguments[1 - side]].eclass;
        }
        places_[step.result].eclass = Make(step.target, classes, 0, into);
      }
      break;
    case Kind::kUnion:
    case Kind::kPlace:
      Emit({.code = Code::kUnion, .target = step.kind == Kind::kPlace, .result = classes[0], .extra = classes[1]});
      ++needs.unions;
      break;
    case Kind::kSet: {
      const uint32_t value = classes.back();
      classes.pop_back();
      const uint32_t row = Make(step.target, classes, Instruction::kFunctionRow | Instruction::kGivesRow, value);
      const uint8_t flags = scope_.functions.at(step.target).idempotent ? Instruction::kIdempotent : 0;
      Emit({.code = Code::kSet, .flags = flags, .target = needs.sets++, .result = row, .extra = value});
      break;
    }
    case Kind::kSubsume:
      Emit({.code = Code::kSubsume, .result = Make(step.target, classes, Instruction::kGivesRow, kNone)});
      ++needs.marks;
      break;
    case Kind::kDelete:
      Emit({.code = Code::kDelete, .target = step.target}, classes);
      ++needs.marks;
      needs.deletes |= uint64_t{1} << step.target % 64;
      break;
    case Kind::kDefineGlobal:
      Emit({.code = Code::kDefineGlobal, .target = scope_.next_root++, .result = classes[0]});
      ++program_.growth.roots;
      break;
    default:
      Emit({.code = Code::kFault, .extra = step.site});
  }
}

void Emitter::EmitActions() {
  in_query_ = false;
  const std::vector<Step>& steps = rule_.actions;
  for (size_t i = 0; i < steps.size(); ++i) Act(steps[i], i + 1 < steps.size() ? &steps[i + 1] : nullptr);
}

void Emitter::EmitOutputs() {
  std::vector<uint32_t> operands;
  operands.reserve(rule_.outputs.size());
  for (const Variable output : rule_.outputs) operands.push_back(ValueOf(output));
  Emit({.code = Code::kEmit, .target = static_cast<uint32_t>(operands.size())}, operands);
}

Program Emitter::Finish() {
  program_.needs.words = DivideUp(Max(program_.needs.words, next_register_), 4) * 4;
  return std::move(program_);
}

Program Emitter::FinishWithActions() {
  Emit({.code = Code::kMatch});
  EmitActions();
  Emit({.code = Code::kEnd});
  return Finish();
}

Program Emitter::FinishWithOutputs() {
  EmitOutputs();
  return Finish();
}

Program Emitter::FinishBlock() {
  EmitActions();
  EmitOutputs();
  return Finish();
}

// A loop over the values, in which the value so far needs no class until the end.
Program Emitter::FinishMerge(const Function& function) {
  constexpr Variable kOld = 0;
  constexpr Variable kNew = 1;
  const auto address = [&]() -> uint32_t { return program_.code.size(); };
  in_query_ = false;
  places_[kOld].eclass = kMergeValue;
  const uint32_t so_far = ValueOf(kOld);
  const Place between_values = function.value == Type::kClass ? Place{.eclass = so_far} : Place{.bits = so_far};
  places_[kOld] = between_values;

  places_[kNew].eclass = NewRegister();
  const uint32_t loop = Emit({.code = Code::kNextValue, .result = places_[kNew].eclass});
  if (!function.has_merge || function.skips_equal) {
    const std::array both = {Comparable(so_far, function.value), Comparable(ValueOf(kNew), function.value)};
    Emit({.code = Code::kJump, .target = loop - address()}, both);
  }
  if (function.has_merge) {
    EmitActions();
    Emit({.code = Code::kMove, .result = so_far}, std::array{ValueOf(rule_.outputs[0])});
    Emit({.code = Code::kJump, .target = loop - address()});
  } else {
    Emit({.code = Code::kFault, .extra = kNone});
  }
  program_.code[loop + offsetof(Instruction, target) / sizeof(uint32_t)] = address() - loop;
  places_[kOld] = between_values;
  Emit({.code = Code::kStore, .result = ClassOf(kOld)});
  return Finish();
}

}  // namespace knaster::rules
