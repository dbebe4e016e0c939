#include "client/formats/attributes.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace knaster::formats {
namespace {

// Takes a key or a value, and the colon, comma or brace that ends it.
std::string_view TakeItem(std::string_view& rest) {
  int64_t depth = 0;
  char quote = 0;
  size_t end = 0;
  for (; end < rest.size(); ++end) {
    const char byte = rest[end];
    if (quote != 0) {
      if (byte == quote) quote = 0;
      if (byte == '\\' && end + 1 < rest.size()) ++end;
    } else if (byte == '\'' || byte == '"') {
      quote = byte;
    } else if (depth == 0 && (byte == ':' || byte == ',' || byte == '}')) {
      break;
    } else {
      depth += int{byte == '(' || byte == '[' || byte == '{'} - int{byte == ')' || byte == ']' || byte == '}'};
    }
  }
  const std::string_view item = absl::StripAsciiWhitespace(rest.substr(0, end));
  rest.remove_prefix(std::min(end + 1, rest.size()));
  if (item == "None") return "";
  return item.size() >= 2 && (item.starts_with('\'') || item.starts_with('"')) ? item.substr(1, item.size() - 2) : item;
}

}  // namespace

bool IsAttributes(std::string_view text) {
  if (!text.starts_with('{') || !text.ends_with('}')) return false;
  if (text[1] != '\'' && text[1] != '"') return text.size() == 2;
  const size_t end_of_key = text.find(text[1], 2);
  return end_of_key != std::string_view::npos && text[end_of_key + 1] == ':';
}

std::string_view AttributeNamed(std::string_view attributes, std::string_view key) {
  if (!absl::StrContains(attributes, key)) return "";
  for (std::string_view rest = attributes.substr(1); !rest.empty();) {
    const std::string_view found = TakeItem(rest);
    const std::string_view value = TakeItem(rest);
    if (found == key) return value;
  }
  return "";
}

}  // namespace knaster::formats
