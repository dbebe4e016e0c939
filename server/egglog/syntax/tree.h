// The s-expression of one command or one form. It is flat, so that nothing needs to recurse over it.
#pragma once

#include <forward_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/egraph/store/literals.h"
#include "server/egglog/syntax/errors.h"

namespace knaster::egglog {

using egraph::Type;
using ItemId = uint32_t;

// What is charged to the host's budget for each item: itself, and all that is made of it on the way to the engine.
inline constexpr uint64_t kBytesPerItem = 256;

struct Item {
  enum class Kind : uint8_t {
    kList,
    kSymbol,
    // A string is in `text`, and any other value in `bits`.
    kLiteral,
    // Op number `bits`, as the head of a list.
    kOp,
  };

  Kind kind = Kind::kList;
  Type type = Type::kUnit;
  Span span;
  // A list's part of Tree::members.
  uint32_t first = 0;
  uint32_t count = 0;
  std::string_view text;
  uint64_t bits = 0;
};

struct Tree {
  const Item& operator[](ItemId id) const { return items[id]; }
  ItemId root() const { return items.size() - 1; }

  std::span<const ItemId> Members(ItemId list) const {
    return std::span(members).subspan(items[list].first, items[list].count);
  }

  ItemId Add(const Item& item) {
    items.push_back(item);
    return root();
  }

  // Not yet added.
  Item MakeList(Span span, std::span<const ItemId> ids) {
    const Item list = {
        .span = span, .first = static_cast<uint32_t>(members.size()), .count = static_cast<uint32_t>(ids.size())};
    members.insert(members.end(), ids.begin(), ids.end());
    return list;
  }

  absl::Status Invalid(ItemId id, std::string_view message) const { return origin.Invalid(items[id].span, message); }
  absl::Status Failed(ItemId id, std::string_view message) const { return origin.Failed(items[id].span, message); }

  Origin origin;
  // Members come before their lists, and in a form they may be shared.
  std::vector<Item> items;
  std::vector<ItemId> members;
  // The strings that had escapes. All other text belongs to the request.
  std::forward_list<std::string> unescaped;
};

}  // namespace knaster::egglog
