#include "kernels/rules/run/fact_uses.h"

namespace knaster::rules {

void FactUses::Clear() {
  uses_.clear();
  place_of_use_.clear();
}

void FactUses::Add(const Program& program, Epoch since, const FactTable* list, std::vector<uint32_t>& code,
                   uint32_t address) {
  for (const Program::FactPlace& place : program.facts) {
    const FactTable* table = place.op == Program::kList ? list : egraph_.facts.Find(place.op);
    const Instruction instruction = *InstructionAt(program.code.data(), place.address);
    const auto [use, is_new] = place_of_use_.try_emplace({table, instruction.code}, uses_.size());
    if (is_new) uses_.push_back({table, instruction.code});
    FieldAt(code, address + place.address) = use->second;
    if (instruction.code > Code::kFindFact || (instruction.flags & Instruction::kFaults)) continue;
    FieldAt(code, address + place.address, offsetof(FactFields, first_new)) =
        place.op == Program::kList ? 0 : table->FirstAfter(since);
  }
}

bool FactUses::has_lookups() const {
  return std::ranges::any_of(uses_, [](const Use& use) { return use.code != Code::kBindFact; });
}

bool FactUses::Prepare(AnyDevice& device, uint64_t deletes, uint64_t room, uint64_t most_facts) {
  if (uses_.empty()) return true;
  deletes_ = deletes;
  most_facts_ = most_facts;
  targets_.clear();
  for (const auto& [table, code] : uses_) {
    targets_.push_back(code > Code::kFindFact ? &changes_.For(*egraph_.facts.Find(table->schema.op)) : nullptr);
    if (code == Code::kInsert) lookups_.WantKnown(*table);
    if (code == Code::kFindFact || code == Code::kRetract) lookups_.WantHashSet(*table);
  }
  if (!lookups_.Prepare(device, egraph_, room)) return false;
  Show(device);
  return true;
}

void FactUses::Show(AnyDevice& device) {
  staged_.clear();
  for (size_t i = 0; i < uses_.size(); ++i) {
    const auto& [table, code] = uses_[i];
    staged_.push_back(code == Code::kInsert ? KnownOf(*targets_[i], deletes_) : KnownFacts{FactView(*table)});
    if (code == Code::kFindFact || code == Code::kRetract) staged_.back().view.WithHashSet(*table);
  }
  device.Grow(loaded_, 0, staged_.size());
  device.Write<KnownFacts>(staged_, loaded_.data());
}

void FactUses::Attach(Job& job) {
  job.tables = loaded_.data();
  job.receiver = this;
}

bool FactUses::Receive(AnyDevice& device, FactEffects effects, uint64_t count) {
  On(device, [&](auto& own) { Distribute(own, effects, count, targets_); });
  bool has_condensed = false;
  for (Pending* target : targets_) {
    if (target == nullptr || !device.ok()) continue;
    const uint32_t* before = target->tuples.words.data();
    if (CondenseAndCompare(device, *target, most_facts_)) return false;
    has_condensed |= before != target->tuples.words.data();
  }
  // A table may have got a matrix, or lost it.
  if (has_condensed) Show(device);
  return true;
}

}  // namespace knaster::rules
