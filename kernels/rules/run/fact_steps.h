// The instructions of code.h that work on fact tables, for machine.h.
#pragma once

#include "kernels/rules/facts/effects.h"
#include "kernels/rules/run/frames.h"

namespace knaster::rules {

// An instruction with FactFields, decoded.
struct FactStep {
  KNASTER_HD FactStep(const Instruction& instruction, const KnownFacts* tables)
      : at(&instruction), fields(at->As<FactFields>()), known(tables[fields.table]) {}

  KNASTER_HD auto OperandsOf(const uint32_t* frame) const {
    return [frame, operands = at->Operands()](uint32_t i) { return ValueOf(frame, operands[i]); };
  }
  KNASTER_HD uint64_t HashOf(const uint32_t* frame) const { return known.view.HashOf(OperandsOf(frame)); }
  KNASTER_HD uint32_t Find(const uint32_t* frame) const { return known.view.Find(HashOf(frame), OperandsOf(frame)); }

  // As Machine::Admits.
  KNASTER_HD bool Admits(uint32_t fact, uint32_t* frame) const {
    const bool is_new = fact >= fields.first_new;
    frame[kRuleWord] |= uint32_t{is_new} * kFresh;
    return !(at->flags & (is_new ? Instruction::kOldRow : Instruction::kNewRow));
  }

  KNASTER_HD void TakeResult(uint32_t fact, uint32_t* frame) const {
    if (fields.result == kNoRegister) return;
    SetValue(frame, fields.result, fields.result & kWide ? known.view.tuples.Get(fact, known.view.keys) : fact);
  }

  KNASTER_HD bool Bind(uint32_t fact, uint32_t* frame) const {
    if (!known.view.IsLive(fact) || !Admits(fact, frame)) return false;
    for (uint32_t i = 0; i < at->count; ++i) {
      const Register operand = at->Operands()[i];
      const uint64_t value = known.view.tuples.Get(fact, i);
      if (!(operand & kCompared)) {
        SetValue(frame, operand, value);
      } else if (ValueOf(frame, Register(operand & ~kCompared)) != value) {
        return false;
      }
    }
    TakeResult(fact, frame);
    return true;
  }

  // Writes the entry of a kInsert.
  KNASTER_HD void Insert(const uint32_t* frame, const RuleSettings* rules, uint64_t* entry) const {
    uint32_t order = 0;
    if (fields.result != kNoRegister) {
      order = frame[fields.result];
    } else if (fields.number != kNone) {
      order = rules[frame[kRuleWord] & ~kFresh].first_set + fields.number;
    }
    entry[0] = Pack(fields.table, order);
    for (uint32_t i = 0; i < at->count; ++i) entry[i + 1] = ValueOf(frame, at->Operands()[i]);
  }

  const Instruction* at;
  FactFields fields;
  const KnownFacts& known;
};

}  // namespace knaster::rules
