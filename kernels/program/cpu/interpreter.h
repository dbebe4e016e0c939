// Runs a batch of whole workgroups in lockstep, one instruction for all their invocations at a time. That spreads the
// cost of interpreting over hundreds of lanes, and leaves a barrier nothing to do.
//
// Branches and loops narrow a mask of lanes. A value that is the same in all lanes is kept, and computed, only once.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/program/cpu/lanes.h"
#include "kernels/program/cpu/plan.h"

namespace knaster::program::cpu {

inline constexpr size_t kLineBytes = 64;

// What all threads of all launches share.
struct Code {
  struct Operation : PlannedInstruction {
    Op op;
    // Of the buffer, if there is one. Otherwise of the last operand or, without any, of the target.
    Type type;
    uint64_t immediate;
    // For a loop, its comparison.
    Function function;
  };

  Code(const Ir& ir, std::span<const PlannedInstruction> plan);

  uint32_t lanes() const { return workgroups_per_batch * workgroup_lanes; }
  uint32_t padded_lanes() const { return (lanes() + kGroupLanes - 1) / kGroupLanes * kGroupLanes; }
  // What an Interpreter needs.
  size_t scratch_bytes() const;

  std::vector<Operation> operations;
  std::vector<BufferSlot> buffers;
  Size3 workgroup_size;
  uint32_t workgroup_lanes;
  uint32_t workgroups_per_batch;
  bool has_loops;
  uint32_t slots = 1;
  uint32_t deepest_block = 0;
  // Where each shared buffer begins among those of a batch, and how much they take.
  std::vector<size_t> shared_offsets;
  size_t shared_bytes = 0;
  // For each lane: its local ids, its workgroup within the batch, and its own number.
  std::array<std::vector<uint32_t>, 3> local_id;
  std::vector<uint32_t> workgroup_of;
  std::vector<uint32_t> lane_number;
};

// For one thread.
class Interpreter {
 public:
  enum class Ending : uint8_t { kDone, kStopped, kExhausted };

  // `keep_going` is asked every few milliseconds.
  Interpreter(const Code& code, const Arguments& arguments, void* scratch, absl::FunctionRef<bool()> keep_going);

  Ending Run(uint64_t first_workgroup, uint32_t workgroups);

  // After kExhausted.
  uint32_t exhausted_at() const { return exhausted_at_; }

 private:
  using Operation = Code::Operation;

  struct Value {
    void* lanes;
    // If `uniform`, this holds in all lanes, and `lanes` means nothing.
    uint64_t bits;
    bool uniform;
  };

  // A branch or a loop that is running. One whose condition is uniform has no mask of its own.
  struct Block {
    bool has_mask;
    bool takes_else;
  };

  void Reset(uint64_t first_workgroup, uint32_t workgroups);
  const Mask& mask() const { return masks_.back(); }
  uint32_t* NextMaskMemory() const { return mask_memory_ + masks_.size() * code_.padded_lanes(); }

  // The value's lanes, valid where the mask is.
  const void* LanesOf(Slot slot, uint32_t width);
  const uint32_t* WordsOf(Slot slot) { return static_cast<const uint32_t*>(LanesOf(slot, sizeof(uint32_t))); }
  // The same, in all lanes and for good, so that some can then be changed.
  void* Spread(Slot slot, uint32_t width);
  void* Overwrite(Slot slot);
  void SetUniform(Slot slot, uint64_t bits);

  void Compute(const Operation& at);
  void ComputeId(const Operation& at);
  void CallFunction(const Operation& at);
  void Copy(Slot target, Slot source, uint32_t width);
  void AccessMemory(const Operation& at);

  // These return the last instruction that they have dealt with.
  uint32_t Steer(uint32_t i);
  uint32_t BeginLoop(uint32_t i);
  uint32_t EndTurn(uint32_t i);
  uint32_t BeginTurn(uint32_t loop);
  uint32_t EndBlock(uint32_t i);
  uint32_t Exhaust(uint32_t loop);
  bool PayUniformly(uint64_t cost);

  const Code& code_;
  const Arguments& arguments_;
  absl::FunctionRef<bool()> keep_going_;
  std::vector<Value> values_;
  std::vector<Mask> masks_;
  std::vector<Block> blocks_;
  uint32_t* mask_memory_;
  uint8_t* shared_memory_;
  // Lanes for what an instruction needs only while it runs.
  void* spare_;
  Mask all_lanes_{};
  // A uniform budget counts for all lanes.
  Slot budget_;
  uint64_t first_workgroup_ = 0;
  uint32_t workgroups_ = 0;
  uint64_t work_since_poll_ = 0;
  Ending ending_ = Ending::kDone;
  uint32_t exhausted_at_ = 0;
};

}  // namespace knaster::program::cpu
