// How the procedures, nodes and facts of a dataflow problem are spelled. Those without names go by their ids in
// decimal. It is filled before it is shared, and then any number of threads may read it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/catalog/name_table.h"

namespace knaster::server {

class ProblemNames {
 public:
  explicit ProblemNames(MemoryBudget& host_budget);

  // Both lists have one entry for each procedure. It comes before the facts' names.
  absl::Status SetCounts(uint32_t global_count, std::span<const uint32_t> node_counts,
                         std::span<const uint32_t> local_fact_counts);
  // These take the names in order: first every global, and then the local facts of each procedure in turn.
  absl::Status AddGlobal(std::string_view name);
  absl::Status AddLocalFact(std::string_view name);

  uint64_t node_count() const { return first_nodes_.back(); }
  uint64_t local_fact_count() const { return first_local_facts_.back(); }
  bool has_fact_names() const { return globals_.size() + local_facts_.size() > 0; }
  uint64_t size_bytes() const;

  // The node must exist.
  uint32_t ProcedureOf(uint32_t node) const;
  std::string NameOfFact(uint32_t procedure, uint32_t fact) const;
  // By its place among the local facts of all procedures. There must be names.
  std::string NameOfLocalFact(uint32_t place) const;
  std::optional<uint32_t> FactNamed(uint32_t procedure, std::string_view name) const;

  const std::shared_ptr<NameTable> procedures;
  const std::shared_ptr<NameTable> nodes;

 private:
  uint32_t global_count_ = 0;
  // One more than there are procedures.
  std::vector<uint64_t> first_nodes_ = {0};
  std::vector<uint64_t> first_local_facts_ = {0};
  Reservation memory_;
  // Global g has id g - 1.
  NameTable globals_;
  // Each name follows the bytes of its procedure's id, so that procedures may use the same ones.
  NameTable local_facts_;
};

}  // namespace knaster::server
