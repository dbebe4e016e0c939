#include "kernels/rules/run/host_calls.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "kernels/egraph/store/literals.h"

namespace knaster::rules {
namespace {

// Calls `visit` with the start of each match, from the left and without overlap. As in egglog, the empty pattern
// matches around every character.
template <typename Visit>
void ForEachMatch(std::string_view text, std::string_view pattern, Visit visit) {
  for (size_t at = 0; at <= text.size(); at += std::max<size_t>(pattern.size(), 1)) {
    // Unlike `find`, this takes linear time on any text.
    const void* found = memmem(text.data() + at, text.size() - at, pattern.data(), pattern.size());
    if (found == nullptr) return;
    at = static_cast<const char*>(found) - text.data();
    const bool within_character = at < text.size() && (text[at] & 0xC0) == 0x80;
    if (!within_character) visit(at);
  }
}

uint64_t CountMatches(std::string_view text, std::string_view pattern) {
  uint64_t count = 0;
  ForEachMatch(text, pattern, [&](size_t) { ++count; });
  return count;
}

absl::StatusOr<uint64_t> Replace(std::string_view text, std::string_view from, std::string_view to, Strings& strings) {
  const uint64_t count = CountMatches(text, from);
  KNASTER_RETURN_IF_ERROR(Strings::CheckLength(text.size() - count * from.size() + count * to.size()));
  std::string result;
  size_t copied = 0;
  ForEachMatch(text, from, [&](size_t at) {
    absl::StrAppend(&result, text.substr(copied, at - copied), to);
    copied = at + from.size();
  });
  return strings.Intern(result.append(text.substr(copied)));
}

// Unlike printing, egglog's to-string gives very large and very small numbers an exponent.
std::string FloatToString(double value) {
  const double size = std::fabs(value);
  if (!std::isfinite(value) || size == 0 || (size >= 1e-4 && size < 1e16)) return FormatFloat(value);
  std::array<char, 32> buffer{};
  const std::string_view shortest(
      buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr);
  return absl::StrReplaceAll(shortest, {{"e+", "e"}, {"e-0", "e-"}});
}

}  // namespace

absl::StatusOr<uint64_t> Answer(const HostCall& call, Strings& strings) {
  const auto [a, b, c] = call.arguments;
  switch (call.primitive) {
    case Primitive::kConcatenate:
      return strings.Intern(absl::StrCat(strings[a], strings[b]));
    case Primitive::kReplace:
      return Replace(strings[a], strings[b], strings[c], strings);
    case Primitive::kCountMatches:
      return CountMatches(strings[a], strings[b]);
    case Primitive::kIntegerToString:
      return strings.Intern(absl::StrCat(static_cast<int64_t>(a)));
    case Primitive::kStringMin:
      return strings[b] < strings[a] ? b : a;
    case Primitive::kStringMax:
      return strings[a] < strings[b] ? b : a;
    default:
      return strings.Intern(FloatToString(egraph::FloatOf(a)));
  }
}

}  // namespace knaster::rules
