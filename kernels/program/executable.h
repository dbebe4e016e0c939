// Compiling a program for a back end, and launching it. dispatch.h runs sequences of launches.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/device/device.h"
#include "kernels/program/ir.h"

namespace knaster::program {

inline constexpr uint32_t kMostLoopBudget = uint32_t{1} << 30;

// On the device. It lets the host queue launches before it knows whether they are needed.
struct Control {
  static constexpr uint64_t kNotExhausted = UINT64_MAX;

  // Once it is not zero, launches do nothing.
  uint64_t halted = 0;
  // Pack(step, instruction) of a loop that could not be paid for.
  uint64_t exhausted = kNotExhausted;
  uint64_t passes = 0;
  uint64_t flag = 0;
};

struct BoundBuffer {
  void* data = nullptr;
  // In elements.
  uint32_t length = 0;
};

struct Arguments {
  // One for each of the program's, shared ones included. One that can be written overlaps no other.
  std::vector<BoundBuffer> buffers;
  // The bits of each.
  std::vector<uint64_t> parameters;
  // Each axis has at most 2^32 invocations.
  Size3 grid = {1, 1, 1};
  uint32_t loop_budget = kMostLoopBudget;

  uint64_t workgroups() const { return uint64_t{grid[0]} * grid[1] * grid[2]; }
};

// Thread-safe. It must outlive its launches.
class Executable {
 public:
  virtual ~Executable() = default;

  // A loop that exhausts the budget sets `control->exhausted` and halts.
  virtual void Launch(AnyDevice& device, const Arguments& arguments, Control* control, uint32_t step) const = 0;

  // If not, `control` may be null.
  virtual bool MayHalt(const Arguments& /*arguments*/) const { return true; }
};

// Thread-safe. Compiling gives bytes that can be stored, and loading them is quick.
class Compiler {
 public:
  virtual ~Compiler() = default;

  // Changes whenever what Compile gives for some program does.
  virtual absl::StatusOr<std::string> Identity() const = 0;

  virtual absl::StatusOr<std::string> Compile(const Ir& ir, const StopCheck& stop_check) const = 0;

  // `compiled` came from `ir`, and from a compiler of this identity.
  virtual absl::StatusOr<std::unique_ptr<Executable>> Load(const Ir& ir, const std::string& compiled) const = 0;
};

// Gives a plan for the interpreter.
const Compiler& CpuCompiler();
// Gives PTX. Only Load needs a GPU.
const Compiler& CudaCompiler();

inline const Compiler& CompilerFor(BackendKind kind) {
  return kind == BackendKind::kCuda ? CudaCompiler() : CpuCompiler();
}

std::string CudaSource(const Ir& ir);

}  // namespace knaster::program
