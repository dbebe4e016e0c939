#include "server/text/json.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "simdjson.h"

namespace knaster::server {

std::string JsonString(std::string_view text) {
  simdjson::builder::string_builder json(text.size() + 2);
  json.escape_and_append_with_quotes(text);
  return std::string(json.view().value());
}

std::string WithJsonMembers(std::string_view object,
                            std::initializer_list<std::pair<std::string_view, std::string_view>> members) {
  std::string json = "{";
  const auto append = [&](std::string_view key, std::string_view value) {
    absl::StrAppend(&json, json.size() > 1 ? "," : "", JsonString(key), ":", value);
  };
  for (const auto& [key, text] : members) {
    if (!text.empty()) append(key, JsonString(text));
  }
  if (object.empty()) return json + "}";
  simdjson::dom::parser parser;
  simdjson::dom::object old_members;
  if (parser.parse(object.data(), object.size()).get(old_members) != simdjson::SUCCESS) return std::string(object);
  for (const simdjson::dom::key_value_pair old : old_members) {
    const auto replaces_it = [&](const auto& member) { return member.first == old.key && !member.second.empty(); };
    if (std::ranges::none_of(members, replaces_it)) append(old.key, simdjson::minify(old.value));
  }
  return json + "}";
}

}  // namespace knaster::server
