#include "server/egglog/check/guards.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/egglog/check/primitives.h"
#include "server/egglog/check/terms.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

using VariableNames = absl::flat_hash_set<std::string_view>;

std::vector<ItemId> SidesOf(const Fact& fact) {
  if (!fact.equals.has_value()) return {fact.term};
  return {fact.term, *fact.equals};
}

std::span<const Overload> PrimitiveNamedBy(const Tree& tree, ItemId term) {
  return tree[term].count > 1 ? OverloadsOf(tree[tree.Members(term)[0]].text) : std::span<const Overload>();
}

// Whether the term is spelled like a comparison, or another primitive that gives a truth.
bool LooksLikeTest(const Tree& tree, ItemId term) {
  return std::ranges::any_of(PrimitiveNamedBy(tree, term), [](const Overload& overload) {
    return overload.output == SortOf(Type::kUnit) || overload.output == SortOf(Type::kBool);
  });
}

// Visits the parts of a form's facts. No part is visited twice, so the time follows the form however much it shares.
class PartWalk {
 public:
  explicit PartWalk(const Tree& tree) : tree_(tree), seen_(tree.items.size()) {}

  // Those that no earlier call has given.
  std::vector<ItemId> NewParts(const Fact& fact) {
    std::vector<ItemId> parts;
    const auto add = [&](ItemId id) {
      if (!seen_[id]) parts.push_back(id);
      seen_[id] = true;
    };
    std::ranges::for_each(SidesOf(fact), add);
    for (size_t next = 0; next < parts.size(); ++next) std::ranges::for_each(ArgumentsOf(tree_, parts[next]), add);
    return parts;
  }

  // Adds the fact's variables, and returns whether any of them is new.
  bool Binds(const Fact& fact, VariableNames& bound) {
    bool binds = false;
    for (const ItemId part : NewParts(fact)) {
      if (tree_[part].kind != Item::Kind::kSymbol || tree_[part].text == "_") continue;
      binds |= bound.insert(tree_[part].text).second;
    }
    return binds;
  }

 private:
  const Tree& tree_;
  std::vector<bool> seen_;
};

}  // namespace

GuardCheck::Parts GuardCheck::Split(const ReadForm& form, Use use) {
  const Tree& tree = form.tree;
  const std::vector<bool> is_acted_on = PartsOf(tree, ActionTermsOf(form));
  const auto is_left_side = [&](const Fact& fact) {
    return !fact.differs &&
           std::ranges::any_of(SidesOf(fact), [&](ItemId side) { return is_acted_on[side] && tree[side].count > 1; });
  };
  const auto is_test = [&](const Fact& fact) {
    return fact.differs || std::ranges::any_of(SidesOf(fact), [&](ItemId side) { return LooksLikeTest(tree, side); });
  };
  // Left sides come first and tests last, so that a guard is known for one wherever it is listed.
  std::vector<Fact> facts = form.syntax.facts;
  std::ranges::stable_partition(facts, std::not_fn(is_test));
  std::ranges::stable_partition(facts, is_left_side);

  Parts parts;
  VariableNames bound;
  PartWalk binding(tree);
  PartWalk differing(tree);
  for (const Fact& fact : facts) {
    const bool binds = binding.Binds(fact, bound);
    const std::vector<ItemId> sides = SidesOf(fact);
    const bool may_lead = !fact.differs && !(use == Use::kGoal && is_test(fact));
    if (binds || is_left_side(fact) || (parts.patterns.empty() && may_lead)) {
      parts.patterns.insert(parts.patterns.end(), sides.begin(), sides.end());
      continue;
    }
    for (const ItemId term : fact.differs ? differing.NewParts(fact) : sides) {
      if (LooksLikeTest(tree, term) || (fact.equals.has_value() && !PrimitiveNamedBy(tree, term).empty())) {
        parts.needs.push_back({term, Need::Kind::kPrimitive});
      } else if (fact.differs) {
        parts.needs.push_back({term, Need::Kind::kDifferent});
      } else if (use == Use::kRule && (tree[term].count > 1 || !fact.equals.has_value())) {
        // That a class equals no missing constant is the right answer, so `(= x 0)` is left alone.
        parts.needs.push_back({term, Need::Kind::kOther});
      }
    }
  }
  return parts;
}

absl::Status GuardCheck::Check(const ReadForm& form, Use use) {
  if (runtime_.scope().has_types() || (form.syntax.facts.size() < 2 && use != Use::kGoal)) return absl::OkStatus();
  const Tree& tree = form.tree;
  const Parts parts = Split(form, use);
  std::optional<Need> missing;
  for (const Need& need : parts.needs) {
    // An op that the e-graph has a name for is a relation that happens to be empty.
    if (need.kind == Need::Kind::kOther &&
        runtime_.op_names().OpOf(OpNameOf(runtime_, tree, need.term)).value_or(kNone) < named_ops_) {
      continue;
    }
    KNASTER_ASSIGN_OR_RETURN(const bool may_hold, MayHaveRows(tree, need.term));
    if (may_hold) continue;
    if (LooksLikeTest(tree, need.term)) return Refusal(tree, need);
    if (!missing.has_value()) missing = need;
  }
  if (!missing.has_value()) return absl::OkStatus();
  // No guard is to blame where the patterns cannot match either, as in a rule for some other part of a language.
  const std::vector<bool> in_pattern = PartsOf(tree, parts.patterns);
  for (ItemId term = 0; term < in_pattern.size(); ++term) {
    if (!in_pattern[term]) continue;
    KNASTER_ASSIGN_OR_RETURN(const bool may_match, MayHaveRows(tree, term));
    if (!may_match) return absl::OkStatus();
  }
  return Refusal(tree, *missing);
}

absl::Status GuardCheck::Refusal(const Tree& tree, const Need& need) {
  std::string_view advice = "add its terms, list it among the e-graph's op names, or drop the guard";
  if (need.kind == Need::Kind::kPrimitive) {
    advice =
        "an e-graph without declarations has no primitives, so declare its types with egglog first, or add such terms";
  } else if (need.kind == Need::Kind::kDifferent) {
    advice = "only terms that the e-graph has can differ, so add this one to it";
  }
  return tree.Invalid(
      need.term, absl::StrCat("this guard can never hold, since no row has the op ",
                              server::Quote(OpNameOf(runtime_, tree, need.term)), " and no rule adds one; ", advice));
}

absl::StatusOr<bool> GuardCheck::MayHaveRows(const Tree& tree, ItemId term) {
  const std::string name = OpNameOf(runtime_, tree, term);
  if (name.empty()) return true;
  if (const uint32_t op = runtime_.op_names().OpOf(name).value_or(kNone); op < named_ops_) {
    KNASTER_ASSIGN_OR_RETURN(const bool has_rows, runtime_.HasRows(op));
    if (has_rows) return true;
  }
  if (!added_ops_.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(added_ops_, FindAddedOps());
  }
  return added_ops_->contains(name);
}

absl::StatusOr<GuardCheck::OpSet> GuardCheck::FindAddedOps() {
  OpSet added;
  for (const RuleForm& rule : saturation_.rules) {
    KNASTER_ASSIGN_OR_RETURN(const ReadForm form, Read(runtime_, rule.query, rule.actions));
    NoteAddedOps(form, added);
  }
  if (!saturation_.for_each_problem) return added;
  saturation_.for_each_problem([&](const TermsForm& terms) {
    // A problem with bad terms fails alone, later.
    if (const absl::StatusOr<ReadForm> form = Read(runtime_, terms); form.ok()) NoteAddedOps(*form, added);
  });
  return added;
}

void GuardCheck::NoteAddedOps(const ReadForm& form, OpSet& added) {
  const std::vector<bool> is_matched = PartsOf(form.tree, QueryTermsOf(form));
  const std::vector<bool> is_acted_on = PartsOf(form.tree, ActionTermsOf(form));
  for (ItemId term = 0; term < is_acted_on.size(); ++term) {
    if (is_acted_on[term] && !is_matched[term]) added.insert(OpNameOf(runtime_, form.tree, term));
  }
}

}  // namespace knaster::egglog
