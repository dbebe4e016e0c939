// Writes the code of code.h for one rule, block or merge, and keeps track of where its variables are.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "kernels/egraph/index/indexes.h"
#include "kernels/rules/compile/code.h"
#include "kernels/rules/database.h"
#include "kernels/rules/rule.h"

namespace knaster::rules {

struct Program {
  struct ScanPlace {
    uint32_t address;
    egraph::Pattern pattern;
    bool takes_new_rows;
    // For the facts of the pattern's op: the columns that it goes by.
    std::optional<uint32_t> fact_columns;
  };

  // An instruction with FactFields.
  struct FactPlace {
    uint32_t address;
    uint32_t op;
  };

  // Where the code of a step of the query begins.
  struct StepPlace {
    uint32_t address;
    uint32_t step;
  };

  // In place of an op: the list that the program is run on.
  static constexpr uint32_t kList = kNone;

  std::vector<uint32_t> code;
  Needs needs;
  std::vector<ScanPlace> scans;
  std::vector<FactPlace> facts;
  std::vector<StepPlace> steps;
  // Its actions only build terms and unite them, so they come to the same for any two classes that get merged.
  bool is_rewrite = false;
};

// For a field that is filled in later.
inline uint32_t& FieldAt(std::vector<uint32_t>& code, uint32_t address, size_t offset = 0) {
  return code[address + (offsetof(Instruction, fields) + offset) / sizeof(uint32_t)];
}

// What a rule's steps refer to.
struct Context {
  const Database& database;
  const egraph::FactStore& facts;
  // The numbers of the rule's strings.
  std::span<const uint64_t> strings;
  uint32_t next_root = 0;
};

class Emitter {
 public:
  Emitter(const Rule& rule, const Context& context, uint32_t first_register = kHeaderWords)
      : rule_(rule), context_(context), places_(rule.variables.size()), next_register_(first_register) {}

  bool Knows(Variable variable) const { return places_[variable].IsKnown(); }

  // The code that follows is that of a step of the query.
  void BeginStep(uint32_t step) { program_.steps.push_back({Low(program_.code.size()), step}); }

  // In place of the query: a frame for each tuple of a list, whose columns are the variables. With `in_order`, the sets
  // of different tuples are merged in the order of the list.
  void ScanList(std::span<const Variable> variables, uint32_t boxed, bool in_order);

  // A literal, a global or a primitive. In a query it is compared with its result, if that is known.
  void Evaluate(const Step& step);

  // The rows of a query. A scan goes by the pattern's columns, which must be known, and a lookup by all the children.
  void LookUp(const Step& step, uint8_t flags);
  void Scan(const Step& step, uint8_t flags, const egraph::Pattern& pattern);

  // These end the code, and the first two a query too.
  Program FinishWithActions();
  Program FinishWithOutputs();
  Program FinishBlock();
  Program FinishMerge(const Function& function);

 private:
  using Operands = absl::InlinedVector<Register, 4>;

  // A literal's variable may be in both kinds of register, and a constant in neither until it is needed.
  struct Place {
    bool IsKnown() const { return eclass != kNoRegister || bits != kNoRegister || constant.has_value(); }

    Register eclass = kNoRegister;
    Register bits = kNoRegister;
    std::optional<uint64_t> constant;
  };

  struct NoFields {};

  // Returns its address.
  template <typename Fields = NoFields>
  uint32_t Emit(Code code, Fields fields = {}, const Operands& operands = {}, uint8_t flags = 0);
  Register NewRegister(Type type = Type::kClass);
  Register ValueOf(Variable variable);
  // A register whose bits are equal exactly when the values are.
  Register Comparable(Register value, Type type);
  Register ClassOf(Variable variable);
  Operands ClassesOf(std::span<const Variable> variables);
  Register ColumnFor(Variable variable);
  Register AsInColumn(Variable variable, bool is_boxed) { return is_boxed ? ClassOf(variable) : ValueOf(variable); }
  Register FactColumnFor(Variable variable, bool is_boxed);
  Operands FactOperands(const Step& step, const egraph::FactSchema& schema);
  void EmitScan(const Operands& key, uint8_t flags, Program::ScanPlace place);
  void EmitFact(Code code, uint32_t op, FactFields fields, const Operands& operands, uint8_t flags = 0);
  void TakeFact(Code code, const Step& step, const egraph::FactSchema& schema, const Operands& keys, uint8_t flags);
  void ScanFacts(const Step& step, uint8_t flags, const egraph::FactSchema& schema);
  void ActOnFacts(const Step& step, const egraph::FactSchema& schema);
  Place Call(const Step& step);
  Register Make(uint32_t op, const Operands& children, uint8_t flags, Register into);
  void Construct(const Step& step, const Operands& children, const Step* next);
  void Act(const Step& step, const Step* next);
  bool IsRewrite() const;
  void EmitActions();
  void EmitOutputs(Code code);
  Program Finish();

  const Rule& rule_;
  Context context_;
  std::vector<Place> places_;
  uint32_t next_register_;
  bool in_query_ = true;
  Register order_ = kNoRegister;
  Program program_;
};

}  // namespace knaster::rules
