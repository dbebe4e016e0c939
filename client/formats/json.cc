#include "client/formats/json.h"

#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(Input::kPaddingBytes >= simdjson::SIMDJSON_PADDING);

constexpr char kTruncated[] = "the JSON is truncated, or has a stray comma or too few closing brackets";

// Whether a line leaves a string open or has a control character in one.
bool HasBrokenString(std::string_view line) {
  bool in_string = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (in_string && static_cast<unsigned char>(line[i]) < ' ') return true;
    if (line[i] == '"') in_string = !in_string;
    if (line[i] == '\\') ++i;
  }
  return in_string;
}

std::string_view Token(JsonReader::Value& value) { return absl::StripAsciiWhitespace(value.raw_json_token()); }

// Text without one is used where it lies. The parser's first pass has checked it, and a copy would double the memory.
bool HasEscape(std::string_view text) { return text.find('\\') != std::string_view::npos; }

bool HasType(JsonReader::Value& value, ondemand::json_type wanted) {
  ondemand::json_type type{};
  return value.type().get(type) == simdjson::SUCCESS && type == wanted;
}

}  // namespace

absl::Status JsonReader::ReadDocument(MemberVisitor visit) {
  const std::string_view text = input_.text();
  if (const auto error = parser_.iterate(text, text.size() + Input::kPaddingBytes).get(document_)) {
    return UnreadableDocument(error);
  }
  ondemand::object object;
  if (const auto error = document_.get_object().get(object)) return UnreadableDocument(error);
  KNASTER_RETURN_IF_ERROR(ReadMembers(object, visit));
  return document_.at_end() ? absl::OkStatus() : SyntaxError(simdjson::TRAILING_CONTENT);
}

absl::Status JsonReader::ReadObject(Value value, std::string_view what, MemberVisitor visit) {
  ondemand::object object;
  if (value.get_object().get(object) != simdjson::SUCCESS) return WrongValue(value, what, "an object");
  return ReadMembers(object, visit);
}

absl::Status JsonReader::ReadMembers(ondemand::object object, MemberVisitor visit) {
  for (auto member : object) {
    std::string_view key;
    Value value;
    if (const auto error = member.escaped_key().get(key)) return SyntaxError(error);
    if (HasEscape(key)) {
      if (const auto error = member.unescaped_key().get(key)) return SyntaxError(error);
    }
    if (const auto error = member.value().get(value)) return SyntaxError(error);
    KNASTER_RETURN_IF_ERROR(visit(key, value));
  }
  return absl::OkStatus();
}

absl::Status JsonReader::ReadArray(Value value, std::string_view what, absl::FunctionRef<absl::Status(Value)> visit) {
  ondemand::array array;
  if (value.get_array().get(array) != simdjson::SUCCESS) return WrongValue(value, what, "an array");
  for (auto element : array) {
    Value item;
    if (const auto error = element.get(item)) return SyntaxError(error);
    KNASTER_RETURN_IF_ERROR(visit(item));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> JsonReader::ReadName(Value value, std::string_view what) {
  if (std::string_view token = value.raw_json_token(); token.starts_with('"')) {
    token = token.substr(0, token.rfind('"')).substr(1);
    if (!HasEscape(token)) return token;
  }
  if (HasType(value, ondemand::json_type::number)) {
    KNASTER_RETURN_IF_ERROR(ReadNumber(value, what).status());
    return Token(value);
  }
  std::string_view name;
  if (value.get_string().get(name) != simdjson::SUCCESS) return WrongValue(value, what, "a valid string");
  return name;
}

absl::StatusOr<double> JsonReader::ReadNumber(Value value, std::string_view what) {
  double number = 0;
  if (value.get_double().get(number) != simdjson::SUCCESS) return WrongValue(value, what, "a finite number");
  return number;
}

absl::StatusOr<uint32_t> JsonReader::ReadUint32(Value value, std::string_view what) {
  // Through a double, since some writers spell 3 as 3.0.
  double number = 0;
  if (value.get_double().get(number) != simdjson::SUCCESS || number < 0 ||
      number > std::numeric_limits<uint32_t>::max() || number != std::floor(number)) {
    return WrongValue(value, what, "a whole number from 0 to 4294967295");
  }
  return static_cast<uint32_t>(number);
}

absl::StatusOr<bool> JsonReader::ReadBool(Value value, std::string_view what) {
  bool truth = false;
  if (value.get_bool().get(truth) != simdjson::SUCCESS) return WrongValue(value, what, "true or false");
  return truth;
}

absl::StatusOr<std::string> JsonReader::ReadAsText(Value value, std::string_view what) {
  std::string_view raw;
  if (const auto error = value.raw_json().get(raw)) return SyntaxError(error);
  // Most classes have the same data as the one before.
  if (!last_raw_.empty() && raw == last_raw_) return last_text_;
  std::string text(raw.size() + simdjson::SIMDJSON_PADDING, ' ');
  size_t size = 0;
  auto error = checker_.parse(raw.data(), raw.size()).error();
  if (error == simdjson::SUCCESS) error = simdjson::minify(raw.data(), raw.size(), text.data(), size);
  if (error == simdjson::SUCCESS) {
    last_raw_ = raw;
    return last_text_ = text.substr(0, size);
  }
  return input_.ErrorAt(raw.begin(), absl::StrCat(what, " is not valid JSON: ", simdjson::error_message(error)));
}

bool JsonReader::IsNull(Value& value) { return HasType(value, ondemand::json_type::null) && Token(value) == "null"; }

bool JsonReader::IsNumber(Value& value) { return HasType(value, ondemand::json_type::number); }

absl::Status JsonReader::SyntaxError(simdjson::error_code error) {
  const char* position = nullptr;
  if (document_.current_location().get(position) != simdjson::SUCCESS) return input_.ErrorAtEnd(kTruncated);
  if (error == simdjson::TRAILING_CONTENT) return input_.ErrorAt(position, "more text follows the end of the JSON");
  if (position + 1 >= absl::StripTrailingAsciiWhitespace(input_.text()).end()) return input_.ErrorAtEnd(kTruncated);
  if (error == simdjson::STRING_ERROR) return input_.ErrorAt(position, "a key has an escape that JSON does not allow");
  return input_.ErrorAt(position, "this is not valid JSON: a comma, colon, quote or bracket is missing or misplaced");
}

absl::Status JsonReader::WrongValue(Value& value, std::string_view what, std::string_view expected) const {
  if (Position(value) >= input_.text().end()) return input_.ErrorAtEnd(kTruncated);
  const std::string_view token = Token(value);
  const bool is_string = token.size() >= 2 && token.starts_with('"');
  return input_.ErrorAt(Position(value),
                        absl::StrCat(what, " must be ", expected, ", but is ", is_string ? "the string " : "",
                                     Quoted(is_string ? token.substr(1, token.size() - 2) : token)));
}

// simdjson's first pass gives no position, so the line is searched for.
absl::Status JsonReader::UnreadableDocument(simdjson::error_code error) const {
  const std::string_view text = absl::StripAsciiWhitespace(input_.text());
  if (text.empty()) return input_.ErrorAtEnd("the file is empty");
  if (error == simdjson::CAPACITY) return input_.ErrorAt(text.begin(), "JSON of 4 GiB or more cannot be read");
  if (error == simdjson::MEMALLOC) return absl::ResourceExhaustedError(input_.name() + ": out of memory");
  Lines lines(text);
  while (const std::optional<std::string_view> line = lines.Next()) {
    KNASTER_RETURN_IF_ERROR(input_.CheckText(*line, line->begin()));
    if (!text.starts_with('{')) return input_.ErrorAt(text.begin(), "expected a JSON object, which begins with {");
    if (HasBrokenString(*line) && (line->end() != text.end() || error == simdjson::UNESCAPED_CHARS)) {
      return input_.ErrorAt(line->begin(), "a string is not closed, or holds a raw tab or other control character");
    }
  }
  return input_.ErrorAtEnd("the JSON does not end with its closing }: it is truncated, or other text follows it");
}

}  // namespace knaster::formats
