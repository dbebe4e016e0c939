// Decides from a call's headers who it is and which workspace it enters. Every call of every service passes here.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "grpcpp/support/string_ref.h"
#include "server/access/caller.h"
#include "server/access/token_file.h"

namespace knaster::server {

using Headers = std::multimap<grpc::string_ref, grpc::string_ref>;

struct Admission {
  absl::Status status;
  // Of a refused call, these hold what was learnt before the refusal.
  Caller caller;
  std::string token_name;
};

// Without `tokens`, everybody may do everything.
Admission Admit(const Headers& headers, const TokenFile* tokens);

}  // namespace knaster::server
