// Shares a launch's batches out among the threads.
#include <mutex>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "kernels/device/cpu/cpu_device.h"
#include "kernels/program/cpu/interpreter.h"

namespace knaster::program {
namespace {

// A short program without loops does this many instructions for each of its lanes before it is worth a thread.
constexpr uint64_t kInstructionsPerBlockItem = 64;

class InterpretedProgram final : public Executable {
 public:
  InterpretedProgram(const Ir& ir, std::span<const cpu::PlannedInstruction> plan) : code_(ir, plan) {}

  void Launch(AnyDevice& device, const Arguments& arguments, Control* control, uint32_t step) const override {
    if (!device.ok() || control->halted != 0) return;
    std::mutex mutex;
    absl::Status failure;
    const auto keep_going = [&](const absl::Status& news) {
      // A poll may pause for other jobs, and the shared threads must not wait behind it.
      const std::unique_lock lock = news.ok() ? std::unique_lock(mutex, std::try_to_lock) : std::unique_lock(mutex);
      if (lock.owns_lock()) {
        failure.Update(news.ok() ? device.PollStop() : news);
        if (!failure.ok()) atomic::Store(control->halted, 1);
      }
      return atomic::Load(control->halted) == 0;
    };
    const auto poll = [&] { return keep_going(absl::OkStatus()); };

    const uint64_t per_batch = code_.workgroups_per_batch;
    uint64_t batches_done = 0;
    const auto run = [&](uint64_t begin, uint64_t end) {
      const absl::StatusOr<Allocation> scratch = Allocation::Create(device.backend(), code_.scratch_bytes());
      if (!keep_going(scratch.status())) return;
      cpu::Interpreter interpreter(code_, arguments, scratch->data(), poll);
      for (uint64_t batch = begin; batch < end && atomic::Load(control->halted) == 0; ++batch) {
        const uint64_t first = (batches_done + batch) * per_batch;
        if (interpreter.Run(first, Min(per_batch, arguments.workgroups() - first)) ==
            cpu::Interpreter::Ending::kExhausted) {
          atomic::Min(control->exhausted, Pack(step, interpreter.exhausted_at()));
          atomic::Store(control->halted, 1);
        }
      }
    };
    // A wave at a time, so that a halt spares the rest.
    const uint64_t batches = DivideUp(arguments.workgroups(), per_batch);
    const uint64_t block = BatchesPerBlock(device.traits());
    const uint64_t wave = block * device.traits().blocks_per_wave;
    for (; batches_done < batches && device.ok() && control->halted == 0; batches_done += wave) {
      AsCpuDevice(device).Launch(Min(wave, batches - batches_done), block, run);
    }
    device.Fail(failure);
  }

 private:
  uint64_t BatchesPerBlock(const BackendTraits& traits) const {
    if (code_.has_loops) return 1;
    return DivideUp(traits.block_size * kInstructionsPerBlockItem, code_.lanes() * (code_.operations.size() + 1));
  }

  const cpu::Code code_;
};

class Planner final : public Compiler {
 public:
  absl::StatusOr<std::string> Identity() const override { return absl::StrCat("CPU plan ", cpu::kPlanVersion); }

  absl::StatusOr<std::string> Compile(const Ir& ir, const StopCheck& /*stop_check*/) const override {
    const std::vector<cpu::PlannedInstruction> plan = cpu::MakePlan(ir);
    const std::span bytes = std::as_bytes(std::span(plan));
    return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  absl::StatusOr<std::unique_ptr<Executable>> Load(const Ir& ir, const std::string& compiled) const override {
    std::vector<cpu::PlannedInstruction> plan(ir.instructions.size());
    if (compiled.size() != std::span(plan).size_bytes()) return absl::DataLossError("the plan is of another program");
    compiled.copy(reinterpret_cast<char*>(plan.data()), compiled.size());
    return std::make_unique<InterpretedProgram>(ir, plan);
  }
};

}  // namespace

const Compiler& CpuCompiler() {
  static const absl::NoDestructor<Planner> kCompiler;
  return *kCompiler;
}

}  // namespace knaster::program
