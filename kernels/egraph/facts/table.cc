#include "kernels/egraph/facts/table.h"

#include <atomic>

namespace knaster::egraph {
namespace {

uint64_t NewGeneration() {
  static std::atomic<uint64_t> generations = 0;
  return ++generations;
}

}  // namespace

uint64_t FactIndexes::allocated_bytes() const {
  uint64_t bytes = slots.allocated_bytes() + matrix.allocated_bytes();
  for (const auto& [columns, of_pattern] : runs) {
    for (const Part& part : of_pattern.parts) bytes += part.run->allocated_bytes();
  }
  return bytes;
}

FactTable& FactStore::Declare(FactSchema schema, uint32_t wide) {
  FactTable& table = tables[next_number++];
  table.facts = {schema.columns(), wide};
  table.schema = std::move(schema);
  generation = NewGeneration();
  return *(active[table.schema.op] = &table);
}

void FactStore::Relist() {
  generation = NewGeneration();
  active.clear();
  for (auto& [number, table] : tables) {
    if (table.state == FactTable::State::kActive) active[table.schema.op] = &table;
  }
  Recount();
}

void FactStore::Recount() {
  size = live = 0;
  for (const auto& [number, table] : tables) {
    size += table.size();
    if (table.state == FactTable::State::kActive) live += table.live();
  }
}

void FactStore::Purge(bool even_held) {
  std::erase_if(tables, [&](const auto& entry) {
    return entry.second.state == FactTable::State::kUndeclared && (even_held || !entry.second.is_held);
  });
}

uint64_t FactStore::allocated_bytes() const {
  uint64_t bytes = 0;
  for (const auto& [number, table] : tables) {
    bytes += table.facts.words.allocated_bytes() + table.kills.words.allocated_bytes() + table.dead.allocated_bytes() +
             table.steps.size() * sizeof(FactTable::Step);
  }
  return bytes;
}

FactStore Clone(AnyDevice& device, const FactStore& store) {
  // The room beyond the end is what a Redo needs, but what it holds is not.
  const auto clone = [&](const TupleList& list) {
    TupleList copy{list.columns, list.wide, list.size, device.Allocate<uint32_t>(list.words.size())};
    device.Copy(list.words.data(), list.size * list.stride(), copy.words.data());
    return copy;
  };
  FactStore copy{.next_number = store.next_number};
  for (const auto& [number, table] : store.tables) {
    copy.tables[number] = {table.schema,       table.state,        table.is_held,
                           clone(table.facts), clone(table.kills), device.Clone(table.dead),
                           table.steps,        table.bounds};
  }
  if (!copy.tables.empty()) copy.Relist();
  return copy;
}

void TakeOver(AnyDevice& device, FactStore& store) {
  for (auto& [number, table] : store.tables) device.TakeOver(table.facts.words, table.kills.words, table.dead);
}

void ShrinkFacts(AnyDevice& device, FactStore& store) {
  constexpr uint64_t kFewWords = 128;
  for (auto& [number, table] : store.tables) {
    for (TupleList* list : {&table.facts, &table.kills}) {
      const uint64_t used = list->size * list->stride();
      if (list->words.size() <= 2 * used + kFewWords) continue;
      Buffer<uint32_t> smaller = device.Allocate<uint32_t>(used);
      device.Copy(list->words.data(), used, smaller.data());
      if (device.ok()) list->words = std::move(smaller);
    }
  }
}

}  // namespace knaster::egraph
