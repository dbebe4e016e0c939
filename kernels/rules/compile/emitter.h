// Writes the code of code.h for one rule, block or merge, and keeps track of where its variables are.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernels/rules/compile/code.h"
#include "kernels/rules/rule.h"

namespace knaster::rules {

struct Program {
  std::vector<uint32_t> code;
  Needs needs;
  // The most that one frame adds.
  Growth growth;
  // Those that its scans read.
  std::vector<uint32_t> patterns;
};

struct FunctionFacts {
  uint32_t stratum = 0;
  bool idempotent = false;
};

// What a rule's steps refer to.
struct Scope {
  // By op.
  const absl::flat_hash_map<uint32_t, FunctionFacts>& functions;
  // The numbers of the rule's strings.
  std::span<const uint64_t> strings;
  uint32_t next_root = 0;
};

class Emitter {
 public:
  Emitter(const Rule& rule, const Scope& scope, uint32_t first_register = kHeaderWords)
      : rule_(rule), scope_(scope), places_(rule.variables.size()), next_register_(first_register) {}

  bool Knows(Variable variable) const { return places_[variable].IsKnown(); }

  // A literal, a global or a primitive. In a query it is compared with its result, if that is known.
  void Evaluate(const Step& step);

  // The rows of a query. A scan goes by `columns`, which must be known, and a lookup by all the children.
  void LookUp(const Step& step, uint8_t flags);
  void Scan(const Step& step, uint8_t flags, uint32_t pattern, std::span<const uint32_t> columns);

  // These end the code, and the first two a query too.
  Program FinishWithActions();
  Program FinishWithOutputs();
  Program FinishBlock();
  Program FinishMerge(const Function& function);

 private:
  // A literal's variable may be in both kinds of register, and a constant in neither until it is needed.
  struct Place {
    bool IsKnown() const { return eclass != kNone || bits != kNone || constant.has_value(); }

    uint32_t eclass = kNone;
    uint32_t bits = kNone;
    std::optional<uint64_t> constant;
  };

  // Returns its address.
  uint32_t Emit(Instruction instruction, std::span<const uint32_t> operands = {});
  uint32_t NewRegister(Type type = Type::kClass);
  uint32_t ValueOf(Variable variable);
  // A register whose bits are equal exactly when the values are.
  uint32_t Comparable(uint32_t value, Type type);
  uint32_t ClassOf(Variable variable);
  std::vector<uint32_t> ClassesOf(std::span<const Variable> variables);
  uint32_t ColumnFor(Variable variable);
  uint32_t Make(uint32_t op, std::span<const uint32_t> children, uint8_t flags, uint32_t into);
  void Act(const Step& step, const Step* next);
  void EmitActions();
  void EmitOutputs();
  Program Finish();

  const Rule& rule_;
  Scope scope_;
  std::vector<Place> places_;
  uint32_t next_register_;
  bool in_query_ = true;
  Program program_;
};

}  // namespace knaster::rules
