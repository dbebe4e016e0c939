#include "client/cpp/credentials.h"

#include <arpa/inet.h>

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cpp/authorities.h"
#include "client/cpp/environment.h"
#include "proto/credentials.h"

namespace knaster::client {
namespace {

// gRPC's own complaint about a file of the wrong kind would name neither the file nor the fault.
absl::StatusOr<std::string> ReadPem(const std::string& path, std::string_view what, std::string_view kind) {
  if (path.empty()) return "";
  KNASTER_ASSIGN_OR_RETURN(std::string text, credentials::ReadFile(path, what));
  if (absl::StrContains(text, absl::StrCat(kind, "-----")) && !absl::StrContains(text, "ENCRYPTED")) return text;
  return absl::InvalidArgumentError(
      absl::StrCat(what, " holds no unencrypted ", absl::AsciiStrToLower(kind), " in PEM form"));
}

absl::StatusOr<Credentials::Tls> LoadTls(const TlsOptions& options) {
  if (options.certificate_file.empty() != options.key_file.empty()) {
    return absl::InvalidArgumentError("a client certificate and its key go together; give both files");
  }
  Credentials::Tls tls;
  KNASTER_ASSIGN_OR_RETURN(tls.ca, options.ca_file.empty()
                                       ? ReadSystemAuthorities()
                                       : ReadPem(options.ca_file, "the file of TLS authorities", "CERTIFICATE"));
  KNASTER_ASSIGN_OR_RETURN(tls.certificate,
                           ReadPem(options.certificate_file, "the client certificate's file", "CERTIFICATE"));
  KNASTER_ASSIGN_OR_RETURN(tls.key, ReadPem(options.key_file, "the client key's file", "PRIVATE KEY"));
  return tls;
}

absl::StatusOr<std::string> LoadToken(const ConnectOptions& options) {
  if (options.token.empty() && options.token_file.empty()) return "";
  std::string token = options.token;
  if (!options.token_file.empty()) {
    KNASTER_ASSIGN_OR_RETURN(token, credentials::ReadFile(options.token_file, "the token file"));
  }
  absl::StripAsciiWhitespace(&token);
  const absl::Status status = credentials::CheckToken(token);
  if (status.ok()) return token;
  return absl::InvalidArgumentError(absl::StrCat(
      options.token_file.empty() ? "the token is malformed: " : "the token file must hold one token and nothing else: ",
      status.message()));
}

}  // namespace

ConnectOptions ConnectOptions::FromEnvironment() {
  ConnectOptions options{.address = FromVariable("KNASTER_SERVER"),
                         .workspace = FromVariable("KNASTER_WORKSPACE"),
                         .token = FromVariable("KNASTER_TOKEN"),
                         .token_file = FromVariable("KNASTER_TOKEN_FILE"),
                         .device = FromVariable("KNASTER_DEVICE")};
  const TlsOptions tls{.ca_file = FromVariable("KNASTER_TLS_CA"),
                       .certificate_file = FromVariable("KNASTER_TLS_CERT"),
                       .key_file = FromVariable("KNASTER_TLS_KEY"),
                       .server_name = FromVariable("KNASTER_TLS_SERVER_NAME")};
  // Only a plain no means plaintext.
  const std::string asked = FromVariable("KNASTER_TLS");
  bool wanted = true;
  if (asked.empty() || (absl::SimpleAtob(asked, &wanted) && !wanted)) {
    wanted = !absl::StrCat(tls.ca_file, tls.certificate_file, tls.key_file, tls.server_name).empty();
  }
  if (wanted) options.tls = tls;
  return options;
}

absl::StatusOr<Credentials> LoadCredentials(const ConnectOptions& options, std::string_view address) {
  Credentials loaded;
  KNASTER_ASSIGN_OR_RETURN(loaded.token, LoadToken(options));
  if (options.tls.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(loaded.tls, LoadTls(*options.tls));
  } else if (!loaded.token.empty() && !options.insecure && !address.starts_with("unix:") && !IsLoopback(address)) {
    return absl::InvalidArgumentError(absl::StrCat(
        address, " is beyond loopback, and the token would travel in plaintext; use TLS, or allow it as insecure"));
  }
  return loaded;
}

bool IsLoopback(std::string_view address) {
  const std::string host(address.substr(0, address.rfind(':')));
  in_addr number{};
  if (inet_pton(AF_INET, host.c_str(), &number) == 1) return ntohl(number.s_addr) >> 24 == IN_LOOPBACKNET;
  return host == "localhost" || address.starts_with("[::1]");
}

}  // namespace knaster::client
