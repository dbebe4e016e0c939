#include "tests/kernels/rules/reference.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <set>

#include "absl/log/check.h"
#include "absl/log/log.h"

namespace knaster::testing {
namespace {

using rules::Primitive;
using rules::Rule;
using rules::Step;
using rules::Type;
using Kind = Step::Kind;

std::optional<int64_t> Only(bool is_defined, int64_t result) {
  return is_defined ? std::optional(result) : std::nullopt;
}

// The order of classes is an engine's own, so kOrderingMin and kOrderingMax have no reference.
std::optional<int64_t> Compute(const Step& step, const Values& arguments) {
  const int64_t a = arguments.front().second;
  const int64_t b = arguments.back().second;
  switch (static_cast<Primitive>(step.target)) {
    case Primitive::kEqual:
      return a == b;
    case Primitive::kGuard:
      return Only(a != 0, 0);
    case Primitive::kNot:
      return a == 0;
    case Primitive::kAnd:
      return a & b;
    case Primitive::kOr:
      return a | b;
    case Primitive::kXor:
      return a ^ b;
    case Primitive::kAdd:
      return a + b;
    case Primitive::kSubtract:
      return a - b;
    case Primitive::kMultiply:
      return a * b;
    case Primitive::kDivide:
      return Only(b != 0, b != 0 ? a / b : 0);
    case Primitive::kRemainder:
      return Only(b != 0, b != 0 ? a % b : 0);
    case Primitive::kShiftLeft:
      return Only(b >= 0 && b < 64, a << (b & 63));
    case Primitive::kShiftRight:
      return Only(b >= 0 && b < 64, a >> (b & 63));
    case Primitive::kComplement:
      return ~a;
    case Primitive::kLog2:
      return Only(a > 0, 63 - std::countl_zero<uint64_t>(a));
    case Primitive::kAbs:
      return std::abs(a);
    case Primitive::kLess:
      return a < b;
    case Primitive::kMin:
      return std::min(a, b);
    case Primitive::kMax:
      return std::max(a, b);
    default:
      LOG(FATAL) << "the reference lacks primitive " << step.target;
  }
}

template <typename T>
T Present(const std::optional<T>& value) {
  if (!value) LOG(FATAL) << "a variable has no value, or a primitive failed in an action";
  return *value;
}

Values ArgumentsOf(const Step& step, const std::vector<std::optional<Value>>& bindings) {
  Values values;
  for (const rules::Variable variable : step.arguments) values.push_back(Present(bindings[variable]));
  return values;
}

}  // namespace

Value ReferenceEngine::Find(Value value) const {
  if (value.first != Type::kClass) return value;
  int64_t at = value.second;
  while (parents_[at] != at) at = parents_[at] = parents_[parents_[at]];
  return Class(at);
}

Values ReferenceEngine::Find(Values values) const {
  for (Value& value : values) value = Find(value);
  return values;
}

void ReferenceEngine::Unite(Value a, Value b) {
  unions_ += Find(a) != Find(b);
  parents_[Find(a).second] = Find(b).second;
}

// The rows that agree with the step's first bound column, or else all of its op.
const std::vector<size_t>& ReferenceEngine::Candidates(const Step& step, const Bindings& bindings) {
  const size_t arity = step.arguments.size();
  const auto bound = [&](size_t column) { return bindings[column < arity ? step.arguments[column] : step.result]; };
  size_t column = 0;
  while (column <= arity && !bound(column)) ++column;
  const auto [index, is_new] = columns_.try_emplace({step.target, column});
  for (size_t place = 0; is_new && place < committed_rows_; ++place) {
    const Row& row = rows_[place];
    if (row.op != step.target) continue;
    index->second[column < arity ? row.children[column] : column == arity ? row.value : Value()].push_back(place);
  }
  static const std::vector<size_t> kNoRows;
  const auto found = index->second.find(column <= arity ? Present(bound(column)) : Value());
  return found == index->second.end() ? kNoRows : found->second;
}

// NOLINTNEXTLINE(misc-no-recursion)
void ReferenceEngine::Match(Walk& walk, size_t at, uint64_t stamp) {
  if (at == walk.rule.query.size()) return walk.found(walk.bindings, stamp);
  const Step& step = walk.rule.query[at];
  // NOLINTNEXTLINE(misc-no-recursion)
  const auto go_on = [&](const Values& children, Value result, uint64_t row_stamp) {
    absl::InlinedVector<rules::Variable, 4> bound_here;
    const auto bind = [&](rules::Variable variable, Value value) {
      if (walk.bindings[variable]) return walk.bindings[variable] == value;
      walk.bindings[variable] = value;
      bound_here.push_back(variable);
      return true;
    };
    bool agrees = bind(step.result, result);
    for (size_t i = 0; i < children.size(); ++i) agrees &= bind(step.arguments[i], children[i]);
    if (agrees) Match(walk, at + 1, std::max(stamp, row_stamp));
    for (const rules::Variable variable : bound_here) walk.bindings[variable].reset();
  };
  const Type type = walk.rule.variables[step.result];
  if (step.kind == Kind::kLiteral) return go_on({}, {type, step.bits}, 0);
  if (step.kind == Kind::kGlobal) return go_on({}, Find(roots_[step.target]), 0);
  if (step.kind == Kind::kPrimitive) {
    if (const auto result = Compute(step, ArgumentsOf(step, walk.bindings))) go_on({}, {type, *result}, 0);
    return;
  }
  for (const size_t place : Candidates(step, walk.bindings)) {
    if (walk.rows_left == 0) return;
    --walk.rows_left;
    const Row& row = rows_[place];
    if (!row.subsumed || walk.rule.matches_subsumed) go_on(row.children, row.value, row.stamp);
  }
}

size_t ReferenceEngine::MakeRow(const Key& key) {
  const auto [place, is_new] = places_.try_emplace(key, rows_.size());
  if (is_new) {
    rows_.push_back({{key.first, key.second, Class(std::ssize(parents_))}, commits_});
    parents_.push_back(std::ssize(parents_));
  }
  return place->second;
}

ReferenceEngine::Bindings ReferenceEngine::Apply(const Rule& rule, Bindings bindings) {
  size_t last_row = 0;
  for (const Step& step : rule.actions) {
    Key key = {step.target, ArgumentsOf(step, bindings)};
    const Values& arguments = key.second;
    switch (step.kind) {
      case Kind::kLiteral:
        bindings[step.result] = Value(rule.variables[step.result], step.bits);
        break;
      case Kind::kGlobal:
        bindings[step.result] = Find(roots_[step.target]);
        break;
      case Kind::kRow:
        CHECK(!functions_.contains(step.target) || places_.contains(key)) << "a function's row is missing";
        last_row = MakeRow(key);
        bindings[step.result] = rows_[last_row].value;
        break;
      case Kind::kPrimitive:
        bindings[step.result] = Value(rule.variables[step.result], Present(Compute(step, arguments)));
        break;
      case Kind::kUnion:
        effects_.unions.emplace_back(arguments[0], arguments[1]);
        break;
      case Kind::kPlace:
        effects_.placements.emplace_back(last_row, arguments[0]);
        break;
      case Kind::kSet:
        effects_.sets.emplace_back(Key(step.target, Values(arguments.begin(), arguments.end() - 1)), arguments.back());
        break;
      case Kind::kSubsume:
        effects_.subsumptions.push_back(MakeRow(key));
        break;
      case Kind::kDelete:
        if (const auto found = places_.find(key); found != places_.end() && found->second < committed_rows_) {
          rows_[found->second].to_delete = true;
        }
        break;
      case Kind::kDefineGlobal:
        roots_.push_back(arguments[0]);
        break;
      case Kind::kPanic:
        LOG(FATAL) << "a rule panicked";
    }
  }
  return bindings;
}

void ReferenceEngine::Set(const Key& key, Value value) {
  const auto [place, is_new] = places_.try_emplace(key, rows_.size());
  if (is_new) return rows_.push_back({{key.first, key.second, value}, commits_});
  Row& row = rows_[place->second];
  if (row.to_delete) {
    row = {{key.first, key.second, value}, commits_};
    ++fates_.replaced;
    return;
  }
  const rules::Function& function = functions_.at(key.first);
  if (row.value == value && (function.skips_equal || !function.has_merge)) return;
  CHECK(function.has_merge) << "two values for one row";
  Bindings both = {row.value, value};
  both.resize(function.merge.variables.size());
  row.value = Present(Apply(function.merge, both)[function.merge.outputs[0]]);
}

// Values merge only once the classes are congruent, since two values may be classes that are about to be united.
void ReferenceEngine::Rebuild() {
  std::vector<Row> lost_values;
  for (uint64_t before = UINT64_MAX; std::exchange(before, unions_) != unions_;) {
    places_.clear();
    places_.reserve(rows_.size());
    for (Row& row : std::exchange(rows_, {})) {
      row.children = Find(row.children);
      row.value = Find(row.value);
      const auto [place, is_new] = places_.try_emplace(Key(row.op, row.children), rows_.size());
      fates_.collapsed += !is_new;
      if (is_new) {
        rows_.push_back(std::move(row));
      } else if (functions_.contains(row.op)) {
        lost_values.push_back(std::move(row));
      } else {
        Unite(rows_[place->second].value, row.value);
        rows_[place->second].subsumed |= row.subsumed;
      }
    }
  }
  for (const Row& row : lost_values) Set({row.op, Find(row.children)}, Find(row.value));
}

// A deletion comes first, so a row that is also placed, set or subsumed stays.
void ReferenceEngine::Commit() {
  const uint64_t unions_before = unions_;
  const Effects effects = std::exchange(effects_, {});
  for (const auto& [a, b] : effects.unions) Unite(a, b);
  for (const auto& [place, eclass] : effects.placements) {
    Row& row = rows_[place];
    fates_.moved += row.to_delete;
    if (row.to_delete) row = {{row.op, row.children, eclass}, commits_};
    Unite(row.value, eclass);
  }
  for (const auto& [key, value] : effects.sets) Set(key, value);
  for (const size_t place : effects.subsumptions) {
    fates_.subsumed += !std::exchange(rows_[place].subsumed, true);
    rows_[place].to_delete = false;
  }
  const size_t deleted = std::erase_if(rows_, [](const Row& row) { return row.to_delete; });
  fates_.deleted += deleted;
  if (deleted > 0 || unions_ > unions_before) Rebuild();
  for (Row& row : rows_) {
    if (std::exchange(row.stamped_value, row.value) != row.value) row.stamp = commits_;
  }
  committed_rows_ = rows_.size();
  columns_.clear();
  ++commits_;
}

void ReferenceEngine::Execute(const Rule& block) {
  Apply(block, Bindings(block.variables.size()));
  Commit();
}

std::vector<ReferenceEngine::Fired> ReferenceEngine::Iterate(std::span<const size_t> numbers) {
  std::vector<Fired> all;
  for (const size_t number : numbers) {
    KnownRule& known = rules_[number];
    const bool fires_on_all = known.rule.naive || known.unseen == 0;
    Fired& fired = all.emplace_back(Fired{.is_exact = fires_on_all || unions_ == 0});
    std::set<Bindings> seen;
    const auto fire = [&](const Bindings& bindings, uint64_t stamp) {
      if (!fires_on_all && unions_ == 0 && stamp < known.unseen) return;
      ++fired.matches;
      Bindings read(bindings.size());
      for (const rules::Step& action : known.rule.actions) {
        for (const rules::Variable argument : action.arguments) read[argument] = bindings[argument];
      }
      fired.distinct += seen.insert(std::move(read)).second;
      Apply(known.rule, bindings);
    };
    Walk walk{known.rule, fire};
    Match(walk, 0, 0);
    known.unseen = commits_;
  }
  Commit();
  return all;
}

std::optional<uint64_t> ReferenceEngine::CountMatches(const Rule& rule, uint64_t most_rows) {
  uint64_t matches = 0;
  const auto count = [&](const Bindings&, uint64_t) { ++matches; };
  Walk walk{rule, count, most_rows + 1};
  Match(walk, 0, 0);
  return walk.rows_left > 0 ? std::optional(matches) : std::nullopt;
}

Contents ReferenceEngine::Read() const { return {{rows_.begin(), rows_.end()}, Find(roots_)}; }

uint64_t ReferenceEngine::CountClasses() const { return parents_.size() - unions_; }

}  // namespace knaster::testing
