#include "tests/kernels/rules/scripts.h"

#include <numeric>
#include <random>

#include "tests/kernels/rules/language.h"

namespace knaster::testing {
namespace {

// Writes a script down while the reference runs it.
class Recorder {
 public:
  Recorder() {
    script.functions = {MergedBy(Primitive::kMin, kCost),
                        MergedBy(Primitive::kMax, kLevel),
                        MergedBy(Primitive::kAdd, kTally),
                        {kAlias, Type::kClass}};
    for (const rules::Function& function : script.functions) reference.Declare(function);
  }

  size_t AddRule(const Rule& rule) {
    script.rules.push_back(rule);
    reference.AddRule(rule);
    return script.rules.size() - 1;
  }

  void Execute(const Rule& block) {
    reference.Execute(block);
    Record({.block = block});
  }

  void Iterate(const std::vector<size_t>& rules, bool begins_request = false) {
    Record({.rules = rules, .begins_request = begins_request, .fired = reference.Iterate(rules)});
  }

  uint64_t rows() const {
    return std::reduce(script.turns.back().rows_by_op.begin(), script.turns.back().rows_by_op.end());
  }

  ReferenceEngine reference;
  Script script;

 private:
  void Record(Script::Turn turn) {
    const Contents contents = reference.Read();
    turn.rows_by_op.resize(kOps);
    for (const Contents::Row& row : contents.rows) ++turn.rows_by_op[row.op];
    turn.classes = reference.CountClasses();
    turn.id_free_digest = IdFreeDigest(contents);
    turn.fates = reference.fates();
    script.turns.push_back(std::move(turn));
  }
};

constexpr uint32_t kGlobals = 3;

size_t ArityOf(Op op) { return op == kLeaf ? 0 : op == kChoose ? 3 : op >= kAdd && op <= kMark ? 2 : 1; }

// Writes one random rule or block.
class Author {
 public:
  Author(std::mt19937_64& random, Powers powers) : random_(random), powers_(powers) {}

  // Every table gets rows, under any keys, since nothing is there to delete.
  Rule FirstBlock(uint32_t terms) {
    rule_.Then();
    literals_ += terms / 8;
    for (uint32_t i = 0; i < terms; ++i) {
      const Variable made = MakeTerm(16);
      if (OneIn(3)) SetCost();
      if (OneIn(3)) Write({AnyOf<Op>({kMark, kMark, kLevel, kTally}), {made, AnyClass()}}, false);
    }
    for (uint32_t i = 0; i < kGlobals; ++i) rule_.Add(Kind::kDefineGlobal, 0, {AnyClass()});
    return rule_.rule;
  }

  Rule LaterBlock() {
    rule_.Then();
    for (uint32_t i = 0; i < kGlobals; ++i) classes_.push_back(rule_.Add(Kind::kGlobal, i, {}, rule_.New()));
    Act(2 + Below(6));
    rule_.Add(Kind::kDefineGlobal, 0, {AnyClass()});
    return rule_.rule;
  }

  Rule NewRule() {
    if (OneIn(8)) classes_.push_back(rule_.Add(Kind::kGlobal, Below(kGlobals), {}, rule_.New()));
    for (uint32_t atoms = 1 + Below(3); atoms > 0; --atoms) MatchRow();
    if (OneIn(3)) Guard();
    rule_.rule.naive = OneIn(5);
    rule_.rule.matches_subsumed = rule_.rule.naive && OneIn(2);
    rule_.Then();
    Act(1 + Below(3));
    return rule_.rule;
  }

 private:
  struct Call {
    Op op;
    std::vector<Variable> children;
  };

  uint32_t Below(uint64_t bound) { return random_() % bound; }
  bool OneIn(uint32_t count) { return Below(count) == 0; }

  template <typename T>
  T AnyOf(const std::vector<T>& items) {
    return items[Below(items.size())];
  }

  Variable AnyClass() { return classes_.empty() ? classes_.emplace_back(rule_.Row(kLeaf, {})) : AnyOf(classes_); }
  Variable AnyNumber() { return numbers_.empty() || OneIn(3) ? rule_.Literal(Below(literals_)) : AnyOf(numbers_); }

  // Small, so that rules come to rest and different matches meet in one row.
  Variable ComputeNumber() {
    using enum Primitive;
    const Primitive primitive = AnyOf<Primitive>({kAdd, kAdd, kMultiply, kXor, kAnd, kOr, kMin, kMax});
    const Variable number = rule_.Call(primitive, {AnyNumber(), rule_.Literal(Below(4))});
    return rule_.Call(kRemainder, {number, rule_.Literal(literals_ + 3)});
  }

  // Most rows share one column with those before them. Some share more, which makes cycles, and some none.
  void MatchRow() {
    const Op op = AnyOf<Op>({kLeaf, kNumber, kNumber, kNegate, kNegate, kAdd, kAdd, kAdd, kMultiply, kChoose, kMark,
                             kMark, kMark, kCost, kCost, kLevel, kLevel, kTally, kAlias});
    const size_t arity = ArityOf(op);
    const bool has_number = op >= kCost && op != kAlias;
    const size_t shared = OneIn(10) ? SIZE_MAX : op == kNumber ? 1 : has_number ? 0 : Below(arity + 1);
    const size_t known_classes = classes_.size();
    std::vector<Variable> columns;
    for (size_t i = 0; i <= arity; ++i) {
      if (i < arity ? op == kNumber : has_number) {
        columns.push_back(OneIn(5) ? AnyNumber() : numbers_.emplace_back(rule_.New(Type::kI64)));
      } else if (i == shared && known_classes > 0) {
        columns.push_back(classes_[Below(known_classes)]);
      } else {
        columns.push_back(!classes_.empty() && OneIn(12) ? AnyOf(classes_) : classes_.emplace_back(rule_.New()));
      }
    }
    const Call& call = matched_.emplace_back(Call{op, {columns.begin(), columns.end() - 1}});
    rule_.Row(op, call.children, columns.back());
  }

  void Guard() {
    if (!numbers_.empty()) return rule_.RequireLess(ComputeNumber(), rule_.Literal(1 + Below(5)));
    const Variable equal = rule_.Call(Primitive::kEqual, {AnyClass(), AnyClass()}, Type::kBool);
    rule_.Call(Primitive::kGuard, {rule_.Call(Primitive::kNot, {equal}, Type::kBool)}, Type::kUnit);
  }

  Call AnyTerm() {
    Call call{AnyOf<Op>({kLeaf, kNumber, kNumber, kNegate, kNegate, kAdd, kAdd, kAdd, kMultiply, kChoose})};
    call.children.resize(ArityOf(call.op));
    for (Variable& child : call.children) child = call.op == kNumber ? AnyNumber() : AnyClass();
    return call;
  }

  Variable MakeTerm(uint32_t rows_a_union) {
    const Call call = AnyTerm();
    const Variable other = AnyClass();
    const Variable made = rule_.Row(call.op, call.children);
    if (powers_.unites && OneIn(rows_a_union)) rule_.Add(OneIn(2) ? Kind::kUnion : Kind::kPlace, 0, {other, made});
    return classes_.emplace_back(made);
  }

  void SetCost() { rule_.Add(Kind::kSet, kCost, {AnyClass(), ComputeNumber()}); }

  // Makes or sets a row. A function takes the first child alone.
  void Write(const Call& call, bool places) {
    if (call.op >= kCost) {
      rule_.Add(Kind::kSet, call.op, {call.children[0], ComputeNumber()});
      return;
    }
    const Variable other = AnyClass();
    const Variable made = classes_.emplace_back(rule_.Row(call.op, call.children));
    if (places) rule_.Add(OneIn(4) ? Kind::kUnion : Kind::kPlace, 0, {other, made});
  }

  // Deletes or writes a row, or both. The values of kAlias would conflict if rows of kNegate came and went.
  void Revise(const std::vector<Variable>& bound) {
    std::vector<Call> calls = {{kMark, {AnyOf(bound), AnyOf(bound)}}, {AnyOf<Op>({kLevel, kTally}), {AnyOf(bound)}}};
    for (const Call& call : matched_) {
      const bool is_own = call.op == kMark || call.op == kLevel || call.op == kTally;
      if (is_own || (!powers_.unites && call.op != kNegate && call.op != kAlias)) calls.insert(calls.end(), 3, call);
    }
    const Call call = AnyOf(calls);
    rule_.rule.naive |= powers_.unites;
    const bool deletes = powers_.deletes && !OneIn(3);
    if (deletes) rule_.Add(Kind::kDelete, call.op, call.children);
    if (call.op < kCost && OneIn(6)) rule_.Add(Kind::kSubsume, call.op, call.children);
    if (!deletes || OneIn(3)) Write(call, powers_.unites && !OneIn(3));
  }

  void Act(uint32_t count) {
    const std::vector<Variable> bound = classes_;
    for (const Call& call : matched_) {
      if (call.op == kCost && rule_.rule.naive)
        numbers_.push_back(rule_.Row(kCost, call.children, rule_.New(Type::kI64)));
    }
    for (; count > 0; --count) {
      const uint32_t choice = Below(16);
      if (choice < 6) {
        MakeTerm(3);
      } else if (choice < 8) {
        SetCost();
      } else if (choice < 9) {
        const Variable key = AnyClass();
        rule_.Add(Kind::kSet, kAlias, {key, rule_.Row(kNegate, {key})});
      } else if (choice < 11) {
        const Call call = matched_.empty() || OneIn(3) ? AnyTerm() : AnyOf(matched_);
        if (call.op < kMark) rule_.Add(Kind::kSubsume, call.op, call.children);
      } else if (choice < 12 && powers_.unites) {
        rule_.Add(Kind::kUnion, 0, {AnyClass(), AnyClass()});
      } else {
        Revise(bound);
      }
    }
  }

  std::mt19937_64& random_;
  Powers powers_;
  RuleBuilder rule_;
  uint32_t literals_ = 4;
  std::vector<Variable> classes_;
  std::vector<Variable> numbers_;
  std::vector<Call> matched_;
};

// A rule whose query binds two numbers and their classes.
struct PairRule : RuleBuilder {
  Variable Residue(Variable number, uint64_t modulus) {
    return Call(Primitive::kRemainder, {number, Literal(modulus)});
  }

  Variable i = New(Type::kI64);
  Variable j = New(Type::kI64);
  Variable a = Row(kNumber, {i});
  Variable b = Row(kNumber, {j});
};

}  // namespace

Script RandomScript(uint64_t seed, Powers powers, uint32_t terms) {
  std::mt19937_64 random(seed);
  Recorder recorder;
  recorder.Execute(Author(random, powers).FirstBlock(terms));
  const std::vector<Rule>& rules = recorder.script.rules;
  const uint64_t most_rows = 10 * uint64_t{terms};
  // Most random queries have hardly a match. A few of those are kept, since later rows may give them some.
  for (const uint64_t count = 4 + random() % 6; rules.size() < count;) {
    const Rule rule = Author(random, powers).NewRule();
    const std::optional<uint64_t> matches = recorder.reference.CountMatches(rule, most_rows);
    if (matches && (*matches > terms / 40 || random() % 8 == 0)) recorder.AddRule(rule);
  }
  for (uint32_t step = 0; step < 8 && recorder.rows() < most_rows; ++step) {
    // Rules sit out as they do with several rule sets, so they differ in what they have seen.
    std::vector<size_t> chosen;
    for (size_t rule = 0; rule < rules.size(); ++rule) {
      if (random() % 5 != 0 && recorder.reference.CountMatches(rules[rule], most_rows)) chosen.push_back(rule);
    }
    recorder.Iterate(chosen, random() % 4 == 0);
    if (random() % 3 == 0) recorder.Execute(Author(random, powers).LaterBlock());
  }
  return recorder.script;
}

Script WideScript(uint32_t side) {
  Recorder recorder;
  recorder.Execute(NumbersBelow(side));

  // Each row of kMultiply is wanted by matches that lie far apart, and each level is set by `side` of them.
  PairRule fill;
  const Variable product = fill.Then().Call(Primitive::kMultiply, {fill.i, fill.j});
  fill.Add(Kind::kSet, kTally, {fill.Row(kAdd, {fill.a, fill.b}), fill.i});
  fill.Add(Kind::kSet, kLevel, {fill.b, fill.Residue(product, 1009)});
  fill.Row(kMultiply, {fill.Residue(product, 10007), fill.Literal(0)});
  recorder.Iterate({recorder.AddRule(fill.rule)});

  // The two orders of a sum become one class, whose tallies merge.
  recorder.Iterate({recorder.AddRule(Commute(kAdd))}, true);

  // Every sum is deleted. One in five stays as subsumed, and one in three moves to the class of an operand.
  PairRule erase, subsume, move;
  for (PairRule* rule : {&erase, &subsume, &move}) rule->Row(kAdd, {rule->a, rule->b});
  erase.Then().Add(Kind::kDelete, kAdd, {erase.a, erase.b});
  subsume.RequireLess(subsume.Residue(subsume.i, 5), subsume.Literal(1));
  subsume.Then().Add(Kind::kSubsume, kAdd, {subsume.a, subsume.b});
  move.RequireLess(move.Residue(move.j, 3), move.Literal(1));
  move.Then().Add(Kind::kPlace, 0, {move.a, move.Row(kAdd, {move.a, move.b})});
  recorder.Iterate({recorder.AddRule(erase.rule), recorder.AddRule(subsume.rule), recorder.AddRule(move.rule)});

  // A few unions collapse rows all over the e-graph.
  RuleBuilder fold = Block();
  for (uint32_t i = 0; i + 15 < side; i += 4) {
    const Variable left = fold.Row(kNumber, {fold.Literal(i)});
    fold.Union(left, fold.Row(kNumber, {fold.Literal(i + 15)}));
  }
  recorder.Execute(fold.rule);
  return recorder.script;
}

Script FoldingScript(uint32_t side) {
  Recorder recorder;
  recorder.Execute(NumbersBelow(side));
  RuleBuilder old = Block();
  const Variable eight = old.Row(kNumber, {old.Literal(8)});
  old.Row(kNegate, {old.Row(kAdd, {eight, eight})});
  recorder.Execute(old.rule);

  // The fold makes more classes, so it runs after the rewrite that builds.
  PairRule build, fold;
  build.Then();
  const Variable negation = build.Row(kNegate, {build.Row(kAdd, {build.a, build.b})});
  build.Union(negation, build.Row(kMultiply, {build.b, build.a}));
  fold.RequireLess(fold.j, fold.Literal(1));
  fold.Then();
  fold.Union(fold.a, fold.Row(kNumber, {fold.Residue(fold.i, kResidues)}));
  fold.Row(kNegate, {fold.Row(kNegate, {fold.b})});
  // It must not see the rows that the rewrites have made by then.
  RuleBuilder count;
  const Variable number = count.Row(kNumber, {count.New(Type::kI64)});
  const Variable sum = count.Row(kAdd, {number, number});
  count.Then().Add(Kind::kSet, kTally, {sum, count.Literal(1)});
  recorder.Iterate({recorder.AddRule(count.rule), recorder.AddRule(build.rule), recorder.AddRule(fold.rule)});
  return recorder.script;
}

// A class is a set of the terms, as a mask. It has a row for each way to split it in two.
Contents AllSums(uint32_t terms) {
  Contents contents;
  for (uint32_t i = 0; i < terms; ++i) contents.rows.push_back({kNumber, {Integer(i)}, Class(1 << i)});
  for (int64_t set = 1; set < 1 << terms; ++set) {
    for (int64_t part = (set - 1) & set; part > 0; part = (part - 1) & set) {
      contents.rows.push_back({kAdd, {Class(part), Class(set ^ part)}, Class(set)});
    }
  }
  return contents;
}

}  // namespace knaster::testing
