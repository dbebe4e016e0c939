#include "server/egglog/syntax/type_parser.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace knaster::egglog {
namespace {

absl::Status CheckSortName(const Tree& tree, ItemId id) {
  if (IsSymbol(tree, id, "BigInt") || IsSymbol(tree, id, "BigRat")) {
    return Unsupported(tree, id, absl::StrCat("big numbers (", tree[id].text, ")"));
  }
  return CheckName(tree, id);
}

absl::StatusOr<std::vector<ItemId>> SortsAt(const Tree& tree, Items ids) {
  for (const ItemId id : ids) KNASTER_RETURN_IF_ERROR(CheckSortName(tree, id));
  return std::vector<ItemId>(ids.begin(), ids.end());
}

absl::Status RefuseContainer(const Tree& tree, ItemId id) {
  KNASTER_ASSIGN_OR_RETURN(const Call call, CallAt(tree, id, "a container"));
  if (call.head == "UnstableFn") return Unsupported(tree, id, "function values (UnstableFn)");
  for (const std::string_view container : {"Vec", "Set", "Map", "MultiSet", "Pair"}) {
    if (call.head == container) return Unsupported(tree, id, absl::StrCat("containers (", container, ")"));
  }
  return tree.Invalid(id, "there is no such kind of sort");
}

absl::Status ParseConstructorOptions(const Tree& tree, Items ids, TableSyntax& table) {
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(tree, ids));
  for (const Option& option : options) {
    if (option.Is(":cost", 1)) {
      KNASTER_ASSIGN_OR_RETURN(const uint64_t cost, CountAt(tree, option.values[0]));
      if (table.cost != kUnextractable) table.cost = cost;
    } else if (option.Is(":unextractable", 0)) {
      table.cost = kUnextractable;
    } else if (option.Is(":internal-hidden", 0)) {
      table.hidden = true;
    } else {
      return RefuseOption(tree, option, ":cost NUMBER or :unextractable");
    }
  }
  return absl::OkStatus();
}

absl::Status ParseFunctionOptions(const Tree& tree, Items ids, TableSyntax& table) {
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(tree, ids));
  size_t merges = 0;
  for (const Option& option : options) {
    if (option.Is(":merge", 1) || option.Is(":no-merge", 0)) {
      ++merges;
      if (!option.values.empty()) table.merge = option.values[0];
    } else if (option.Is(":internal-hidden", 0)) {
      table.hidden = true;
    } else if (!option.Is(":unextractable", 0)) {  // No function's rows are ever extracted.
      return RefuseOption(tree, option, ":merge TERM or :no-merge");
    }
  }
  if (merges == 1) return absl::OkStatus();
  return tree.origin.Invalid(table.span, "a function needs exactly one of :merge TERM and :no-merge");
}

// From a name and its variants.
absl::Status AddDatatype(const Tree& tree, Items ids, DeclareTypes& types) {
  KNASTER_RETURN_IF_ERROR(CheckName(tree, ids[0]));
  types.sorts.push_back(ids[0]);
  for (const ItemId id : ids.subspan(1)) {
    KNASTER_ASSIGN_OR_RETURN(const Call variant, CallAt(tree, id, "a variant"));
    TableSyntax table = {.span = tree[id].span, .name = tree.Members(id)[0], .output = ids[0]};
    const size_t inputs = CountBeforeKeyword(tree, variant.tail);
    KNASTER_ASSIGN_OR_RETURN(table.inputs, SortsAt(tree, variant.tail.first(inputs)));
    KNASTER_RETURN_IF_ERROR(ParseConstructorOptions(tree, variant.tail.subspan(inputs), table));
    types.tables.push_back(std::move(table));
  }
  return absl::OkStatus();
}

absl::StatusOr<TableSyntax> TableAt(const Tree& tree, const Call& call, TableKind kind) {
  TableSyntax table = {.kind = kind, .span = tree[call.id].span, .name = call.tail[0]};
  KNASTER_RETURN_IF_ERROR(CheckName(tree, table.name));
  KNASTER_ASSIGN_OR_RETURN(const Items inputs, ListAt(tree, call.tail[1], "sorts"));
  KNASTER_ASSIGN_OR_RETURN(table.inputs, SortsAt(tree, inputs));
  return table;
}

}  // namespace

absl::StatusOr<Body> ParseSort(const Tree& tree, const Call& call) {
  if (call.tail.empty()) return Usage(tree, call, "NAME");
  KNASTER_RETURN_IF_ERROR(CheckName(tree, call.tail[0]));
  if (call.tail.size() == 1) return DeclareTypes{.sorts = {call.tail[0]}};
  if (tree[call.tail[1]].kind == Item::Kind::kList) return RefuseContainer(tree, call.tail[1]);
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(tree, call.tail.subspan(1)));
  return RefuseOption(tree, options[0], "no options");
}

absl::StatusOr<Body> ParseDatatype(const Tree& tree, const Call& call) {
  if (call.tail.empty()) return Usage(tree, call, "NAME VARIANT...");
  DeclareTypes types;
  KNASTER_RETURN_IF_ERROR(AddDatatype(tree, call.tail, types));
  return types;
}

absl::StatusOr<Body> ParseDatatypes(const Tree& tree, const Call& call) {
  DeclareTypes types;
  for (const ItemId id : call.tail) {
    KNASTER_ASSIGN_OR_RETURN(const Call datatype, CallAt(tree, id, "a datatype"));
    if (datatype.head == "sort") {
      return datatype.tail.size() == 2 ? RefuseContainer(tree, datatype.tail[1])
                                       : Usage(tree, datatype, "NAME CONTAINER");
    }
    KNASTER_RETURN_IF_ERROR(AddDatatype(tree, tree.Members(id), types));
  }
  return types;
}

absl::StatusOr<Body> ParseTable(const Tree& tree, const Call& call) {
  if (call.tail.size() < 3) return Usage(tree, call, "NAME (SORT...) SORT OPTION...");
  const bool function = call.head == "function";
  KNASTER_ASSIGN_OR_RETURN(TableSyntax table,
                           TableAt(tree, call, function ? TableKind::kFunction : TableKind::kConstructor));
  table.output = call.tail[2];
  KNASTER_RETURN_IF_ERROR(CheckSortName(tree, table.output));
  KNASTER_RETURN_IF_ERROR(function ? ParseFunctionOptions(tree, call.tail.subspan(3), table)
                                   : ParseConstructorOptions(tree, call.tail.subspan(3), table));
  return DeclareTypes{.tables = {std::move(table)}};
}

absl::StatusOr<Body> ParseRelation(const Tree& tree, const Call& call) {
  if (call.tail.size() != 2) return Usage(tree, call, "NAME (SORT...)");
  KNASTER_ASSIGN_OR_RETURN(TableSyntax table, TableAt(tree, call, TableKind::kRelation));
  return DeclareTypes{.tables = {std::move(table)}};
}

}  // namespace knaster::egglog
