// Between the API's lists of ids, in any of their forms, and buffers.
#pragma once

#include <string>

#include "server/runtime/call.h"

namespace knaster::server {

using Strings = google::protobuf::RepeatedPtrField<std::string>;

// What a list's names stand for.
struct Naming {
  // For messages: "class", "node".
  const char* noun;
  Spelling spelling;
  // No id from here on exists. Saying so here lets the message spell the name as it was given.
  uint64_t end = uint64_t{1} << 32;
  // May be empty. Asked for a name that the spelling does not know.
  std::function<std::optional<uint32_t>(std::string_view)> alias;
};

// The `Ids` at `path`, on the device. NOT_FOUND names the first unknown name.
absl::StatusOr<Buffer<uint32_t>> TakeIds(Call& call, const v1::Ids& ids, const std::string& path, const Naming& naming);

// Empty when `name` is neither a name nor the decimal spelling of an id that has none.
std::optional<uint32_t> IdOf(const Spelling& spelling, std::string_view name);

absl::Status CheckFormat(v1::IdFormat format);

// Fills the `Ids` at `path` of the reply.
void AddIds(Call& call, const std::string& path, SharedBytes ids, v1::IdFormat format, const Spelling& spelling);

// The error of one entry of the list at `path`, with its place in front.
absl::Status AtEntry(std::string_view path, uint64_t index, const absl::Status& status);

// Gives `names[i]` to `id_of(i)`. A failure may leave some of them added.
absl::Status AddNames(NameTable& table, const Strings& names, const std::string& path,
                      absl::FunctionRef<uint32_t(uint32_t)> id_of);

// INVALID_ARGUMENT unless a list has `expected` entries.
absl::Status CheckExactlyOnePer(const char* noun, uint64_t expected, uint64_t size, const std::string& path);
// The same for an optional list, which may be empty.
absl::Status CheckOnePer(const char* noun, uint64_t expected, uint64_t size, const std::string& path);

}  // namespace knaster::server
