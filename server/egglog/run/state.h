// What programs have declared for one e-graph, and what `push` has saved.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/egraph/store/literals.h"
#include "kernels/rules/database.h"

namespace knaster::egglog {

class State {
 public:
  // Defined in contents.h.
  struct Contents;

  // Declarations, rules and strings are charged to `host_budget`.
  explicit State(MemoryBudget& host_budget);
  State(State&&) noexcept;
  State& operator=(State&&) noexcept;
  ~State();

  // For a copy of the e-graph. What `push` has saved never changes, so the two share it.
  absl::StatusOr<State> Clone() const;

  // Whether no program has declared, defined or pushed anything. Every op is then a constructor of any arity over
  // the one sort, and the state may be dropped.
  bool plain() const;
  bool has_pushes() const;
  // Whether a push needs the e-graph's journal.
  bool has_checkpoints() const;

  rules::Database& database();
  const rules::Database& database() const;

  // For extraction::Request: NaN where nothing is declared, and infinite for :unextractable.
  std::vector<double> OpCosts() const;
  // The same without rounding, and 0 in place of NaN and infinity.
  std::vector<uint64_t> ExactOpCosts() const;

  // Which of the e-graph's roots a global is.
  std::optional<uint32_t> RootOf(std::string_view global) const;

  // Empty for a root that is no global.
  std::string GlobalOf(uint32_t root) const;

  // As egglog prints it.
  std::string TextOf(egraph::Literal literal) const;

  // Beside the e-graph's own.
  uint64_t device_bytes() const;
  uint64_t host_bytes() const;

  Contents& contents() { return *contents_; }
  const Contents& contents() const { return *contents_; }

 private:
  explicit State(std::unique_ptr<Contents> contents);

  std::unique_ptr<Contents> contents_;
};

// As egglog prints it. Only a string needs `strings`.
std::string LiteralText(egraph::Literal literal, const rules::Strings* strings);

}  // namespace knaster::egglog
