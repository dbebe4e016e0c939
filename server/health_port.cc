#include "server/health_port.h"

#include "absl/strings/str_cat.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server_builder.h"
#include "server/address.h"

namespace knaster::server {
namespace {

constexpr int kLargestRequest = 1024;

// Reflection adds itself to every server of the process.
class NoPlugins final : public grpc::ServerBuilderOption {
  void UpdateArguments(grpc::ChannelArguments* /*arguments*/) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override { plugins->clear(); }
};

}  // namespace

absl::StatusOr<std::unique_ptr<HealthPort>> HealthPort::Listen(const std::string& address) {
  std::unique_ptr<HealthPort> health(new HealthPort);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(ForGrpc(address), grpc::InsecureServerCredentials(), &port);
  builder.SetOption(std::make_unique<NoPlugins>());
  builder.SetMaxReceiveMessageSize(kLargestRequest);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.RegisterCallbackGenericService(&health->everything_else_);
  health->server_ = builder.BuildAndStart();
  if (health->server_ == nullptr) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address, " for health: it is in use, or not ours to take"));
  }
  health->address_ = WithPort(address, port);
  return health;
}

// A watch never ends by itself.
HealthPort::~HealthPort() {
  if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
}

void HealthPort::Fail() { server_->GetHealthCheckService()->Shutdown(); }

}  // namespace knaster::server
