#include "client/formats/program_file.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "client/formats/text.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/text_format.h"

namespace knaster::formats {
namespace {

namespace protobuf = google::protobuf;

// Protobuf quotes a whole token, however long.
constexpr size_t kLongestCause = 400;

class FirstError final : public protobuf::io::ErrorCollector {
 public:
  void RecordError(int line, protobuf::io::ColumnNumber /*column*/, absl::string_view message) override {
    if (text.empty()) text = absl::StrCat(std::max(line, 0) + 1, ": ", Abridged(message, kLongestCause));
  }

  std::string text;
};

// Each field of a node begins with such a byte, so every binary program that does something has one.
bool HasControlByte(std::string_view bytes) {
  return std::ranges::any_of(bytes, [](char byte) { return absl::ascii_iscntrl(byte) && !absl::ascii_isspace(byte); });
}

template <typename T>
std::optional<client::Scalar> ParseInteger(std::string_view text) {
  T value = 0;
  const bool valid =
      absl::StartsWithIgnoreCase(text, "0x") ? absl::SimpleHexAtoi(text, &value) : absl::SimpleAtoi(text, &value);
  return valid ? std::optional<client::Scalar>(value) : std::nullopt;
}

}  // namespace

absl::StatusOr<v1::Program> ReadProgram(const Input& input) {
  const std::string_view text = absl::StripLeadingAsciiWhitespace(input.text());
  if (text.empty()) return input.ErrorAtEnd("the file is empty");
  v1::Program program;
  if (HasControlByte(text)) {
    if (program.ParseFromString(input.bytes())) return program;
    return absl::InvalidArgumentError(
        absl::StrCat(input.name(), ": this is neither UTF-8 text nor a whole program in protobuf's binary form"));
  }
  if (text.starts_with('{')) {
    const absl::Status status =
        protobuf::json::JsonStringToMessage(input.text(), &program, {.case_insensitive_enum_parsing = true});
    if (status.ok()) return program;
    return absl::InvalidArgumentError(absl::StrCat(input.name(), ": ", Abridged(status.message(), kLongestCause)));
  }
  // The parser ends a comment only at LF.
  std::string with_line_feeds;
  for (Lines lines(input.text()); const std::optional<std::string_view> line = lines.Next();) {
    absl::StrAppend(&with_line_feeds, *line, "\n");
  }
  FirstError error;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  if (parser.ParseFromString(with_line_feeds, &program)) return program;
  return absl::InvalidArgumentError(absl::StrCat(input.name(), ":", error.text));
}

absl::Status WriteProgram(const v1::Program& program, std::string_view extension, Output& output) {
  std::string bytes;
  if (extension == ".json") {
    KNASTER_RETURN_IF_ERROR(protobuf::json::MessageToJsonString(
        program, &bytes, {.add_whitespace = true, .preserve_proto_field_names = true}));
  } else if (extension == ".binpb" || extension == ".pb" || extension == ".bin") {
    bytes = program.SerializeAsString();
  } else if (!protobuf::TextFormat::PrintToString(program, &bytes)) {
    return absl::InternalError("the program cannot be written as text");
  }
  output.Write(bytes);
  return absl::OkStatus();
}

std::optional<client::Scalar> ParseScalar(std::string_view text, v1::ScalarType type) {
  if (type == v1::SCALAR_TYPE_U32) return ParseInteger<uint32_t>(text);
  if (type == v1::SCALAR_TYPE_I32) return ParseInteger<int32_t>(text);
  if (type == v1::SCALAR_TYPE_U64) return ParseInteger<uint64_t>(text);
  if (float value = 0; type == v1::SCALAR_TYPE_F32 && absl::SimpleAtof(text, &value)) return value;
  if (bool value = false; type == v1::SCALAR_TYPE_BOOL && absl::SimpleAtob(text, &value)) return value;
  return std::nullopt;
}

std::string NameOf(v1::ScalarType type) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::ScalarType_Name(type), "SCALAR_TYPE_"));
}

}  // namespace knaster::formats
