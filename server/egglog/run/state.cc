#include "server/egglog/run/state.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/egraph/egraph.h"
#include "server/egglog/run/contents.h"
#include "server/egglog/syntax/characters.h"

namespace knaster::egglog {
namespace {

// egglog writes ".0" only where the digits would read back as an i64.
std::string FloatLiteral(double value) {
  std::string text = rules::FormatFloat(value);
  if (text.ends_with(".0") && !ParseInteger(text.substr(0, text.size() - 2)).has_value()) text.resize(text.size() - 2);
  return text;
}

}  // namespace

State::State(MemoryBudget& host_budget) : contents_(std::make_unique<Contents>(host_budget)) {}
State::State(std::unique_ptr<Contents> contents) : contents_(std::move(contents)) {}
State::State(State&&) noexcept = default;
State& State::operator=(State&&) noexcept = default;
State::~State() = default;

absl::StatusOr<State> State::Clone() const {
  auto copy = std::make_unique<Contents>(contents_->budget);
  KNASTER_ASSIGN_OR_RETURN(copy->scope, contents_->scope->Clone());
  KNASTER_ASSIGN_OR_RETURN(copy->database, contents_->database.Clone());
  copy->statistics = contents_->statistics;
  copy->stack = contents_->stack;
  return State(std::move(copy));
}

bool State::plain() const { return contents_->scope->empty() && contents_->stack.empty(); }

rules::Database& State::database() { return contents_->database; }
const rules::Database& State::database() const { return contents_->database; }

std::vector<double> State::OpCosts() const {
  std::vector<double> costs;
  for (const auto& table : contents_->scope->tables()) {
    if (!table->cost.has_value()) continue;
    if (table->op >= costs.size()) costs.resize(table->op + 1, std::numeric_limits<double>::quiet_NaN());
    const uint64_t cost = table->cost.value_or(0);
    costs[table->op] = cost == kUnextractable ? std::numeric_limits<double>::infinity() : static_cast<double>(cost);
  }
  return costs;
}

std::vector<uint64_t> State::ExactOpCosts() const {
  std::vector<uint64_t> costs;
  for (const auto& table : contents_->scope->tables()) {
    const uint64_t cost = table->cost.value_or(kUnextractable);
    if (cost == kUnextractable) continue;
    if (table->op >= costs.size()) costs.resize(table->op + 1);
    costs[table->op] = cost;
  }
  return costs;
}

std::optional<uint32_t> State::RootOf(std::string_view global) const {
  const Global* found = contents_->scope->FindGlobal(global);
  return found == nullptr ? std::nullopt : std::optional(found->root);
}

std::string State::GlobalOf(uint32_t root) const {
  const std::vector<Global>& globals = contents_->scope->globals();
  const auto found = std::ranges::lower_bound(globals, root, {}, &Global::root);
  return found != globals.end() && found->root == root ? found->name : "";
}

std::string State::TextOf(egraph::Literal literal) const { return LiteralText(literal, database().strings.get()); }

std::string LiteralText(egraph::Literal literal, const rules::Strings* strings) {
  switch (literal.type) {
    case Type::kUnit:
      return "()";
    case Type::kBool:
      return literal.bits != 0 ? "true" : "false";
    case Type::kF64:
      return FloatLiteral(egraph::FloatOf(literal.bits));
    case Type::kString:
      return StringLiteral((*strings)[literal.bits]);
    case Type::kI64:
    case Type::kClass:
      break;
  }
  return absl::StrCat(static_cast<int64_t>(literal.bits));
}

bool State::has_checkpoints() const {
  return !contents_->stack.empty() && contents_->stack.back().checkpoint != nullptr;
}

bool State::has_pushes() const { return !contents_->stack.empty(); }

uint64_t State::device_bytes() const {
  uint64_t bytes = 0;
  for (const Pushed& pushed : contents_->stack) {
    if (pushed.snapshot == nullptr) break;
    bytes += AllocatedBytes(pushed.snapshot->egraph);
  }
  return bytes;
}

uint64_t State::host_bytes() const {
  uint64_t bytes = contents_->scope->bytes() + database().strings->size_bytes() + contents_->statistics->bytes();
  for (const auto& [levels, checkpoint, snapshot] : contents_->stack) {
    bytes += checkpoint != nullptr
                 ? checkpoint->memory.bytes()
                 : snapshot->memory.bytes() + snapshot->scope->bytes() + snapshot->database.strings->size_bytes();
  }
  return bytes;
}

}  // namespace knaster::egglog
