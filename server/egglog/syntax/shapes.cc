#include "server/egglog/syntax/shapes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace knaster::egglog {

bool IsSymbol(const Tree& tree, ItemId id, std::string_view text) {
  return tree[id].kind == Item::Kind::kSymbol && tree[id].text == text;
}

size_t CountBeforeKeyword(const Tree& tree, Items ids) {
  const auto is_keyword = [&](ItemId id) { return tree[id].kind == Item::Kind::kSymbol && tree[id].text[0] == ':'; };
  return std::ranges::find_if(ids, is_keyword) - ids.begin();
}

absl::StatusOr<std::vector<Option>> OptionsAt(const Tree& tree, Items ids) {
  if (CountBeforeKeyword(tree, ids) > 0) return tree.Invalid(ids[0], "expected an option, which starts with a colon");
  std::vector<Option> options;
  while (!ids.empty()) {
    const size_t count = CountBeforeKeyword(tree, ids.subspan(1));
    options.push_back({{tree[ids[0]].span.begin, tree[ids[count]].span.end}, tree[ids[0]].text, ids.subspan(1, count)});
    ids = ids.subspan(count + 1);
  }
  return options;
}

absl::StatusOr<Call> CallAt(const Tree& tree, ItemId id, std::string_view what) {
  const Items members = tree.Members(id);
  if (members.empty() || tree[members[0]].kind != Item::Kind::kSymbol) {
    return tree.Invalid(id, absl::StrCat("expected ", what, ", which is a list that starts with a name"));
  }
  return Call{id, tree[members[0]].text, members.subspan(1)};
}

absl::StatusOr<Items> ListAt(const Tree& tree, ItemId id, std::string_view what) {
  if (tree[id].kind != Item::Kind::kList) return tree.Invalid(id, absl::StrCat("expected a list of ", what));
  return tree.Members(id);
}

absl::StatusOr<uint64_t> CountAt(const Tree& tree, ItemId id) {
  if (tree[id].type == Type::kI64 && tree[id].bits <= INT64_MAX) return tree[id].bits;
  return tree.Invalid(id, "expected a whole number that is not negative");
}

absl::StatusOr<std::string_view> StringAt(const Tree& tree, ItemId id) {
  if (tree[id].type != Type::kString) return tree.Invalid(id, "expected a string");
  return tree[id].text;
}

absl::StatusOr<std::string_view> FileAt(const Tree& tree, ItemId id) {
  if (tree[id].type != Type::kString || tree[id].text.empty()) {
    return tree.Invalid(id, "expected the name of a file, as a string");
  }
  return tree[id].text;
}

absl::Status CheckName(const Tree& tree, ItemId id) {
  return tree[id].kind == Item::Kind::kSymbol ? absl::OkStatus() : tree.Invalid(id, "expected a name");
}

absl::Status Usage(const Tree& tree, const Call& call, std::string_view arguments) {
  return tree.Invalid(call.id, absl::StrCat("expected (", call.head, " ", arguments, ")"));
}

absl::Status Unsupported(const Tree& tree, ItemId id, std::string_view part) {
  return tree.origin.Unsupported(tree[id].span, part);
}

absl::Status RefuseOption(const Tree& tree, const Option& option, std::string_view expected) {
  if (option.name.starts_with(":internal-")) {
    return tree.origin.Unsupported(option.span, "proofs, and the options of their encoding,");
  }
  return tree.origin.Invalid(option.span, absl::StrCat("expected ", expected));
}

}  // namespace knaster::egglog
