#include "server/catalog/problem_names.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "base/status_macros.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

constexpr std::string_view kZeroFact = "0";

std::string LocalKey(uint32_t procedure, std::string_view name) {
  return absl::StrCat(std::string_view(reinterpret_cast<const char*>(&procedure), sizeof procedure), name);
}

// The last procedure that begins at or before `place`.
uint32_t OwnerOf(const std::vector<uint64_t>& firsts, uint64_t place) {
  return std::ranges::upper_bound(firsts, place) - firsts.begin() - 1;
}

absl::Status Taken(std::string_view name, std::string_view owner) {
  return absl::InvalidArgumentError(absl::StrCat(Quote(name), " is already the name of ", owner));
}

}  // namespace

ProblemNames::ProblemNames(MemoryBudget& host_budget)
    : procedures(std::make_shared<NameTable>(host_budget, NameTable::Use::kIdentifies)),
      nodes(std::make_shared<NameTable>(host_budget, NameTable::Use::kIdentifies)),
      memory_(host_budget),
      globals_(host_budget, NameTable::Use::kIdentifies),
      local_facts_(host_budget, NameTable::Use::kIdentifies) {}

absl::Status ProblemNames::SetCounts(uint32_t global_count, std::span<const uint32_t> node_counts,
                                     std::span<const uint32_t> local_fact_counts) {
  KNASTER_RETURN_IF_ERROR(memory_.Add(2 * node_counts.size() * sizeof(uint64_t)));
  global_count_ = global_count;
  first_nodes_.reserve(node_counts.size() + 1);
  first_local_facts_.reserve(node_counts.size() + 1);
  for (const uint32_t count : node_counts) first_nodes_.push_back(node_count() + count);
  for (const uint32_t count : local_fact_counts) first_local_facts_.push_back(local_fact_count() + count);
  return absl::OkStatus();
}

absl::Status ProblemNames::AddGlobal(std::string_view name) {
  if (name == kZeroFact) return Taken(name, "the zero fact");
  if (globals_.IdOf(name).has_value()) return Taken(name, "a global");
  return globals_.Add(globals_.size(), name);
}

absl::Status ProblemNames::AddLocalFact(std::string_view name) {
  if (name == kZeroFact) return Taken(name, "the zero fact");
  if (globals_.IdOf(name).has_value()) return Taken(name, "a global");
  const uint32_t place = local_facts_.size();
  const std::string key = LocalKey(OwnerOf(first_local_facts_, place), name);
  if (key.size() > NameTable::kLongestName) {
    return absl::InvalidArgumentError(absl::StrCat(Quote(name), " is longer than the limit of ",
                                                   NameTable::kLongestName - sizeof(uint32_t), " bytes"));
  }
  if (local_facts_.IdOf(key).has_value()) return Taken(name, "a fact of the same procedure");
  return local_facts_.Add(place, key);
}

uint64_t ProblemNames::size_bytes() const {
  return memory_.bytes() + procedures->size_bytes() + nodes->size_bytes() + globals_.size_bytes() +
         local_facts_.size_bytes();
}

uint32_t ProblemNames::ProcedureOf(uint32_t node) const { return OwnerOf(first_nodes_, node); }

std::string ProblemNames::NameOfFact(uint32_t procedure, uint32_t fact) const {
  if (fact == 0 || !has_fact_names()) return absl::StrCat(fact);
  if (fact <= global_count_) return globals_.NameOf(fact - 1).value_or("");
  return NameOfLocalFact(first_local_facts_[procedure] + (fact - global_count_ - 1));
}

std::string ProblemNames::NameOfLocalFact(uint32_t place) const {
  return local_facts_.NameOf(place).value_or("").erase(0, sizeof(uint32_t));
}

std::optional<uint32_t> ProblemNames::FactNamed(uint32_t procedure, std::string_view name) const {
  if (name == kZeroFact) return 0;
  const uint64_t first = first_local_facts_[procedure];
  if (!has_fact_names()) {
    uint32_t fact = 0;
    const bool exists = absl::SimpleAtoi(name, &fact) && absl::StrCat(fact) == name &&
                        fact <= global_count_ + first_local_facts_[procedure + 1] - first;
    return exists ? std::optional(fact) : std::nullopt;
  }
  if (const std::optional<uint32_t> global = globals_.IdOf(name)) return *global + 1;
  const std::optional<uint32_t> place = local_facts_.IdOf(LocalKey(procedure, name));
  if (!place.has_value()) return std::nullopt;
  return 1 + global_count_ + (*place - first);
}

}  // namespace knaster::server
