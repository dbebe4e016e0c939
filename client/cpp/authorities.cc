#include "client/cpp/authorities.h"

#include <filesystem>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/cpp/environment.h"
#include "proto/credentials.h"

namespace knaster::client {
namespace {

constexpr std::string_view kBundles[] = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                         "/etc/ssl/ca-bundle.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                                         "/etc/ssl/cert.pem"};

bool HoldsCertificate(std::string_view text) { return absl::StrContains(text, "CERTIFICATE-----"); }

absl::Status NoAuthorities(std::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat("the system has no TLS authorities: ", why,
                                                 "; install its CA certificates, or name a file of authorities"));
}

// Such a folder may hold other files too.
void AppendFolder(std::string_view folder, std::string& pem) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (std::error_code ignored; !entry->is_regular_file(ignored)) continue;
    const absl::StatusOr<std::string> text = credentials::ReadFile(entry->path(), "a file of SSL_CERT_DIR");
    if (text.ok() && HoldsCertificate(*text)) absl::StrAppend(&pem, "\n", *text);
  }
}

absl::StatusOr<std::string> ReadBundle() {
  for (const std::string_view bundle : kBundles) {
    if (std::error_code ignored; !std::filesystem::exists(bundle, ignored)) continue;
    KNASTER_ASSIGN_OR_RETURN(std::string pem, credentials::ReadFile(std::string(bundle), bundle));
    if (HoldsCertificate(pem)) return pem;
    return NoAuthorities(absl::StrCat(bundle, " holds no certificate"));
  }
  return NoAuthorities(
      absl::StrCat("SSL_CERT_FILE and SSL_CERT_DIR are not set, and there is none of ", absl::StrJoin(kBundles, ", ")));
}

}  // namespace

absl::StatusOr<std::string> ReadSystemAuthorities() {
  const std::string file = FromVariable("SSL_CERT_FILE");
  const std::string folders = FromVariable("SSL_CERT_DIR");
  if (file.empty() && folders.empty()) return ReadBundle();
  std::string pem;
  if (!file.empty()) {
    KNASTER_ASSIGN_OR_RETURN(pem, credentials::ReadFile(file, "the file that SSL_CERT_FILE names"));
  }
  for (const std::string_view folder : absl::StrSplit(folders, ':', absl::SkipEmpty())) AppendFolder(folder, pem);
  if (HoldsCertificate(pem)) return pem;
  return NoAuthorities("SSL_CERT_FILE and SSL_CERT_DIR lead to no certificate");
}

}  // namespace knaster::client
