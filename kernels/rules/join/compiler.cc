#include "kernels/rules/join/compiler.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "kernels/device/bitset.h"
#include "kernels/rules/compile/estimates.h"
#include "kernels/rules/facts/fold.h"

namespace knaster::rules {
namespace {

using Way = StepReport::Way;
using JoinOperands = absl::InlinedVector<uint32_t, 6>;

// After so many scans, the code gets no more branches. A long query has many plans, and each branch is slow to compile.
constexpr uint32_t kMostBranches = 192;
constexpr uint32_t kMostBranchesOfLongQuery = 4;

// What is known at one place in the code.
struct Branch {
  struct Place {
    uint32_t eclass = kNone;
    uint32_t bits = kNone;
  };

  bool Has(size_t atom) const { return done >> atom & 1; }

  std::vector<Place> places;
  VariableSet known;
  // Those that differ between lanes.
  VariableSet varying;
  uint64_t done = 0;
  std::vector<uint32_t> computations;
  // By atom: the columns by which it is known to have a candidate.
  std::vector<uint32_t> counted;
  uint32_t registers = 0;
  uint32_t depth = 0;
  uint32_t origin = kNone;
};

// A scan whose code is still to be written.
struct Rival {
  Branch branch;
  uint32_t atom;
  uint32_t choice;
  uint32_t number;
};

class JoinCompiler {
 public:
  JoinCompiler(const JoinQuery& query, const egraph::FactStore* store, const Database& database)
      : query_(query), rule_(*query.rule), store_(store), database_(database), wanted_(query.Wanted()) {}

  Pipeline Compile(std::optional<uint32_t> start) {
    now_ = {.places = std::vector<Branch::Place>(Min(rule_.variables.size(), kMostJoinVariables)),
            .computations = query_.computations};
    now_.counted.resize(query_.atoms.size());
    start_ = start;
    is_cyclic_ = HasCycle();
    FinishBranch();
    // Each with the scan before it that shares its counts.
    while (!rivals_.empty()) {
      Rival rival = std::move(rivals_.back());
      rivals_.pop_back();
      now_ = std::move(rival.branch);
      out_.steps[last_scan_[now_.depth]].otherwise = out_.steps.size();
      Scan(rival.atom, rival.choice, rival.number);
      FinishBranch();
    }
    ListCarried();
    return std::move(out_);
  }

 private:
  JoinStep& Emit(JoinStep step, const JoinOperands& operands = {}) {
    step.count = operands.size();
    step.first = out_.operands.size();
    out_.operands.insert(out_.operands.end(), operands.begin(), operands.end());
    return out_.steps.emplace_back(step);
  }

  uint32_t NewRegister() {
    out_.registers = Max(out_.registers, now_.registers + 1);
    return now_.registers++;
  }

  uint32_t Produce(JoinStep step, const JoinOperands& operands = {}) {
    step.result = NewRegister();
    return Emit(step, operands).result;
  }

  uint32_t ValueOf(Variable variable) {
    Branch::Place& place = now_.places[variable];
    if (rule_.variables[variable] == Type::kClass) return place.eclass;
    if (place.bits == kNone) place.bits = Produce({JoinCode::kUnbox}, {place.eclass});
    return place.bits;
  }

  uint32_t ClassOf(Variable variable) {
    Branch::Place& place = now_.places[variable];
    if (place.eclass != kNone) return place.eclass;
    return place.eclass =
               Produce({.code = JoinCode::kBox, .target = egraph::OpOf(rule_.variables[variable])}, {place.bits});
  }

  uint32_t AsIn(const Atom& atom, uint32_t column) {
    return atom.HoldsClass(column) ? ClassOf(atom.columns[column]) : ValueOf(atom.columns[column]);
  }

  // Adding 0.0, which a missing operand is, turns -0.0 into 0.0.
  uint32_t WithOneZero(uint32_t value) {
    return Produce({.code = JoinCode::kPrimitive, .target = static_cast<uint32_t>(Primitive::kFloatAdd)}, {value});
  }

  // The variable takes the register's value, or must have it already.
  void Give(Variable variable, uint32_t value, bool varies) {
    if (!now_.known[variable]) {
      (rule_.variables[variable] == Type::kClass ? now_.places[variable].eclass : now_.places[variable].bits) = value;
      now_.known.set(variable);
      now_.varying[variable] = varies;
      // Once for all lanes.
      if (!varies && in_query_ && query_.boxed[variable]) ClassOf(variable);
    } else if (rule_.variables[variable] == Type::kF64) {
      Emit({JoinCode::kCompare}, {WithOneZero(ValueOf(variable)), WithOneZero(value)});
    } else {
      Emit({JoinCode::kCompare}, {ValueOf(variable), value});
    }
  }

  void Evaluate(const Step& step) {
    if (step.kind == Step::Kind::kLiteral) {
      const uint64_t bits = rule_.variables[step.result] == Type::kString ? query_.strings[step.bits] : step.bits;
      return Give(step.result, Produce({.code = JoinCode::kConstant, .bits = bits}), false);
    }
    if (step.kind == Step::Kind::kGlobal) {
      // A root is a class, which for a number or a string is that of its literal.
      const uint32_t root = Produce({.code = JoinCode::kGlobal, .target = step.target});
      const bool is_class = rule_.variables[step.result] == Type::kClass;
      return Give(step.result, is_class ? root : Produce({JoinCode::kUnbox}, {root}), false);
    }
    JoinOperands operands;
    for (const Variable argument : step.arguments) {
      operands.push_back(ComparesFloats(rule_, step) ? WithOneZero(ValueOf(argument)) : ValueOf(argument));
    }
    const JoinStep call{.code = JoinCode::kPrimitive,
                        .flags = in_query_ ? uint8_t{0} : JoinStep::kFaults,
                        .target = step.target,
                        .extra = step.fault_point};
    Give(step.result, Produce(call, operands),
         std::ranges::any_of(step.arguments, [&](Variable v) { return now_.varying[v]; }));
  }

  // No index has the number of a fact, nor an f64 that may be either zero.
  bool CanIndex(const Atom& atom, uint32_t column) const {
    if (atom.facts == nullptr) return true;
    return column < atom.facts->schema.columns() &&
           (atom.HoldsClass(column) || rule_.variables[atom.columns[column]] != Type::kF64);
  }

  uint32_t ColumnsIn(const Atom& atom, const VariableSet& variables) const {
    uint32_t columns = 0;
    for (uint32_t i = 0; i < atom.columns.size(); ++i) {
      columns |= uint32_t{atom.columns[i] != kAnyValue && variables[atom.columns[i]]} << i;
    }
    return columns;
  }

  // The known columns that a scan can go by.
  uint32_t KeyOf(const Atom& atom) const {
    uint32_t key = 0;
    for (const uint32_t columns : {ColumnsIn(atom, now_.varying), ColumnsIn(atom, now_.known & ~now_.varying)}) {
      ForEachBit(0, columns, [&](uint64_t column) {
        const bool has_room = atom.facts != nullptr || PopCount(key) < egraph::Pattern::kMostColumns;
        if (has_room && CanIndex(atom, column)) key |= BitOf(column);
      });
    }
    return key;
  }

  bool IsConnected(const Atom& atom) const { return (KeyOf(atom) & ColumnsIn(atom, now_.varying)) != 0; }

  JoinOperands OperandsOfKey(const Atom& atom, uint32_t columns, bool is_lookup) {
    JoinOperands operands;
    if (atom.facts == nullptr && !is_lookup) {
      const egraph::Pattern pattern = PatternOf(atom, columns);
      for (uint32_t i = 0; i < pattern.count; ++i) operands.push_back(AsIn(atom, pattern.columns[i]));
    } else {
      ForEachBit(0, columns, [&](uint64_t column) { operands.push_back(AsIn(atom, column)); });
    }
    return operands;
  }

  JoinStep& EmitAccess(JoinStep step, uint32_t atom, uint32_t columns) {
    const Pipeline::Access access{atom, columns, step.code == JoinCode::kFind};
    step.target = std::ranges::find(out_.accesses, access) - out_.accesses.begin();
    if (step.target == out_.accesses.size()) out_.accesses.push_back(access);
    return Emit(step, OperandsOfKey(query_.atoms[atom], columns, access.is_lookup));
  }

  void Label(uint32_t atom, uint32_t first, Way way) {
    out_.labels.push_back({query_.atoms[atom].step, atom, first, Low(out_.steps.size() - 1), way});
  }

  // Nothing may come between a kBind and the step that finds its row, so the known columns get their registers first.
  void PrepareToBind(const Atom& atom) {
    ForEachBit(0, ColumnsIn(atom, now_.known), [&](uint64_t column) { AsIn(atom, column); });
  }

  void Bind(uint32_t number, uint32_t first_column, bool varies) {
    const Atom& atom = query_.atoms[number];
    const uint32_t access = out_.steps.back().target;
    JoinOperands operands(atom.columns.size(), kNone);
    absl::InlinedVector<std::pair<Variable, uint32_t>, 2> compared_later;
    for (uint32_t column = first_column; column < atom.columns.size(); ++column) {
      const Variable variable = atom.columns[column];
      if (variable == kAnyValue) continue;
      Branch::Place& place = now_.places[variable];
      uint32_t& own = atom.HoldsClass(column) ? place.eclass : place.bits;
      if (!now_.known[variable]) {
        operands[column] = own = NewRegister();
        now_.known.set(variable);
        now_.varying[variable] = varies;
      } else if (own != kNone && (atom.HoldsClass(column) || rule_.variables[variable] != Type::kF64)) {
        operands[column] = own | JoinStep::kCompared;
      } else {
        compared_later.emplace_back(column, operands[column] = NewRegister());
      }
    }
    const bool takes_nothing = std::ranges::count(operands, kNone) == std::ssize(operands);
    if (!takes_nothing || first_column == 0 || atom.facts == nullptr || atom.age != Age::kAny) {
      Emit({.code = JoinCode::kBind, .target = access}, operands);
    }
    for (const auto& [column, value] : compared_later) {
      Give(atom.columns[column], atom.HoldsClass(column) ? Produce({JoinCode::kUnbox}, {value}) : value, varies);
    }
    now_.done |= uint64_t{1} << number;
  }

  bool TakeLookUp(uint32_t number) {
    const Atom& atom = query_.atoms[number];
    const uint32_t keys = egraph::FirstColumns(atom.keys);
    if ((ColumnsIn(atom, now_.known) & keys) != keys) return false;
    for (uint32_t column = 0; column < atom.keys; ++column) {
      if (!CanIndex(atom, column)) return false;
    }
    const uint32_t first = out_.steps.size();
    PrepareToBind(atom);
    EmitAccess({JoinCode::kFind}, number, keys);
    Bind(number, atom.keys, (ColumnsIn(atom, now_.varying) & keys) != 0);
    Label(number, first, Way::kLookUp);
    return true;
  }

  // The variables that the outputs, the computations and the atoms other than this one still need.
  VariableSet NeededBeside(uint32_t number) const {
    VariableSet needed = wanted_;
    for (const uint32_t i : now_.computations) {
      for (const Variable argument : rule_.query[i].arguments) needed.set(argument);
      needed.set(rule_.query[i].result);
    }
    for (uint32_t i = 0; i < query_.atoms.size(); ++i) {
      if (i != number && !now_.Has(i)) needed |= query_.atoms[i].Variables();
    }
    return needed;
  }

  bool TakeExists(uint32_t number) {
    const Atom& atom = query_.atoms[number];
    const VariableSet unknown = atom.Variables() & ~now_.known;
    const uint32_t key = KeyOf(atom);
    const bool repeats = PopCount(ColumnsIn(atom, unknown)) > unknown.count();
    if (key != ColumnsIn(atom, now_.known) || repeats || (unknown & NeededBeside(number)).any()) return false;
    const uint32_t first = out_.steps.size();
    EmitAccess({JoinCode::kExists}, number, key);
    now_.done |= uint64_t{1} << number;
    Label(number, first, Way::kExists);
    return true;
  }

  void TakeReadySteps() {
    for (bool has_taken = true; std::exchange(has_taken, false);) {
      for (const uint32_t i : std::exchange(now_.computations, {})) {
        if (!std::ranges::all_of(rule_.query[i].arguments, [&](Variable v) { return now_.known[v]; })) {
          now_.computations.push_back(i);
          continue;
        }
        const uint32_t first = out_.steps.size();
        Evaluate(rule_.query[i]);
        out_.labels.push_back({i, kNone, first, Low(out_.steps.size() - 1), Way::kTest});
        has_taken = true;
      }
      for (uint32_t i = 0; i < query_.atoms.size() && !has_taken; ++i) has_taken = !now_.Has(i) && TakeLookUp(i);
      for (uint32_t i = 0; i < query_.atoms.size() && !has_taken; ++i) has_taken = !now_.Has(i) && TakeExists(i);
    }
  }

  // Whether two atoms are linked in more ways than one, by variables that differ between matches.
  bool HasCycle() const {
    const VariableSet ground = query_.Closure({});
    std::vector<VariableSet> parts;
    for (const Atom& atom : query_.atoms) {
      const VariableSet own = atom.Variables() & ~ground;
      VariableSet joined = own;
      for (const VariableSet& part : std::exchange(parts, {})) {
        if ((part & own).count() > 1) return true;
        (part & own).any() ? void(joined |= part) : parts.push_back(part);
      }
      parts.push_back(joined);
    }
    return false;
  }

  // The unknown variables from which an unknown output can be reached.
  VariableSet LeadingToOutputs() const {
    VariableSet leading = wanted_ & ~now_.known;
    for (VariableSet before; std::exchange(before, leading) != leading;) {
      for (uint32_t i = 0; i < query_.atoms.size(); ++i) {
        const VariableSet own = query_.atoms[i].Variables() & ~now_.known;
        if (!now_.Has(i) && (own & leading).any()) leading |= own;
      }
      for (const uint32_t i : now_.computations) {
        for (const Variable argument : rule_.query[i].arguments) {
          if (leading[rule_.query[i].result] && !now_.known[argument]) leading.set(argument);
        }
      }
    }
    return leading;
  }

  uint32_t BestAtom() const {
    if (now_.depth == 0 && start_.has_value() && !now_.Has(*start_)) return *start_;
    const VariableSet leading = now_.depth == 0 ? VariableSet().set() : LeadingToOutputs();
    std::tuple<bool, bool, double, uint32_t> best{true, true, HUGE_VAL, 0};
    for (uint32_t i = 0; i < query_.atoms.size(); ++i) {
      const Atom& atom = query_.atoms[i];
      if (now_.Has(i)) continue;
      ScanEstimate scan(*atom.estimate, atom.rows);
      ForEachBit(0, KeyOf(atom), [&](uint64_t column) {
        const bool is_class = rule_.variables[atom.columns[column]] == Type::kClass;
        column < atom.keys ? scan.KnowArgument(column, is_class) : scan.KnowResult(is_class, atom.facts != nullptr);
      });
      best = Min(best, {!IsConnected(atom) && atom.rows > 1, (atom.Variables() & leading).none(), scan.log_rows(), i});
    }
    return std::get<3>(best);
  }

  // With the atom, those that have the one of its new variables which most of them have. One that shares nothing with
  // the lanes yet is a rival only where it is so small that it may well win.
  std::vector<uint32_t> RivalsOf(uint32_t number) const {
    const Atom& atom = query_.atoms[number];
    std::vector<uint32_t> most = {number};
    if (!is_cyclic_ || now_.depth == 0 || scans_ + rivals_.size() > MostBranches()) return most;
    for (const Variable variable : atom.columns) {
      if (variable == kAnyValue || now_.known[variable]) continue;
      std::vector<uint32_t> rivals = {number};
      for (uint32_t i = 0; i < query_.atoms.size(); ++i) {
        const Atom& other = query_.atoms[i];
        if (i == number || now_.Has(i) || !other.Variables()[variable]) continue;
        if (IsConnected(other) || other.rows < atom.rows / 16) rivals.push_back(i);
      }
      if (rivals.size() > most.size()) most = std::move(rivals);
    }
    return most;
  }

  void Count(uint32_t number, JoinStep count, Way way) {
    const uint32_t first = out_.steps.size();
    EmitAccess(count, number, now_.counted[number] = KeyOf(query_.atoms[number]));
    Label(number, first, way);
  }

  void Scan(uint32_t number, uint32_t choice, uint32_t rival) {
    const uint32_t key = KeyOf(query_.atoms[number]);
    if (now_.depth == 0) out_.start = number;
    EmitAccess({.code = JoinCode::kScan, .result = choice, .extra = rival, .origin = now_.origin}, number, key);
    last_scan_.resize(Max<size_t>(last_scan_.size(), now_.depth + 1));
    last_scan_[now_.depth] = out_.steps.size() - 1;
    out_.depth = Max(out_.depth, ++now_.depth);
    ++scans_;
    const uint32_t first = out_.steps.size();
    Bind(number, 0, true);
    Label(number, first, choice != kNone ? Way::kFewest : key != 0 ? Way::kIndex : Way::kScan);
  }

  uint32_t MostBranches() const {
    return query_.atoms.size() < kLeastCallsOfLongQuery ? kMostBranches : kMostBranchesOfLongQuery;
  }

  void FinishBranch() {
    for (TakeReadySteps(); std::popcount(now_.done) < std::ssize(query_.atoms); TakeReadySteps()) {
      const std::vector<uint32_t> rivals = RivalsOf(BestAtom());
      for (uint32_t i = 0; i < query_.atoms.size(); ++i) {
        const Atom& atom = query_.atoms[i];
        if (now_.Has(i) || std::ranges::count(rivals, i) > 0) continue;
        if (IsConnected(atom) && now_.counted[i] != KeyOf(atom)) Count(i, {JoinCode::kCount}, Way::kLookAhead);
      }
      for (const uint32_t rival : rivals) PrepareToBind(query_.atoms[rival]);
      const uint32_t choice = rivals.size() > 1 ? NewRegister() : kNone;
      for (uint32_t i = 0; i < rivals.size() && choice != kNone; ++i) {
        Count(rivals[i],
              {.code = JoinCode::kCount,
               .flags = i == 0 ? JoinStep::kFirstCount : uint8_t{0},
               .result = choice,
               .extra = i},
              Way::kLookAhead);
      }
      if (now_.origin == kNone && (wanted_ & ~now_.known).none()) now_.origin = Produce({JoinCode::kCut});
      for (uint32_t i = rivals.size() - 1; i > 0; --i) rivals_.push_back({now_, rivals[i], choice, i});
      Scan(rivals[0], choice, 0);
    }
    if (now_.origin != kNone) Emit({JoinCode::kWitness}, {now_.origin});
    Emit({JoinCode::kMatch});
    store_ != nullptr ? EmitActions() : EmitOutputs();
    Emit({.code = JoinCode::kEnd, .flags = wanted_.none() ? JoinStep::kEndsJob : uint8_t{0}});
  }

  void EmitOutputs() {
    JoinOperands operands;
    for (const Variable output : query_.outputs)
      operands.push_back(query_.boxed[output] ? ClassOf(output) : ValueOf(output));
    Emit({JoinCode::kInsert}, operands);
  }

  void EmitActions() {
    in_query_ = false;
    uint32_t sets = 0;
    for (const Step& step : rule_.actions) {
      if (step.kind != Step::Kind::kRow && step.kind != Step::Kind::kSet) {
        Evaluate(step);
        continue;
      }
      const uint32_t boxed = store_->Find(step.target)->schema.boxed();
      JoinOperands operands;
      for (const Variable argument : step.arguments) {
        operands.push_back(egraph::HasColumn(boxed, operands.size()) ? ClassOf(argument) : ValueOf(argument));
      }
      JoinStep insert{.code = JoinCode::kInsert,
                      .target = Low(std::ranges::find(out_.sinks, step.target) - out_.sinks.begin())};
      if (insert.target == out_.sinks.size()) out_.sinks.push_back(step.target);
      if (step.kind == Step::Kind::kSet) {
        insert.flags = database_.TraitsOf(step.target)->fold->is_commutative ? 0 : JoinStep::kOrdered;
        insert.extra = sets++;
      }
      Emit(insert, operands);
    }
    in_query_ = true;
  }

  // Backwards through each branch. The later branches come later in the code, so their scans are done first.
  void ListCarried() {
    std::vector<bool> live(out_.registers);
    absl::flat_hash_map<uint32_t, std::vector<bool>> before_scan;
    for (uint32_t address = out_.steps.size(); address-- > 0;) {
      JoinStep& step = out_.steps[address];
      if (step.code == JoinCode::kEnd) live.assign(live.size(), false);
      if (step.code == JoinCode::kScan) {
        step.first_carried = out_.operands.size();
        for (uint32_t i = 0; i < live.size(); ++i) {
          if (live[i]) out_.operands.push_back(i);
          if (step.otherwise != kNone && before_scan[step.otherwise][i]) live[i] = true;
        }
        step.carried = out_.operands.size() - step.first_carried;
        if (step.origin != kNone) live[step.origin] = true;
      }
      if (step.result != kNone) {
        live[step.result] = step.code == JoinCode::kScan || (step.code == JoinCode::kCount && !step.flags);
      }
      for (uint32_t i = step.first + step.count; i-- > step.first;) {
        uint32_t& operand = out_.operands[i];
        if (operand == kNone) continue;
        if (step.code != JoinCode::kBind || (operand & JoinStep::kCompared)) {
          live[operand & ~JoinStep::kCompared] = true;
        } else if (live[operand]) {
          live[operand] = false;
        } else {
          operand = kNone;
        }
      }
      if (step.code == JoinCode::kScan && step.result != kNone) before_scan[address] = live;
    }
  }

  const JoinQuery& query_;
  const Rule& rule_;
  const egraph::FactStore* store_;
  const Database& database_;
  const VariableSet wanted_;
  std::optional<uint32_t> start_;
  bool is_cyclic_ = false;
  bool in_query_ = true;
  uint32_t scans_ = 0;
  Branch now_;
  std::vector<Rival> rivals_;
  // By depth.
  std::vector<uint32_t> last_scan_;
  Pipeline out_;
};

}  // namespace

Pipeline CompileJoin(const JoinQuery& query, std::optional<uint32_t> start, const egraph::FactStore* store,
                     const Database& database) {
  return JoinCompiler(query, store, database).Compile(start);
}

egraph::Pattern PatternOf(const Atom& atom, uint32_t columns) {
  egraph::Pattern pattern{.op = atom.op, .arity = atom.keys};
  if (egraph::HasColumn(columns, atom.keys)) pattern.columns[pattern.count++] = atom.keys;
  ForEachBit(0, columns & egraph::FirstColumns(atom.keys),
             [&](uint64_t column) { pattern.columns[pattern.count++] = column; });
  return pattern;
}

}  // namespace knaster::rules
