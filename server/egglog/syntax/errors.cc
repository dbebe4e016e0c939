#include "server/egglog/syntax/errors.h"

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/egglog/syntax/characters.h"

namespace knaster::egglog {
namespace {

// The keys of a status's payloads.
constexpr std::string_view kMessage = "egglog/message";
constexpr std::string_view kFile = "egglog/file";
constexpr std::string_view kLine = "egglog/line";
constexpr std::string_view kColumn = "egglog/column";
constexpr std::string_view kText = "egglog/text";
constexpr std::string_view kLimit = "egglog/limit";

constexpr size_t kLongestExcerpt = 120;
constexpr size_t kLongestFileName = 1024;

std::string Excerpt(std::string_view text) {
  std::string excerpt;
  for (const char byte : text) {
    if (excerpt.size() >= kLongestExcerpt && !ContinuesCharacter(byte)) return excerpt + "...";
    if (absl::ascii_isspace(byte)) {
      if (!excerpt.ends_with(' ')) excerpt += ' ';
    } else if (absl::ascii_iscntrl(byte)) {
      excerpt += absl::CHexEscape(std::string_view(&byte, 1));
    } else {
      excerpt += byte;
    }
  }
  return excerpt;
}

Diagnostic Diagnose(const Origin& origin, absl::StatusCode code, Span span, std::string_view message) {
  if (origin.line > 0) {
    return {code, std::string(message), origin.From(span.begin).location(),
            Excerpt(origin.text.substr(span.begin, span.end - span.begin))};
  }
  const std::string part = span.end == 0 ? "" : absl::StrCat(".nodes[", span.begin, "]");
  return {code, absl::StrCat(origin.file, part, ": ", message), {"", 0, 0}, ""};
}

absl::Status Raise(const Diagnostic& diagnostic) {
  absl::Status status = diagnostic.ToStatus();
  status.SetPayload(kMessage, absl::Cord(diagnostic.message));
  status.SetPayload(kFile, absl::Cord(diagnostic.location.file));
  status.SetPayload(kLine, absl::Cord(absl::StrCat(diagnostic.location.line)));
  status.SetPayload(kColumn, absl::Cord(absl::StrCat(diagnostic.location.column)));
  status.SetPayload(kText, absl::Cord(diagnostic.text));
  return status;
}

std::string TextAt(const absl::Status& status, std::string_view key) {
  return std::string(status.GetPayload(key).value_or(absl::Cord()));
}

uint32_t NumberAt(const absl::Status& status, std::string_view key) {
  uint32_t number = 0;
  return absl::SimpleAtoi(TextAt(status, key), &number) ? number : 0;
}

}  // namespace

absl::Status Diagnostic::ToStatus() const {
  std::string whole;
  if (location.line > 0) {
    if (!location.file.empty()) absl::StrAppend(&whole, Shorten(location.file, kLongestFileName), ":");
    absl::StrAppend(&whole, location.line, ":", location.column, ": ");
  }
  absl::StrAppend(&whole, message, text.empty() ? "" : ": ", text);
  return {code, whole};
}

Origin Origin::From(size_t offset) const {
  Origin rest = {file, line, column, text.substr(offset)};
  for (size_t at = 0; at < offset; ++at) {
    if (text[at] == '\n' || (text[at] == '\r' && !text.substr(at + 1).starts_with('\n'))) {
      ++rest.line;
      rest.column = 1;
    } else if (!ContinuesCharacter(text[at])) {
      ++rest.column;
    }
  }
  return rest;
}

absl::Status Origin::Invalid(Span span, std::string_view message) const {
  return Raise(Diagnose(*this, absl::StatusCode::kInvalidArgument, span, message));
}

absl::Status Origin::Unsupported(Span span, std::string_view part) const {
  return Raise(Diagnose(*this, absl::StatusCode::kUnimplemented, span, absl::StrCat(part, " are not supported")));
}

absl::Status Origin::Failed(Span span, std::string_view message) const {
  return Raise(Diagnose(*this, absl::StatusCode::kFailedPrecondition, span, message));
}

absl::Status Origin::Exhausted(std::string_view message) const {
  return Raise(Diagnose(*this, absl::StatusCode::kResourceExhausted, whole(), message));
}

std::optional<Diagnostic> DiagnosticOf(const absl::Status& status) {
  if (!status.GetPayload(kMessage).has_value()) return std::nullopt;
  return Diagnostic{status.code(),
                    TextAt(status, kMessage),
                    {TextAt(status, kFile), NumberAt(status, kLine), NumberAt(status, kColumn)},
                    TextAt(status, kText)};
}

absl::Status LimitMet(StopReason reason) {
  absl::Status status = absl::AbortedError("a limit was met");
  status.SetPayload(kLimit, absl::Cord(absl::StrCat(static_cast<int>(reason))));
  return status;
}

std::optional<StopReason> LimitOf(const absl::Status& status) {
  if (!status.GetPayload(kLimit).has_value()) return std::nullopt;
  return static_cast<StopReason>(NumberAt(status, kLimit));
}

}  // namespace knaster::egglog
