#include "server/egglog/run/typed_edit.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/egraph/index/class_lists.h"
#include "kernels/egraph/index/witnesses.h"
#include "server/egglog/run/contents.h"
#include "server/egglog/run/runtime.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

using egraph::ClassIndex;
using egraph::Row;

// That of a plain state stands for any declared sort.
constexpr SortId kAnySort = SortOf(Type::kClass);

SortId SortBy(const Scope& scope, const egraph::Witness& witness) {
  if (witness.column == kNone) return kAnySort;
  if (witness.shape & Row::kLiteral) return SortOf(static_cast<Type>(kNone - witness.op));
  const Table* table = scope.TableOfOp(witness.op);
  if (table == nullptr || table->inputs.size() != (witness.shape & egraph::kMostChildren)) return kAnySort;
  return witness.column == table->inputs.size() ? table->output : table->inputs[witness.column];
}

void BuildClassLists(AnyDevice& device, egraph::EGraph& egraph) {
  for (const egraph::ListKind kind : {egraph::ListKind::kUses, egraph::ListKind::kMembers}) {
    if (!ListsOf(egraph, kind).built()) On(device, [&](auto& own) { BuildLists(own, egraph, kind); });
  }
}

class EditChecker {
 public:
  EditChecker(AnyDevice& device, egraph::EGraph& egraph, const Scope& scope, const egraph::Extent& before)
      : device_(device),
        egraph_(egraph),
        scope_(scope),
        before_(before),
        rows_(egraph.extent.rows - before.rows),
        wide_children_(egraph.extent.wide_children - before.wide_children) {
    device.Read(egraph.rows.data() + before.rows, std::span(rows_));
    device.Read(egraph.wide_children.data() + before.wide_children, std::span(wide_children_));
  }

  absl::Status Check(const std::vector<ClassIndex>& left, const std::vector<ClassIndex>& right, std::string_view rows,
                     std::string_view merges) {
    std::vector<ClassIndex> mentioned = left;
    mentioned.insert(mentioned.end(), right.begin(), right.end());
    for (const Row& row : rows_) {
      std::ranges::copy(ChildrenOf(row), std::back_inserter(mentioned));
      mentioned.push_back(row.eclass);
    }
    KNASTER_RETURN_IF_ERROR(LearnSorts(std::move(mentioned)));
    for (size_t i = 0; i < rows_.size(); ++i) {
      if (const std::string fault = FaultOf(rows_[i]); !fault.empty()) {
        return absl::InvalidArgumentError(absl::StrCat(rows, "[", i, "] ", fault));
      }
    }
    for (size_t i = 0; i < left.size(); ++i) {
      if (const std::string fault = Merge(left[i], right[i]); !fault.empty()) {
        return absl::InvalidArgumentError(absl::StrCat(merges, "[", i, "] ", fault));
      }
    }
    device_.Write<Row>(rows_, egraph_.rows.data() + before_.rows);
    return device_.status();
  }

 private:
  // Classes that the edit merges share an entry.
  struct Known {
    size_t parent;
    SortId sort;
  };

  std::span<const ClassIndex> ChildrenOf(const Row& row) const {
    const uint32_t arity = row.shape & egraph::kMostChildren;
    if (arity <= Row::kInlineChildren) return {row.children, arity};
    return std::span(wide_children_).subspan(row.wide_begin - before_.wide_children, arity);
  }

  absl::Status LearnSorts(std::vector<ClassIndex> classes) {
    KNASTER_RETURN_IF_ERROR(device_.status());
    std::ranges::sort(classes);
    classes.erase(std::ranges::unique(classes).begin(), classes.end());
    const std::vector<egraph::Witness> witnesses =
        On(device_, [&](auto& own) { return FindWitnesses(own, egraph_, classes); });
    for (size_t i = 0; i < witnesses.size(); ++i) {
      const auto [place, is_new] = places_.try_emplace(witnesses[i].leader, known_.size());
      if (is_new) known_.push_back({place->second, SortBy(scope_, witnesses[i])});
      places_.try_emplace(classes[i], size_t{place->second});
    }
    return device_.status();
  }

  Known& Of(ClassIndex eclass) {
    size_t at = places_.at(eclass);
    while (known_[at].parent != at) at = known_[at].parent = known_[known_[at].parent].parent;
    return known_[at];
  }

  std::string NameOf(SortId sort) const {
    return sort == kAnySort ? "a class" : absl::StrCat("of the sort ", server::Quote(scope_.sort(sort).name));
  }

  // Gives the class that sort, if it may have it.
  bool Take(ClassIndex eclass, SortId sort) {
    SortId& own = Of(eclass).sort;
    if (own == sort) return true;
    if (scope_.sort(own).type != Type::kClass || scope_.sort(sort).type != Type::kClass) return false;
    if (own == kAnySort) own = sort;
    return own == sort || sort == kAnySort;
  }

  std::string FaultOf(Row& row) {
    const std::span<const ClassIndex> children = ChildrenOf(row);
    const Table* table = scope_.TableOfOp(row.op);
    if (table == nullptr && (scope_.has_types() || row.op >= kMostOps)) {
      return absl::StrCat("has the op ", row.op, ", which no program has declared");
    }
    if (table != nullptr && table->inputs.size() != children.size()) {
      return absl::StrCat("has ", children.size(), " children, but ", server::Quote(table->name), " takes ",
                          table->inputs.size());
    }
    for (size_t column = 0; column <= children.size(); ++column) {
      const bool is_own = column == children.size();
      const ClassIndex eclass = is_own ? row.eclass : children[column];
      const SortId sort = table == nullptr ? kAnySort : is_own ? table->output : table->inputs[column];
      if (Take(eclass, sort)) continue;
      return absl::StrCat("needs ", is_own ? "its class" : absl::StrCat("child ", column), " to be ", NameOf(sort),
                          ", but that is ", Of(eclass).sort == kAnySort ? "no literal" : NameOf(Of(eclass).sort));
    }
    if (table == nullptr || table->kind != TableKind::kFunction) return "";
    row.shape |= Row::kFunction;
    return row.shape & Row::kSubsumed ? "is a function's, and cannot be subsumed" : "";
  }

  std::string Merge(ClassIndex left, ClassIndex right) {
    if (&Of(left) == &Of(right)) return "";
    for (const SortId sort : {Of(left).sort, Of(right).sort}) {
      if (!scope_.sort(sort).unionable) return absl::StrCat("is ", NameOf(sort), ", whose values cannot be merged");
    }
    if (!Take(left, Of(right).sort)) {
      return absl::StrCat("would merge a class ", NameOf(Of(left).sort), " with one ", NameOf(Of(right).sort));
    }
    Of(right).parent = Of(left).parent;
    return "";
  }

  AnyDevice& device_;
  egraph::EGraph& egraph_;
  const Scope& scope_;
  const egraph::Extent& before_;
  std::vector<Row> rows_;
  std::vector<ClassIndex> wide_children_;
  absl::flat_hash_map<ClassIndex, size_t> places_;
  std::vector<Known> known_;
};

}  // namespace

egraph::RowCheck TypeCheckOf(AnyDevice& device, egraph::EGraph& egraph, const State& state, std::string rows,
                             std::string merges) {
  BuildClassLists(device, egraph);
  return [&, before = egraph.extent, rows = std::move(rows), merges = std::move(merges)](const auto& left,
                                                                                         const auto& right) {
    EditChecker checker(device, egraph, *state.contents().scope, before);
    KNASTER_RETURN_IF_ERROR(device.status());
    return checker.Check(device.Download(left), device.Download(right), rows, merges);
  };
}

absl::Status CheckSortOfClasses(AnyDevice& device, egraph::EGraph& egraph, const Scope& scope,
                                const std::vector<ClassIndex>& leaders, SortId sort, std::string_view field) {
  BuildClassLists(device, egraph);
  KNASTER_RETURN_IF_ERROR(device.status());
  std::vector<ClassIndex> distinct = leaders;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  for (const egraph::Witness& witness : On(device, [&](auto& own) { return FindWitnesses(own, egraph, distinct); })) {
    const SortId own = SortBy(scope, witness);
    if (own == sort || own == kAnySort || !device.ok()) continue;
    return absl::InvalidArgumentError(absl::StrCat(field, " has a class of the sort ",
                                                   server::Quote(scope.sort(own).name), " in row ",
                                                   std::ranges::find(leaders, witness.leader) - leaders.begin(),
                                                   ", and not of ", server::Quote(scope.sort(sort).name)));
  }
  return device.status();
}

}  // namespace knaster::egglog
