// simdjson's streaming parser, with errors that name the line. Internal, and slow to compile.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/huge_pages.h"
#include "client/formats/input.h"
#include "simdjson.h"

namespace knaster::formats {

// Reads one document front to back. The strings that it returns live as long as it and its input do.
// Each `what` names the value for a message, as in `"children"`.
class JsonReader {
 public:
  using Value = simdjson::ondemand::value;
  using MemberVisitor = absl::FunctionRef<absl::Status(std::string_view key, Value value)>;

  explicit JsonReader(const Input& input) : input_(input) {}

  // Visits the members of the object that the whole input must be.
  absl::Status ReadDocument(MemberVisitor visit);
  absl::Status ReadObject(Value value, std::string_view what, MemberVisitor visit);
  absl::Status ReadArray(Value value, std::string_view what, absl::FunctionRef<absl::Status(Value)> visit);
  // A string, or a number as it is spelled.
  absl::StatusOr<std::string_view> ReadName(Value value, std::string_view what);
  absl::StatusOr<double> ReadNumber(Value value, std::string_view what);
  absl::StatusOr<uint32_t> ReadUint32(Value value, std::string_view what);
  absl::StatusOr<bool> ReadBool(Value value, std::string_view what);
  // Any value, checked and without its white space.
  absl::StatusOr<std::string> ReadAsText(Value value, std::string_view what);

  static bool IsNull(Value& value);
  static bool IsNumber(Value& value);
  static const char* Position(Value& value) { return value.raw_json_token().data(); }

 private:
  absl::Status ReadMembers(simdjson::ondemand::object object, MemberVisitor visit);
  absl::Status SyntaxError(simdjson::error_code error);
  absl::Status WrongValue(Value& value, std::string_view what, std::string_view expected) const;
  absl::Status UnreadableDocument(simdjson::error_code error) const;

  const Input& input_;
  simdjson::ondemand::parser parser_;
  simdjson::ondemand::document document_;
  simdjson::dom::parser checker_;
  std::string_view last_raw_;
  std::string last_text_;
};

// Room for an item in every 64 bytes of a file, which spares a large list most of its growing. Pages that stay
// untouched cost nothing.
template <typename... Lists>
void ReserveForItems(const Input& input, Lists&... lists) {
  (ReserveHugePages(lists, input.text().size() / 64), ...);
}

}  // namespace knaster::formats
