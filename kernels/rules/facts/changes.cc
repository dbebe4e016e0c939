#include "kernels/rules/facts/changes.h"

#include "absl/container/inlined_vector.h"
#include "kernels/egraph/index/indexes.h"
#include "kernels/egraph/store/view.h"

namespace knaster::rules {
namespace {

// A smaller relation is as quick with a hash set.
constexpr uint64_t kLeastFactsOfMatrix = 1 << 12;
constexpr uint64_t kLeastCondensed = 1 << 15;

void Empty(Pending& pending) {
  // The next iteration tends to need as much, but a list that is large beside its table would double the memory.
  const uint64_t most_kept = Max<uint64_t>(egraph::kMostKeptItems, pending.table->size() / 4);
  for (TupleList* list : {&pending.tuples, &pending.doomed}) {
    list->size = 0;
    if (list->words.size() > most_kept) list->words = {};
  }
  pending.may_be_known = pending.repairs = false;
  pending.next_condensing = 0;
}

void Discard(Pending& pending) {
  if (pending.table->indexes.has_pending_bits) pending.table->indexes.DropMatrix();
  Empty(pending);
}

// Makes the outcomes part of their tables.
void AdoptOutcomes(AnyDevice& device, std::span<Pending* const> all, Epoch stamp) {
  absl::InlinedVector<egraph::Burial, 4> burials;
  for (Pending* pending : all) {
    FactTable& table = *pending->table;
    const Pending::Outcome& outcome = pending->outcome;
    if (const uint64_t words = table.dead.size(); outcome.kills > 0 && words < WordsFor(table.size())) {
      device.Grow(table.dead, words, WordsFor(table.size()));
      const AnyDevice::Unstoppable unstoppable(device);
      device.FillBytes(table.dead.data() + words, table.dead.size() - words, 0);
    }
    if (!device.ok()) return;
    if (outcome.kills > 0) burials.push_back({&table, table.kills.size});
    table.kills.size += outcome.kills;
    table.facts.size += outcome.facts;
    table.bounds.Include(outcome.bounds);
    table.indexes.has_pending_bits = false;
    if (outcome.facts > 0) table.steps.push_back({stamp, Low(table.size())});
    Empty(*pending);
  }
  if (!burials.empty()) On(device, [&](auto& own) { egraph::Bury(own, burials); });
}

}  // namespace

bool FactLookups::Prepare(AnyDevice& device, const egraph::EGraph& egraph, uint64_t room) {
  for (const FactTable* table : known_) {
    egraph::FactIndexes& indexes = table->indexes;
    if (indexes.has_pending_bits) continue;
    const bool had_matrix = !indexes.matrix.empty();
    const uint64_t most_bits = Min(table->live() * kMostBitsPerFact / 8, room) * 8;
    const bool has_matrix = (had_matrix || table->live() >= kLeastFactsOfMatrix) &&
                            On(device, [&](auto& own) { return FillMatrix(own, *table, nullptr, {}, most_bits); });
    if (!has_matrix) {
      hashed_.push_back(table);
    } else if (!had_matrix && std::ranges::count(hashed_, table) == 0) {
      indexes.DropHashSet();
    }
  }
  known_.clear();
  std::erase_if(hashed_, [](const FactTable* table) { return table->indexes.hashed == table->size(); });
  if (hashed_.empty()) return true;
  std::ranges::sort(hashed_);
  hashed_.erase(std::ranges::unique(hashed_).begin(), hashed_.end());
  uint64_t bytes = 0;
  for (const FactTable* table : hashed_) bytes += BytesToHash(*table);
  if (bytes <= room) On(device, [&](auto& own) { egraph::HashFacts(own, hashed_); });
  ++egraph.indexes->clock;
  hashed_.clear();
  return bytes <= room;
}

KnownFacts KnownOf(const Pending& pending, uint64_t deletes) {
  const FactTable& table = *pending.table;
  KnownFacts known{FactView(table).WithHashSet(table).WithMatrix(table)};
  if (pending.fold == nullptr) return known;
  known.absorption = pending.fold->absorption;
  if (deletes >> table.schema.op % 64 & 1) known.absorption.kind = Absorption::Kind::kNever;
  if (known.absorption.kind == Absorption::Kind::kNever) known.view.slot_count = 0;
  return known;
}

Pending& FactChanges::For(FactTable& table) {
  if (std::exchange(generation_, egraph_.facts.generation) != egraph_.facts.generation) Reset();
  const auto [place, is_new] = all_.try_emplace(table.schema.op);
  if (is_new) {
    const FunctionTraits* function = database_.TraitsOf(table.schema.op);
    place->second = {&table,
                     function != nullptr ? function->fold.get() : nullptr,
                     function != nullptr ? function->number : 0,
                     {table.schema.columns() + (function != nullptr)}};
  }
  return *touched_.emplace_back(&place->second);
}

void FactChanges::Reset() {
  all_.clear();
  touched_.clear();
}

void FactChanges::DiscardAll() {
  for (Pending* pending : touched_) Discard(*pending);
  touched_.clear();
}

void FactChanges::ListDue(bool is_whole) {
  due_.clear();
  std::ranges::sort(touched_, {}, [](const Pending* pending) { return pending->table->schema.op; });
  touched_.erase(std::ranges::unique(touched_).begin(), touched_.end());
  for (Pending* pending : touched_) {
    if (!is_whole) pending->doomed.size = 0;
    if (!is_whole && pending->fold != nullptr) Discard(*pending);
    if (pending->empty()) {
      pending->table->indexes.has_pending_bits = false;
      continue;
    }
    due_.push_back(pending);
    if (pending->fold != nullptr || pending->may_be_known || pending->repairs) lookups_.WantHashSet(*pending->table);
  }
  touched_.clear();
}

bool FactChanges::AdmitUpTo(uint64_t most_new) {
  uint64_t wanted = 0;
  for (const Pending* pending : due_) wanted += pending->outcome.facts - pending->outcome.replacements;
  if (wanted <= most_new) return true;
  for (Pending* pending : due_) {
    Pending::Outcome& outcome = pending->outcome;
    const uint64_t admitted = pending->fold != nullptr ? 0 : Min(outcome.facts, most_new);
    if (admitted < outcome.facts) pending->table->indexes.DropMatrix();
    outcome = {.facts = admitted, .bounds = outcome.bounds};
    most_new -= admitted;
  }
  return false;
}

FactChanges::Settled FactChanges::Settle(AnyDevice& device, bool is_whole, uint64_t most_new) {
  if (touched_.empty()) return {};
  ListDue(is_whole);
  if (due_.empty()) return {};
  lookups_.Prepare(device, egraph_);
  egraph_.status.rewritten |= On(device, [&](auto& own) { return Prepare(own, egraph_, due_); });
  if (!device.ok()) return {};
  Settled settled{.is_cut = !AdmitUpTo(most_new)};
  for (const Pending* pending : due_) {
    const Pending::Outcome& outcome = pending->outcome;
    settled.changed |= outcome.facts > 0;
    settled.fault = Min(settled.fault, outcome.fault);
    egraph_.facts.size += outcome.facts;
    egraph_.facts.live += outcome.facts - outcome.kills;
  }
  egraph_.work.has_new_facts |= settled.changed;
  AdoptOutcomes(device, due_, egraph_.extent.epoch);
  return settled;
}

void FactChanges::Repair(AnyDevice& device) {
  if (egraph_.work.merge_count == 0) return;
  due_.clear();
  for (const auto& [op, table] : egraph_.facts.active) {
    if (table->live() > 0 && table->schema.ColumnsOf(Type::kClass) != 0) due_.push_back(&For(*table));
  }
  if (!due_.empty()) On(device, [&](auto& own) { FindStaleFacts(own, egraph_, due_); });
}

std::vector<uint32_t> FactChanges::Absorb(AnyDevice& device) {
  if (egraph_.facts.active.empty() || egraph_.extent.rows == egraph_.extent.refreshed_rows) return {};
  due_.clear();
  for (const auto& [op, table] : egraph_.facts.active) due_.emplace_back(&For(*table))->may_be_known = true;
  std::ranges::sort(due_, {}, [](const Pending* pending) { return pending->table->schema.op; });
  std::vector<uint32_t> subsumed = On(device, [&](auto& own) { return AbsorbRows(own, egraph_, due_); });
  for (Pending* pending : due_) pending->may_be_known = !pending->empty();
  return subsumed;
}

uint64_t FactChanges::bytes() const {
  uint64_t bytes = 0;
  if (generation_ != egraph_.facts.generation) return 0;
  for (const auto& [op, pending] : all_) {
    bytes += pending.bytes();
    if (!pending.empty()) bytes += pending.table->facts.words.allocated_bytes() / 2;
  }
  return bytes;
}

void SettleLists(AnyDevice& device, const egraph::EGraph& egraph, std::span<Pending* const> all) {
  if (all.empty()) return;
  On(device, [&](auto& own) { Prepare(own, egraph, all); });
  if (device.ok()) AdoptOutcomes(device, all, egraph::kFirstEpoch);
}

bool FactChanges::Overflows(AnyDevice& device, uint64_t most) {
  return std::ranges::any_of(touched_, [&](Pending* pending) {
    return pending->tuples.size > most && CondenseAndCompare(device, *pending, most, /*at_once=*/true);
  });
}

bool CondenseAndCompare(AnyDevice& device, Pending& pending, uint64_t most, bool at_once) {
  if (pending.fold != nullptr && !pending.fold->is_idempotent) return false;
  // A function keeps two values for a key, or all that differ.
  if (pending.fold != nullptr) most = pending.fold->takes_ends && most < UINT64_MAX / 2 ? 2 * most : UINT64_MAX;
  const uint64_t size = pending.tuples.size;
  const uint64_t due = Max(Max(kLeastCondensed, pending.next_condensing), pending.table->size() / 4);
  if (!at_once && size < due && size / 2 <= most) return false;
  On(device, [&](auto& own) { Condense(own, pending); });
  return pending.tuples.size > most;
}

}  // namespace knaster::rules
