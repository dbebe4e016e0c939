#include "server/text/digest.h"

#include <openssl/evp.h>

#include <cstdint>
#include <memory>

#include "absl/strings/escaping.h"

namespace knaster::server {

absl::StatusOr<std::string> Digest(std::initializer_list<std::string_view> pieces) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  bool ok = context != nullptr && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr);
  for (const std::string_view piece : pieces) {
    const uint64_t size = piece.size();
    ok = ok && EVP_DigestUpdate(context.get(), &size, sizeof size) &&
         EVP_DigestUpdate(context.get(), piece.data(), size);
  }
  std::string digest(kDigestCharacters / 2, '\0');
  ok = ok && EVP_DigestFinal_ex(context.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  if (!ok) return absl::InternalError("SHA-256 failed");
  return absl::BytesToHexString(digest);
}

}  // namespace knaster::server
