// Loads a program's PTX, and launches it.
#include <algorithm>

#include "absl/base/no_destructor.h"
#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/cuda/cuda_stream.h"
#include "kernels/device/cuda/gpu.h"
#include "kernels/program/cuda/nvrtc.h"
#include "kernels/program/cuda/source.h"
#include "kernels/program/executable.h"

namespace knaster::program {
namespace {

// A wave cannot be stopped. One with loops has as many workgroups as the GPU runs at once, times as many rounds as
// leave all of them together this much to spend.
constexpr uint64_t kBudgetPerWave = uint64_t{1} << 28;
constexpr uint64_t kResidentThreadsPerProcessor = 2048;
constexpr uint64_t kResidentBlocksPerProcessor = 32;
constexpr uint64_t kMostBlocks = INT32_MAX;

class LoadedKernel final : public Executable {
 public:
  explicit LoadedKernel(const Ir& ir)
      : buffers_(ir.buffers), threads_(ir.invocations_per_workgroup()), most_cost_(ir.MostLoopCost()) {}
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;

  ~LoadedKernel() override {
    if (library_ != nullptr) cudaLibraryUnload(library_);
  }

  absl::Status Load(const std::string& ptx) {
    KNASTER_RETURN_IF_ERROR(gpu::ToStatus(cudaLibraryLoadData(&library_, ptx.c_str(), {}, {}, 0, {}, {}, 0)));
    KNASTER_RETURN_IF_ERROR(gpu::ToStatus(cudaLibraryGetKernel(&kernel_, library_, cuda::kKernelName)));
    // A library serves every GPU. This makes the driver compile the PTX for each now, and not during its first launch.
    for (const int ordinal : gpu::Gpu::InUse()) {
      cudaFuncAttributes attributes{};
      KNASTER_RETURN_IF_ERROR(gpu::ToStatus(cudaSetDevice(ordinal)));
      KNASTER_RETURN_IF_ERROR(gpu::ToStatus(cudaFuncGetAttributes(&attributes, kernel_)));
    }
    return absl::OkStatus();
  }

  void Launch(AnyDevice& device, const Arguments& arguments, Control* control, uint32_t step) const override {
    if (!device.ok()) return;
    constexpr size_t kFirstGroup = 4;
    // A narrower parameter takes the first bytes of its word.
    std::vector<uint64_t> words = {reinterpret_cast<uintptr_t>(control != nullptr ? &control->halted : nullptr),
                                   reinterpret_cast<uintptr_t>(control != nullptr ? &control->exhausted : nullptr),
                                   step,
                                   arguments.loop_budget,
                                   0,
                                   arguments.grid[0],
                                   arguments.grid[1]};
    for (size_t i = 0; i < buffers_.size(); ++i) {
      if (buffers_[i].access == Access::kShared) continue;
      words.insert(words.end(), {reinterpret_cast<uintptr_t>(arguments.buffers[i].data), arguments.buffers[i].length});
    }
    words.insert(words.end(), arguments.parameters.begin(), arguments.parameters.end());
    std::vector<void*> addresses(words.size());
    std::ranges::transform(words, addresses.begin(), [](uint64_t& word) { return &word; });

    static_cast<gpu::Stream&>(device).LaunchWaves(
        arguments.workgroups(), WorkgroupsPerWave(device.traits(), arguments.loop_budget), [&](Segment wave) {
          words[kFirstGroup] = wave.begin;
          return cudaLaunchKernel(kernel_, dim3(wave.end - wave.begin), dim3(threads_), addresses.data(), 0,
                                  gpu::ThisThreadsStream());
        });
  }

  bool MayHalt(const Arguments& arguments) const override { return most_cost_ > arguments.loop_budget; }

 private:
  uint64_t WorkgroupsPerWave(const BackendTraits& traits, uint32_t loop_budget) const {
    const uint64_t plain =
        std::min(kMostBlocks, DivideUp(uint64_t{traits.block_size} * traits.blocks_per_wave, threads_));
    const auto most_spent = static_cast<uint64_t>(std::min<double>(most_cost_, loop_budget));
    const uint64_t resident =
        traits.processors * std::min(kResidentBlocksPerProcessor, kResidentThreadsPerProcessor / threads_);
    return std::min(plain, resident * DivideUp(kBudgetPerWave, most_spent + 1));
  }

  const std::vector<BufferSlot> buffers_;
  const uint32_t threads_;
  const double most_cost_;
  cudaLibrary_t library_ = nullptr;
  cudaKernel_t kernel_ = nullptr;
};

class NvrtcCompiler final : public Compiler {
 public:
  absl::StatusOr<std::string> Identity() const override {
    KNASTER_ASSIGN_OR_RETURN(const std::string nvrtc, cuda::NvrtcIdentity());
    return absl::StrCat(nvrtc, ", generator ", cuda::kGeneratorVersion, ", prelude ",
                        absl::ComputeCrc32c(cuda::kPrelude));
  }

  absl::StatusOr<std::string> Compile(const Ir& ir, const StopCheck& stop_check) const override {
    return cuda::CompileToPtx(CudaSource(ir), stop_check);
  }

  absl::StatusOr<std::unique_ptr<Executable>> Load(const Ir& ir, const std::string& compiled) const override {
    auto kernel = std::make_unique<LoadedKernel>(ir);
    KNASTER_RETURN_IF_ERROR(kernel->Load(compiled));
    return kernel;
  }
};

}  // namespace

const Compiler& CudaCompiler() {
  static const absl::NoDestructor<NvrtcCompiler> kCompiler;
  return *kCompiler;
}

}  // namespace knaster::program
