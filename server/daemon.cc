#include "server/daemon.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "base/version.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "kernels/device/gpus.h"
#include "proto/framing.h"
#include "server/address.h"
#include "server/devices.h"
#include "server/health_port.h"
#include "server/image_store.h"
#include "server/services/services.h"
#include "server/transport/router.h"

namespace knaster::server {
namespace {

// Parts are about 1 MiB. This leaves room for a client that sends a middling request whole.
constexpr int kLargestPart = 16 << 20;
// A busy client may be this late, and a lost connection fails all of its calls.
constexpr absl::Duration kLeastTimeToAnswerPing = absl::Seconds(3);

std::vector<std::vector<Method>> AllServices() {
  return {DaemonMethods(), ImageMethods(),    EGraphMethods(),  SaturationMethods(), ExtractionMethods(),
          GraphMethods(),  DataflowMethods(), ProgramMethods(), RegionMethods()};
}

class GrpcDaemon final : public Daemon {
 public:
  GrpcDaemon(const Options& options, std::function<void()> on_fault)
      : options_(options), on_fault_(std::move(on_fault)), log_(options.log_level), workers_(options.max_calls) {}

  ~GrpcDaemon() override { GrpcDaemon::Shutdown(absl::ZeroDuration()); }

  // Nothing listens until the files that protect it have been read.
  absl::Status Open() {
    const absl::MutexLock lock(mutex_);
    KNASTER_ASSIGN_OR_RETURN(const auto credentials, CredentialsFrom(options_.tls));
    if (!options_.token_file.empty()) {
      KNASTER_ASSIGN_OR_RETURN(tokens_, TokenFile::Open(options_.token_file, log_));
    }
    KNASTER_RETURN_IF_ERROR(OpenState());
    const std::vector<std::vector<Method>> services = AllServices();
    if (!options_.metrics_listen.empty()) KNASTER_RETURN_IF_ERROR(ServeMetrics(services));
    const Router router{*state_, workers_,      options_.idle_time, options_.longest_call_time,
                        log_,    tokens_.get(), metrics_.get(),     [this] { CheckDevice(); }};
    for (const std::vector<Method>& methods : services) services_.push_back(router.MakeService(methods));
    KNASTER_RETURN_IF_ERROR(Listen(options_.listen, credentials));
    if (!options_.health_listen.empty()) {
      KNASTER_ASSIGN_OR_RETURN(health_port_, HealthPort::Listen(options_.health_listen));
      report_.push_back(absl::StrCat("serving health on ", health_port_->address()));
    }
    serving_ = true;
    log_.Write(LogLevel::kInfo, "started",
               {{"version", kVersion}, {"address", address_}, {"device", devices_.report()}});
    return absl::OkStatus();
  }

  const std::string& address() const override { return address_; }
  const std::vector<std::string>& report() const override { return report_; }

  absl::Status fault() const override {
    const absl::MutexLock lock(mutex_);
    return fault_;
  }

  void Reread() override {
    if (tokens_ != nullptr) tokens_->Reread();
    if (options_.tls.certificate.empty()) return;
    // gRPC's own watcher takes them up, and cannot be hurried.
    const absl::Status status = CheckTlsFiles(options_.tls);
    log_.Write(status.ok() ? LogLevel::kInfo : LogLevel::kError,
               status.ok() ? "certificates_loaded" : "certificates_not_loaded", {{"message", status.message()}});
  }

  void Shutdown(absl::Duration grace) override {
    if (server_ == nullptr) return;
    log_.Write(LogLevel::kInfo, "stopping", {{"grace_seconds", grace}});
    {
      const absl::MutexLock lock(mutex_);
      FailHealth();
    }
    server_->Shutdown(absl::ToChronoTime(absl::Now() + grace));
    server_.reset();
  }

 private:
  // The store comes first, since its lock also covers the folder of compiled programs.
  absl::Status OpenState() {
    KNASTER_ASSIGN_OR_RETURN(store_, ImageStore::Open(options_, log_));
    KNASTER_ASSIGN_OR_RETURN(devices_, Devices::Open(options_, log_));
    state_ = std::make_unique<State>(devices_.MakeProcessors(options_.max_jobs),
                                     options_.backend == "auto" ? options_.gpu_from_bytes : 0,
                                     store_.CatalogSettings(options_, devices_.cpu(), log_), std::move(store_.found));
    report_ = store_.report;
    report_.insert(report_.begin(), devices_.report());
    return absl::OkStatus();
  }

  absl::Status ServeMetrics(const std::vector<std::vector<Method>>& services) {
    std::vector<std::string> names;
    for (const std::vector<Method>& methods : services) {
      for (const Method& method : methods) names.push_back(NameOf(method));
    }
    const auto read = [this] {
      return Readings{.info = InfoOf(*state_),
                      .serving = serving_,
                      .most_calls = options_.max_calls,
                      .most_jobs = options_.max_jobs,
                      .tokens = tokens_ != nullptr ? tokens_->table()->size() : 0,
                      .token_file_valid = tokens_ == nullptr || tokens_->valid(),
                      .dropped_log_lines = log_.dropped_lines()};
    };
    KNASTER_ASSIGN_OR_RETURN(metrics_, Metrics::Serve(options_.metrics_listen, names, read));
    report_.push_back(
        absl::StrCat("serving metrics on http://", WithPort(options_.metrics_listen, metrics_->port()), "/metrics"));
    return absl::OkStatus();
  }

  // After any failure, since a device reports only its first, which may be a mere cancellation.
  void CheckDevice() {
    const absl::Status fault = devices_.has_gpu() ? StickyCudaError() : absl::OkStatus();
    if (fault.ok()) return;
    const absl::MutexLock lock(mutex_);
    if (!fault_.ok()) return;
    fault_ = fault;
    FailHealth();
    log_.Write(LogLevel::kError, "device_fault", {{"message", fault.message()}});
    on_fault_();
  }

  void FailHealth() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!serving_.exchange(false)) return;
    server_->GetHealthCheckService()->Shutdown();
    if (health_port_ != nullptr) health_port_->Fail();
  }

  absl::Status Listen(const std::string& address, const std::shared_ptr<grpc::ServerCredentials>& credentials) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(ForGrpc(address), credentials, &port);
    builder.SetMaxReceiveMessageSize(kLargestPart);
    // A part then travels as one frame, and not as 64.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 * framing::kPartBytes);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 * framing::kPartBytes);
    // Otherwise a second daemon would silently share the port.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    // A call that only computes writes nothing, so pings find the client that is suspended or cut off.
    const auto patience =
        static_cast<int>(absl::ToInt64Milliseconds(std::max(options_.idle_time, kLeastTimeToAnswerPing)));
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, patience);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, patience);
    builder.AddChannelArgument("grpc.http2.ping_timeout_ms", patience);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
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

  const Options options_;
  const std::function<void()> on_fault_;
  mutable absl::Mutex mutex_;
  absl::Status fault_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> serving_ = false;
  Log log_;
  ImageStore store_;
  Devices devices_;
  std::unique_ptr<State> state_;
  std::vector<std::string> report_;
  std::unique_ptr<TokenFile> tokens_;
  std::unique_ptr<Metrics> metrics_;
  std::unique_ptr<HealthPort> health_port_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  Workers workers_;
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(const Options& options, std::function<void()> on_fault) {
  KNASTER_RETURN_IF_ERROR(CheckListenAddresses(options));
  auto daemon = std::make_unique<GrpcDaemon>(options, std::move(on_fault));
  KNASTER_RETURN_IF_ERROR(daemon->Open());
  return daemon;
}

}  // namespace knaster::server
