#include "server/access/admission.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "proto/call_headers.h"
#include "proto/credentials.h"
#include "proto/framing.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

absl::StatusOr<std::string> WorkspaceOf(const Headers& headers) {
  const auto [first, end] = headers.equal_range(framing::kWorkspaceHeader);
  if (first == end) return "default";
  if (std::next(first) != end)
    return absl::InvalidArgumentError("the knaster-workspace header is given more than once");
  std::string name(first->second.data(), first->second.size());
  if (IsWorkspaceName(name)) return name;
  return absl::InvalidArgumentError(absl::StrCat(Quote(name), " cannot name a workspace: use ", kWorkspaceNameRule));
}

absl::Status ReadDevice(const Headers& headers, Caller& caller) {
  const auto [first, end] = headers.equal_range(call_headers::kDevice);
  if (first == end) return absl::OkStatus();
  if (std::next(first) != end) return absl::InvalidArgumentError("the knaster-device header is given more than once");
  caller.device = absl::AsciiStrToLower(std::string_view(first->second.data(), first->second.size()));
  return absl::OkStatus();
}

absl::StatusOr<const Grants*> Authenticate(const Headers& headers, const TokenTable& table) {
  const auto [first, end] = headers.equal_range(credentials::kTokenHeader);
  if (first == end) return absl::UnauthenticatedError("this daemon needs a token, and the call has none");
  const std::string_view value(first->second.data(), first->second.size());
  if (std::next(first) != end || !absl::StartsWithIgnoreCase(value, credentials::kTokenScheme)) {
    return absl::UnauthenticatedError("a call needs one authorization header, of the form \"Bearer TOKEN\"");
  }
  const Grants* grants = table.Find(absl::StripAsciiWhitespace(value.substr(credentials::kTokenScheme.size())));
  if (grants == nullptr) return absl::UnauthenticatedError("the token is unknown, or has been revoked");
  return grants;
}

absl::Status Check(const Headers& headers, const TokenFile* tokens, Admission& admission) {
  Caller& caller = admission.caller;
  if (tokens == nullptr) {
    caller.may_write = caller.reads_every_workspace = true;
    KNASTER_ASSIGN_OR_RETURN(caller.workspace, WorkspaceOf(headers));
    return absl::OkStatus();
  }
  const std::shared_ptr<const TokenTable> table = tokens->table();
  KNASTER_ASSIGN_OR_RETURN(const Grants* grants, Authenticate(headers, *table));
  admission.token_name = grants->name;
  KNASTER_ASSIGN_OR_RETURN(caller.workspace, WorkspaceOf(headers));
  const Right right = grants->RightTo(caller.workspace);
  if (right == Right::kNone) {
    return absl::PermissionDeniedError(absl::StrCat("the token grants no access to workspace ", caller.workspace));
  }
  caller.may_write = right == Right::kWrite;
  caller.reads_every_workspace = grants->everywhere != Right::kNone;
  caller.right_to = [table, grants](std::string_view workspace) { return grants->RightTo(workspace); };
  caller.token_hash = grants->token_hash;
  return absl::OkStatus();
}

}  // namespace

Admission Admit(const Headers& headers, const TokenFile* tokens) {
  Admission admission;
  admission.status = Check(headers, tokens, admission);
  admission.status.Update(ReadDevice(headers, admission.caller));
  return admission;
}

}  // namespace knaster::server
