#include "server/access/token_table.h"

#include <algorithm>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "proto/credentials.h"
#include "server/text/digest.h"

namespace knaster::server {
namespace {

constexpr size_t kLongestWorkspace = 63;

absl::Status AddWord(std::string_view word, std::string_view token, Grants& grants) {
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(word, absl::MaxSplits(':', 1));
  const std::string key = absl::AsciiStrToLower(parts.first);
  if (key == "name") {
    if (!grants.name.empty()) return absl::InvalidArgumentError("the token already has a name");
    if (!IsWorkspaceName(parts.second))
      return absl::InvalidArgumentError(absl::StrCat("a name is ", kWorkspaceNameRule));
    if (parts.second == token) return absl::InvalidArgumentError("the name is logged, so it must not be the token");
    grants.name = parts.second;
    return absl::OkStatus();
  }
  if (key != "read" && key != "write") {
    return absl::InvalidArgumentError("expected read:WORKSPACES, write:WORKSPACES or name:NAME");
  }
  for (const std::string_view workspace : absl::StrSplit(parts.second, ',')) {
    if (workspace != "*" && !IsWorkspaceName(workspace)) {
      return absl::InvalidArgumentError(
          absl::StrCat("list workspaces with commas and no spaces; each is * or ", kWorkspaceNameRule));
    }
    Right& right = workspace == "*" ? grants.everywhere : grants.by_workspace[workspace];
    right = std::max(right, key == "read" ? Right::kRead : Right::kWrite);
  }
  return absl::OkStatus();
}

}  // namespace

bool IsWorkspaceName(std::string_view name) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && name.size() <= kLongestWorkspace && absl::ascii_isalnum(name[0]) &&
         std::ranges::all_of(name, allowed);
}

Right Grants::RightTo(std::string_view workspace) const {
  const auto found = by_workspace.find(workspace);
  return found == by_workspace.end() ? everywhere : std::max(everywhere, found->second);
}

absl::StatusOr<TokenTable> TokenTable::Parse(std::string_view text) {
  TokenTable table;
  size_t number = 0;
  const std::string lines = absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  for (const std::string_view line : absl::StrSplit(lines, '\n')) {
    ++number;
    std::vector<std::string_view> words = absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    words.erase(std::ranges::find(words, '#', [](std::string_view word) { return word[0]; }), words.end());
    if (words.empty()) continue;
    const auto refuse = [&](size_t word, std::string_view why) {
      return absl::InvalidArgumentError(absl::StrCat("line ", number, ", word ", word + 1, ": ", why));
    };
    if (const absl::Status status = credentials::CheckToken(words[0]); !status.ok()) {
      return refuse(0, absl::StrCat(status.message(), "; begin a comment with #"));
    }
    Grants grants;
    for (size_t i = 1; i < words.size(); ++i) {
      if (const absl::Status status = AddWord(words[i], words[0], grants); !status.ok()) {
        return refuse(i, status.message());
      }
    }
    if (grants.everywhere == Right::kNone && grants.by_workspace.empty()) {
      return refuse(0, "the token grants nothing; add read:WORKSPACES or write:WORKSPACES");
    }
    if (grants.name.empty()) grants.name = absl::StrCat("line ", number);
    KNASTER_ASSIGN_OR_RETURN(std::string digest, Digest({words[0]}));
    grants.token_hash = absl::HashOf(digest);
    if (!table.by_digest_.try_emplace(std::move(digest), std::move(grants)).second) {
      return refuse(0, "an earlier line has the same token; put all its grants on one line");
    }
  }
  return table;
}

const Grants* TokenTable::Find(std::string_view token) const {
  const auto found = by_digest_.find(Digest({token}).value_or(""));
  return found == by_digest_.end() ? nullptr : &found->second;
}

}  // namespace knaster::server
