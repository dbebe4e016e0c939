#include "proto/credentials.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace knaster::credentials {
namespace {

constexpr size_t kShortestToken = 16;
// gRPC may refuse a call whose headers pass 8 KB.
constexpr size_t kLongestToken = 4096;
constexpr size_t kMostFileBytes = size_t{4} << 20;

}  // namespace

absl::Status CheckToken(std::string_view token) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("-._~+/=", c); };
  if (token.size() >= kShortestToken && token.size() <= kLongestToken && std::ranges::all_of(token, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("a token is ", kShortestToken, " to ", kLongestToken, " letters, digits and characters of -._~+/="));
}

absl::StatusOr<std::string> ReadFile(const std::string& path, std::string_view what) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  std::string text;
  std::array<char, 4096> piece{};
  while (file != nullptr && !std::feof(file.get()) && !std::ferror(file.get())) {
    text.append(piece.data(), std::fread(piece.data(), 1, piece.size(), file.get()));
    if (text.size() > kMostFileBytes) {
      return absl::InvalidArgumentError(absl::StrCat(what, " is larger than ", kMostFileBytes >> 20, " MiB"));
    }
  }
  if (file == nullptr || std::ferror(file.get())) return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", what));
  if (absl::StrContains(text, '\0')) {
    return absl::InvalidArgumentError(absl::StrCat(what, " is binary or UTF-16; save it as UTF-8 text"));
  }
  return std::string(absl::StripPrefix(text, "\xEF\xBB\xBF"));
}

}  // namespace knaster::credentials
