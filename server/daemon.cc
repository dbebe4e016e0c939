#include "server/daemon.h"

#include "absl/strings/str_cat.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "proto/framing.h"
#include "server/address.h"
#include "server/rpc/router.h"
#include "server/rpc/services.h"

namespace knaster::server {
namespace {

// Parts are about 1 MiB. This leaves room for a client that sends a middling request whole.
constexpr int kLargestPart = 16 << 20;

struct Backends {
  Backend& computing() const { return cuda != nullptr ? *cuda : *cpu; }

  std::unique_ptr<Backend> cuda;
  std::unique_ptr<Backend> cpu;
  std::string report;
};

absl::StatusOr<Backends> ChooseBackends(const Options& options) {
  Backends backends;
  std::string reason;
  if (options.backend != "cpu") {
    absl::StatusOr<std::unique_ptr<Backend>> cuda = NewCudaBackend(options.backend_options);
    if (cuda.ok()) {
      backends.cuda = *std::move(cuda);
      backends.report = absl::StrCat("using CUDA on ", backends.cuda->traits().name);
      KNASTER_ASSIGN_OR_RETURN(backends.cpu, NewCpuBackend({.threads = 1}));
      return backends;
    }
    if (options.backend == "cuda" || !absl::IsUnavailable(cuda.status())) return cuda.status();
    reason = absl::StrCat(" (", cuda.status().message(), ")");
  }
  KNASTER_ASSIGN_OR_RETURN(backends.cpu, NewCpuBackend(options.backend_options));
  const uint32_t threads = backends.cpu->traits().processors;
  backends.report = absl::StrCat("using the CPU with ", threads, threads == 1 ? " thread" : " threads", reason);
  return backends;
}

class GrpcDaemon final : public Daemon {
 public:
  GrpcDaemon(const Options& options, Backends backends, std::unique_ptr<ProgramCache> programs)
      : backends_(std::move(backends)),
        programs_(std::move(programs)),
        state_(backends_.computing(), *backends_.cpu, *programs_, options.max_jobs),
        workers_(options.max_calls) {
    const Router router{state_, workers_, options.idle_time};
    for (const auto& methods :
         {DaemonMethods(), ImageMethods(), EGraphMethods(), SaturationMethods(), ExtractionMethods(), GraphMethods(),
          DataflowMethods(), ProgramMethods(), RegionMethods()}) {
      services_.push_back(router.MakeService(methods));
    }
  }

  ~GrpcDaemon() override { GrpcDaemon::Shutdown(absl::ZeroDuration()); }

  absl::Status Listen(const std::string& address) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port);
    builder.SetMaxReceiveMessageSize(kLargestPart);
    // A part then travels as one frame, and not as 64.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 * framing::kPartBytes);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 * framing::kPartBytes);
    // Otherwise a second daemon would silently share the port.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 2 * framing::kKeepaliveMilliseconds);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               framing::kKeepaliveMilliseconds / 2);
    for (const auto& service : services_) builder.RegisterService(service.get());
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return absl::UnavailableError(absl::StrCat("cannot listen on ", address, ": it is in use, or not ours to take"));
    }
    address_ = WithPort(address, port);
    return absl::OkStatus();
  }

  const std::string& address() const override { return address_; }
  const std::string& device_report() const override { return backends_.report; }

  void Shutdown(absl::Duration grace) override {
    if (server_ == nullptr) return;
    server_->GetHealthCheckService()->Shutdown();
    server_->Shutdown(absl::ToChronoTime(absl::Now() + grace));
    server_.reset();
  }

 private:
  Backends backends_;
  std::unique_ptr<ProgramCache> programs_;
  State state_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  Workers workers_;
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(const Options& options) {
  KNASTER_RETURN_IF_ERROR(CheckListenAddress(options.listen, options.insecure));
  KNASTER_ASSIGN_OR_RETURN(Backends backends, ChooseBackends(options));
  KNASTER_ASSIGN_OR_RETURN(auto programs, ProgramCache::Open(backends.computing().traits().kind, options.programs));
  auto daemon = std::make_unique<GrpcDaemon>(options, std::move(backends), std::move(programs));
  KNASTER_RETURN_IF_ERROR(daemon->Listen(options.listen));
  return daemon;
}

}  // namespace knaster::server
