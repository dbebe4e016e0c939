// The contents of a token file. Each line is a token and its grants:
//
//   3f9c2e7a51d84b06a1c9  write:compilers  read:shared,papers  name:ci
#pragma once

#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "server/access/caller.h"

namespace knaster::server {

bool IsWorkspaceName(std::string_view name);
inline constexpr char kWorkspaceNameRule[] =
    "1 to 63 letters, digits, '-', '_' and '.', beginning with a letter or digit";

struct Grants {
  Right RightTo(std::string_view workspace) const;

  // For the log.
  std::string name;
  size_t token_hash = 0;
  Right everywhere = Right::kNone;
  absl::flat_hash_map<std::string, Right> by_workspace;
};

class TokenTable {
 public:
  // A refusal gives the line and the word by number, since any word may be a secret in the wrong place.
  static absl::StatusOr<TokenTable> Parse(std::string_view text);

  // Null for an unknown token.
  const Grants* Find(std::string_view token) const;
  size_t size() const { return by_digest_.size(); }

 private:
  // By digest, so that the time of a search says nothing about how much of a token was right.
  absl::flat_hash_map<std::string, Grants> by_digest_;
};

}  // namespace knaster::server
