#include "server/options.h"

#include <CLI/CLI.hpp>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/version.h"
#include "kernels/device/defaults.h"
#include "proto/framing.h"
#include "server/access/token_table.h"
#include "server/exit_status.h"
#include "server/scheduler/memory_arbiter.h"

namespace knaster::server {
namespace {

constexpr double kSecondsADay = 86400;

// An unset shell variable must not turn a protection off.
std::string RefuseEmptyPath(const std::string& given) { return given.empty() ? "the path is empty" : ""; }

// `read` checks the text, and turns it into digits.
std::optional<uint64_t> ReadLimit(std::string text, const CLI::Validator& read) {
  uint64_t limit = 0;
  try {
    if (!text.starts_with('-') && read(text).empty() && absl::SimpleAtoi(text, &limit)) return limit;
    return std::nullopt;
  } catch (const CLI::ValidationError&) {
    return std::nullopt;
  }
}

// Each value is LIMIT or WORKSPACE=LIMIT.
void AddQuota(CLI::App& app, const char* flag, const char* type, std::map<std::string, uint64_t>& limits,
              const CLI::Validator& read, const std::string& help) {
  const auto add = [flag, &limits, read](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      const size_t equals = value.find('=');
      const std::string workspace = equals == std::string::npos ? "" : value.substr(0, equals);
      if (equals != std::string::npos && !IsWorkspaceName(workspace)) {
        throw CLI::ValidationError(flag, value + " does not begin with the name of a workspace");
      }
      const std::optional<uint64_t> limit = ReadLimit(value.substr(equals + 1), read);
      if (!limit.has_value()) throw CLI::ValidationError(flag, value + " does not end with a limit");
      if (!limits.emplace(workspace, *limit).second) {
        throw CLI::ValidationError(flag, value + " is the second limit for the same workspaces");
      }
    }
  };
  app.add_option_function<std::vector<std::string>>(flag, add, help)->type_name(type)->allow_extra_args(false);
}

// As in "2MiB".
std::string SizeText(uint64_t bytes) {
  for (const auto& [unit, shift] : {std::pair("GiB", 30), {"MiB", 20}, {"KiB", 10}}) {
    if (bytes % (uint64_t{1} << shift) == 0) return absl::StrCat(bytes >> shift, unit);
  }
  return absl::StrCat(bytes);
}

CLI::Option* AddSeconds(CLI::App& app, const char* flag, absl::Duration& time, double least, double most,
                        const char* help) {
  return app.add_option_function<double>(
                flag, [&time](double seconds) { time = absl::Seconds(seconds); }, help)
      ->check(CLI::Range(least, most))
      ->default_str(absl::StrCat(absl::ToDoubleSeconds(time)));
}

void AddMemoryOptions(CLI::App& app, Options& options) {
  const CLI::AsSizeValue size(/*kb_is_1000=*/true);
  app.add_option("--data-dir", options.programs.data_folder,
                 "A folder for durable images, images that had to leave memory, and compiled programs")
      ->type_name("DIR")
      ->check(RefuseEmptyPath);
  app.add_option("--memory-limit", options.backend_options.memory_limit,
                 "Image and scratch bytes on each GPU, or without one on the CPU, as in 8GiB. Default: " +
                     absl::StrCat(kGpuMemoryPercent, "% of a GPU's free memory"))
      ->transform(size);
  app.add_option(
         "--host-memory-limit", options.host_memory_limit,
         "The same for the CPU, with the images that have left a GPU. Default: " +
             absl::StrCat(kHostMemoryPercent, "% of the host's or the container's memory, or with --exit-with-stdin ",
                          kPrivateMemoryPercent, "% of what is available"))
      ->transform(size);
  AddQuota(app, "--quota", "[WORKSPACE=]SIZE", options.quotas.bytes, size,
           "Bytes of images in that workspace, or in each other one. May be repeated");
  AddQuota(app, "--image-quota", "[WORKSPACE=]N", options.quotas.images, CLI::NonNegativeNumber,
           "The same for the number of images");
  AddQuota(app, "--scratch-share", "[WORKSPACE=]SIZE", options.quotas.scratch_shares, size,
           "Scratch on each device for which a workspace may evict others' images. Default: " +
               absl::StrCat(MemoryArbiter::kDefaultSharePercent, "% of the limit"));
}

void AddAccessOptions(CLI::App& app, Options& options) {
  const auto add_file = [&](const char* flag, std::string& path, const char* help) {
    return app.add_option(flag, path, help)->type_name("FILE")->check(RefuseEmptyPath);
  };
  CLI::Option* certificate =
      add_file("--tls-cert", options.tls.certificate, "Serves TLS with this PEM certificate chain");
  certificate->needs(add_file("--tls-key", options.tls.key, "The certificate's private key")->needs(certificate));
  add_file("--tls-client-ca", options.tls.client_ca, "Requires a client certificate from one of these authorities")
      ->needs(certificate);
  add_file("--tokens", options.token_file,
           "Requires a bearer token. Each line is TOKEN read:WORKSPACES write:WORKSPACES");
  app.add_flag("--insecure", options.insecure,
               "Allows listening beyond loopback without both encryption and authentication");
  app.add_flag("--insecure-metrics", options.insecure_metrics, "Allows that for the metrics alone");
}

}  // namespace

std::variant<Options, int> ParseOptions(int argc, char** argv) {
  const auto up_to = [](uint32_t most) { return CLI::Range(uint32_t{1}, most); };
  Options options{.listen = framing::kDefaultAddress};
  BackendOptions& backend = options.backend_options;
  std::string log_level;
  const std::map<std::string, LogLevel> log_levels = {
      {"info", LogLevel::kInfo}, {"warning", LogLevel::kWarning}, {"error", LogLevel::kError}, {"off", LogLevel::kOff}};

  CLI::App app("Keeps e-graphs, graphs and programs resident on a GPU or the CPU, and serves them over gRPC.",
               "knasterd");
  app.set_version_flag("--version", std::string("knasterd ") + kVersion);
  app.add_option("--listen", options.listen, "HOST:PORT or unix:PATH. Port 0 takes a free one")->capture_default_str();
  app.add_option("--backend", options.backend, "auto takes the usable GPUs if there are any, and says which it took")
      ->transform(CLI::IsMember({"auto", "cuda", "cpu"}, CLI::ignore_case))
      ->capture_default_str();
  app.add_option("--gpu-from", options.gpu_from_bytes,
                 "With --backend auto, smaller images stay on the CPU, which is quicker for them")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true))
      ->default_str(SizeText(options.gpu_from_bytes));
  app.add_option("--threads", backend.threads, "Threads of the CPU back end. Default: all processors")
      ->check(up_to(4096));
  AddMemoryOptions(app, options);
  app.add_option("--max-programs", options.programs.most_programs, "Compiled programs that stay in memory")
      ->check(up_to(1 << 20))
      ->capture_default_str();
  app.add_option("--max-compiles", options.programs.most_compiles, "Programs that are compiled at once")
      ->check(up_to(256))
      ->capture_default_str();
  app.add_option("--block-size", backend.block_size,
                 absl::StrCat("Items in a block of work. Default: ", kCudaDefaults.block_size, " on CUDA, ",
                              kCpuDefaults.block_size, " on the CPU"))
      ->check(up_to(1 << 20));
  app.add_option("--blocks-per-wave", backend.blocks_per_wave,
                 absl::StrCat("Blocks between checks for cancellation. Default: ", kCudaDefaults.blocks_per_wave,
                              " on CUDA, ", kCpuDefaults.blocks_per_wave, " on the CPU"))
      ->check(up_to(1 << 30));
  app.add_option("--max-jobs", options.max_jobs, "Short calls, and long ones, that compute at once on a device")
      ->check(up_to(1024))
      ->capture_default_str();
  app.add_option("--max-calls", options.max_calls, "Calls in progress at once. More are refused")
      ->check(up_to(1 << 16))
      ->capture_default_str();
  const CLI::Option* idle = AddSeconds(
      app, "--idle-timeout", options.idle_time, 0.01, kSecondsADay,
      "Seconds that a call may wait for its client to send or receive. With --exit-with-stdin the default is a day");
  const CLI::Option* longest =
      AddSeconds(app, "--max-call-seconds", options.longest_call_time, 0, 365 * kSecondsADay,
                 "The longest time of a call. 0 is no limit, which is the default with --exit-with-stdin");
  AddSeconds(app, "--check-seconds", options.check_interval, 0, 365 * kSecondsADay,
             "How often the file of a durable image in memory is read whole, to find and mend damage");
  AddSeconds(app, "--drain-seconds", options.drain_time, 0, kSecondsADay,
             "What calls in progress get to end after SIGTERM");
  AddAccessOptions(app, options);
  app.add_option("--health-listen", options.health_listen, "HOST:PORT or unix:PATH for plaintext gRPC health checks");
  app.add_option("--metrics-listen", options.metrics_listen, "HOST:PORT for Prometheus metrics, over HTTP at /metrics");
  app.add_option("--log-level", log_level, "info logs every call. Default: info, or off with --exit-with-stdin")
      ->transform(CLI::IsMember(log_levels, CLI::ignore_case));
  app.add_flag("--exit-with-stdin", options.exit_with_stdin,
               "Exits when standard input ends, as a private daemon does");
  try {
    app.parse(argc, argv);
    for (const BackendOptions& own : {backend, BackendOptions{.memory_limit = options.host_memory_limit}}) {
      const absl::Status status = CheckBackendOptions(own);
      if (!status.ok()) throw CLI::ValidationError(std::string(status.message()));
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (options.exit_with_stdin && idle->empty()) options.idle_time = absl::Seconds(kSecondsADay);
  if (options.longest_call_time == absl::ZeroDuration() || (options.exit_with_stdin && longest->empty())) {
    options.longest_call_time = absl::InfiniteDuration();
  }
  if (log_level.empty()) log_level = options.exit_with_stdin ? "off" : "info";
  options.log_level = log_levels.at(log_level);
  return options;
}

}  // namespace knaster::server
