// The shapes that the parts of commands have, and the errors for a part that has another.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/egglog/syntax/commands.h"

namespace knaster::egglog {

using Items = std::span<const ItemId>;
using Body = decltype(Command::body);

// A list that starts with a name.
struct Call {
  ItemId id;
  std::string_view head;
  Items tail;
};

// A keyword, and what follows it up to the next.
struct Option {
  bool Is(std::string_view keyword, size_t count) const { return name == keyword && values.size() == count; }

  Span span;
  std::string_view name;
  Items values;
};

bool IsSymbol(const Tree& tree, ItemId id, std::string_view text);
size_t CountBeforeKeyword(const Tree& tree, Items ids);

absl::StatusOr<std::vector<Option>> OptionsAt(const Tree& tree, Items ids);
absl::StatusOr<Call> CallAt(const Tree& tree, ItemId id, std::string_view what);
absl::StatusOr<Items> ListAt(const Tree& tree, ItemId id, std::string_view what);
absl::StatusOr<uint64_t> CountAt(const Tree& tree, ItemId id);
absl::StatusOr<std::string_view> StringAt(const Tree& tree, ItemId id);
absl::StatusOr<std::string_view> FileAt(const Tree& tree, ItemId id);
absl::Status CheckName(const Tree& tree, ItemId id);

absl::Status Usage(const Tree& tree, const Call& call, std::string_view arguments);
absl::Status Unsupported(const Tree& tree, ItemId id, std::string_view part);
absl::Status RefuseOption(const Tree& tree, const Option& option, std::string_view expected);

}  // namespace knaster::egglog
