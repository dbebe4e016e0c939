// The GPUs and the CPU that a daemon computes on.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/observe/log.h"
#include "server/options.h"
#include "server/runtime/state.h"

namespace knaster::server {

class Devices {
 public:
  static absl::StatusOr<Devices> Open(const Options& options, Log& log);

  // The GPUs and then the CPU. They refer to what this object owns.
  std::vector<Processor> MakeProcessors(uint32_t max_jobs) const;

  Backend& cpu() const { return *cpu_; }
  bool has_gpu() const { return !gpus_.empty(); }
  // Which it took and, where that was not the first choice, why.
  const std::string& report() const { return report_; }

 private:
  struct Gpu {
    std::string id;
    std::unique_ptr<Backend> backend;
  };

  // UNAVAILABLE when none is usable.
  absl::Status OpenGpus(const BackendOptions& options);
  absl::Status OpenCpu(const Options& options);
  absl::Status OpenProgramCaches(ProgramCacheOptions options);

  std::vector<Gpu> gpus_;
  std::unique_ptr<Backend> cpu_;
  uint64_t most_cpu_scratch_ = UINT64_MAX;
  std::unique_ptr<ProgramCache> gpu_programs_;
  std::unique_ptr<ProgramCache> cpu_programs_;
  std::string report_;
};

}  // namespace knaster::server
