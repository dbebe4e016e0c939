#include "server/devices.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/gpus.h"
#include "server/host_capacity.h"

namespace knaster::server {

absl::StatusOr<Devices> Devices::Open(const Options& options, Log& log) {
  Devices devices;
  absl::Status gpus = options.backend == "cpu" ? absl::OkStatus() : devices.OpenGpus(options.backend_options);
  if (!gpus.ok() && (options.backend == "cuda" || !absl::IsUnavailable(gpus))) return gpus;
  KNASTER_RETURN_IF_ERROR(devices.OpenCpu(options));
  if (!devices.has_gpu()) {
    const uint32_t threads = devices.cpu_->traits().processors;
    devices.report_ = absl::StrCat("using the CPU with ", threads, threads == 1 ? " thread" : " threads");
    if (!gpus.ok()) absl::StrAppend(&devices.report_, " (", gpus.message(), ")");
  }
  ProgramCacheOptions programs = options.programs;
  programs.on_failed_write = [&log](const absl::Status& cause) {
    log.Write(LogLevel::kWarning, "program_not_saved", {{"message", cause.message()}});
  };
  KNASTER_RETURN_IF_ERROR(devices.OpenProgramCaches(std::move(programs)));
  return devices;
}

absl::Status Devices::OpenGpus(const BackendOptions& options) {
  KNASTER_ASSIGN_OR_RETURN(const uint32_t count, CountGpus());
  absl::Status first_refusal;
  std::string left_out;
  for (uint32_t ordinal = 0; ordinal < count; ++ordinal) {
    std::string id = absl::StrCat("cuda:", ordinal);
    absl::StatusOr<std::unique_ptr<Backend>> backend = NewCudaBackend(options, ordinal);
    if (absl::IsUnavailable(backend.status())) {
      first_refusal.Update(backend.status());
      absl::StrAppend(&left_out, "; not on ", id, " (", backend.status().message(), ")");
      continue;
    }
    KNASTER_RETURN_IF_ERROR(backend.status());
    absl::StrAppend(&report_, gpus_.empty() ? "using CUDA on " : ", ", (*backend)->traits().name);
    if (count > 1) absl::StrAppend(&report_, " as ", id);
    gpus_.push_back({std::move(id), *std::move(backend)});
  }
  report_ += left_out;
  return has_gpu() ? absl::OkStatus() : first_refusal;
}

absl::Status Devices::OpenCpu(const Options& options) {
  // Beside a GPU, the sizes of blocks and waves and the memory limit are the GPU's.
  BackendOptions own = has_gpu() ? BackendOptions{.threads = options.backend_options.threads} : options.backend_options;
  if (options.host_memory_limit.has_value()) {
    own.memory_limit = std::min(*options.host_memory_limit, own.memory_limit.value_or(UINT64_MAX));
  }
  if (!own.memory_limit.has_value()) {
    const HostCapacity host = HostCapacity::Read();
    own.memory_limit =
        options.exit_with_stdin ? host.available / 100 * kPrivateMemoryPercent : host.total / 100 * kHostMemoryPercent;
    // Nobody chose that limit, so one runaway rule must not take that much from the host.
    if (!options.exit_with_stdin) most_cpu_scratch_ = *own.memory_limit / 2;
  }
  KNASTER_ASSIGN_OR_RETURN(cpu_, NewCpuBackend(own));
  return absl::OkStatus();
}

absl::Status Devices::OpenProgramCaches(ProgramCacheOptions options) {
  if (has_gpu()) {
    KNASTER_ASSIGN_OR_RETURN(gpu_programs_, ProgramCache::Open(BackendKind::kCuda, options));
    // A folder has one owner, and it is the GPU's programs that are slow to compile.
    options.data_folder.clear();
  }
  KNASTER_ASSIGN_OR_RETURN(cpu_programs_, ProgramCache::Open(BackendKind::kCpu, options));
  return absl::OkStatus();
}

std::vector<Processor> Devices::MakeProcessors(uint32_t max_jobs) const {
  std::vector<Processor> processors;
  processors.reserve(gpus_.size() + 1);
  for (const Gpu& gpu : gpus_) {
    processors.push_back(
        {gpu.id, *gpu.backend, *gpu_programs_, std::make_unique<Scheduler>(Scheduler::Limits{max_jobs, max_jobs})});
  }
  // More long jobs than threads would only take the processors from the short ones.
  const Scheduler::Limits limits{.fresh_turns = max_jobs, .long_turns = std::min(max_jobs, cpu_->traits().processors)};
  processors.push_back({"cpu", *cpu_, *cpu_programs_, std::make_unique<Scheduler>(limits), most_cpu_scratch_});
  return processors;
}

}  // namespace knaster::server
