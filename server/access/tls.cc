#include "server/access/tls.h"

#include <openssl/pem.h>
#include <openssl/x509.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "grpcpp/security/server_credentials.h"
#include "proto/credentials.h"

namespace knaster::server {
namespace {

constexpr unsigned kRefreshSeconds = 1;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// The first of its kind in the file.
template <typename T>
absl::StatusOr<Owned<T>> ReadPem(const std::string& path, std::string_view flag, std::string_view kind,
                                 T* (*read)(BIO*, T**, pem_password_cb*, void*), void (*release)(T*)) {
  const std::string what = absl::StrCat("the file of ", flag);
  if (std::error_code missing; std::filesystem::is_other(path, missing)) {
    return absl::InvalidArgumentError(absl::StrCat(what, " is read again and again, so it must be a regular file"));
  }
  KNASTER_ASSIGN_OR_RETURN(const std::string text, credentials::ReadFile(path, what));
  const Owned<BIO> bytes(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all);
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  Owned<T> item(read(bytes.get(), nullptr, no_passphrase, nullptr), release);
  if (item == nullptr) return absl::InvalidArgumentError(absl::StrCat(what, " holds no ", kind, " in PEM form"));
  return item;
}

absl::StatusOr<Owned<X509>> ReadCertificate(const std::string& path, std::string_view flag) {
  return ReadPem(path, flag, "certificate", PEM_read_bio_X509, X509_free);
}

}  // namespace

absl::Status CheckTlsFiles(const TlsFiles& files) {
  KNASTER_ASSIGN_OR_RETURN(const auto certificate, ReadCertificate(files.certificate, "--tls-cert"));
  KNASTER_ASSIGN_OR_RETURN(const auto key, ReadPem(files.key, "--tls-key", "unencrypted private key",
                                                   PEM_read_bio_PrivateKey, EVP_PKEY_free));
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return absl::InvalidArgumentError("the key of --tls-key does not belong to the first certificate of --tls-cert");
  }
  return files.client_ca.empty() ? absl::OkStatus() : ReadCertificate(files.client_ca, "--tls-client-ca").status();
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> CredentialsFrom(const TlsFiles& files) {
  if (files.certificate.empty()) return grpc::InsecureServerCredentials();
  // gRPC would start with any files, and then fail every handshake.
  KNASTER_RETURN_IF_ERROR(CheckTlsFiles(files));
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(files.key, files.certificate,
                                                                           files.client_ca, kRefreshSeconds));
  options.watch_identity_key_cert_pairs();
  if (!files.client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

}  // namespace knaster::server
