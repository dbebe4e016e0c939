#include "server/address.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"

namespace knaster::server {
namespace {

constexpr std::string_view kUnixScheme = "unix:";

absl::Status CheckSocketIsFree(std::string_view path) {
  sockaddr_un target{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof target.sun_path) {
    return absl::InvalidArgumentError(
        absl::StrCat("the path of a Unix socket must have 1 to ", sizeof target.sun_path - 1, " bytes"));
  }
  path.copy(target.sun_path, path.size());
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const bool served = connect(probe, reinterpret_cast<const sockaddr*>(&target), sizeof target) == 0 || errno == EAGAIN;
  close(probe);
  return served ? absl::AlreadyExistsError(absl::StrCat("another process is listening on ", path)) : absl::OkStatus();
}

bool IsLoopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return host == "localhost" || host == "[::1]";
}

// `objection` is to an address beyond loopback, and empty if there is none.
absl::Status CheckAddress(std::string_view flag, const std::string& address, std::string_view objection) {
  if (std::string_view path = address; absl::ConsumePrefix(&path, kUnixScheme)) return CheckSocketIsFree(path);
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port) || port > UINT16_MAX) {
    return absl::InvalidArgumentError(absl::StrCat(flag, " ", address, " is neither HOST:PORT nor unix:PATH"));
  }
  if (objection.empty() || IsLoopback(address.substr(0, colon))) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(address, " is beyond loopback, and ", objection));
}

std::string_view ObjectionToCalls(const Options& options) {
  const bool encrypted = !options.tls.certificate.empty();
  const bool authenticated = !options.token_file.empty() || !options.tls.client_ca.empty();
  if (options.insecure || (encrypted && authenticated)) return "";
  if (encrypted) return "calls are not authenticated; add --tokens or --tls-client-ca, or pass --insecure to allow it";
  if (authenticated) return "calls are not encrypted; add --tls-cert and --tls-key, or pass --insecure to allow it";
  return "calls are neither encrypted nor authenticated; pass --insecure to allow it";
}

}  // namespace

absl::Status CheckListenAddresses(const Options& options) {
  KNASTER_RETURN_IF_ERROR(CheckAddress("--listen", options.listen, ObjectionToCalls(options)));
  if (!options.health_listen.empty()) {
    KNASTER_RETURN_IF_ERROR(CheckAddress("--health-listen", options.health_listen, ""));
    if (options.health_listen == options.listen && options.listen.starts_with(kUnixScheme)) {
      return absl::InvalidArgumentError("--health-listen needs a socket of its own");
    }
  }
  if (options.metrics_listen.empty()) return absl::OkStatus();
  if (options.metrics_listen.starts_with(kUnixScheme) || !absl::StrContains(options.metrics_listen, ':')) {
    return absl::InvalidArgumentError(absl::StrCat("--metrics-listen ", options.metrics_listen, " is not HOST:PORT"));
  }
  return CheckAddress("--metrics-listen", options.metrics_listen,
                      options.insecure || options.insecure_metrics
                          ? ""
                          : "metrics are neither encrypted nor authenticated; pass --insecure-metrics to allow it");
}

std::string ForGrpc(const std::string& address) {
  if (!address.starts_with(kUnixScheme)) return address;
  return absl::StrReplaceAll(address, {{"%", "%25"}, {"#", "%23"}, {"?", "%3F"}, {",", "%2C"}});
}

std::string WithPort(const std::string& address, int port) {
  return address.starts_with(kUnixScheme) ? address : absl::StrCat(address.substr(0, address.rfind(':') + 1), port);
}

}  // namespace knaster::server
