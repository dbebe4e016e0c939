#include "kernels/program/cpu/interpreter.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "kernels/program/scalar.h"

namespace knaster::program::cpu {
namespace {

constexpr uint32_t kWord = sizeof(uint32_t);
// In instructions, each of which takes from nanoseconds to some microseconds.
constexpr uint64_t kWorkPerPoll = 1 << 14;

// The odd line keeps the registers from all mapping to the same sets of the cache.
size_t SlotBytes(const Code& code) { return code.padded_lanes() * sizeof(uint64_t) + kLineBytes; }
size_t MaskBytes(const Code& code) { return size_t{code.deepest_block + 1} * code.padded_lanes() * kWord; }

uint64_t UniformLoopCost(Type type, uint64_t begin, uint64_t end, uint32_t cost_of_turn) {
  if (type != Type::kI32) return scalar::LoopCost<scalar::u64>(begin, end, cost_of_turn);
  return scalar::LoopCost(static_cast<int32_t>(begin), static_cast<int32_t>(end), cost_of_turn);
}

}  // namespace

// Beside the program's own slots there is one for the budget, and a spare one.
size_t Code::scratch_bytes() const {
  return kLineBytes + (slots + 2) * SlotBytes(*this) + MaskBytes(*this) + shared_bytes;
}

Interpreter::Interpreter(const Code& code, const Arguments& arguments, void* scratch,
                         absl::FunctionRef<bool()> keep_going)
    : code_(code), arguments_(arguments), keep_going_(keep_going), budget_(code.slots) {
  size_t room = code.scratch_bytes();
  auto* next = static_cast<uint8_t*>(std::align(kLineBytes, room - kLineBytes, scratch, room));
  for (Slot slot = 0; slot <= budget_; ++slot, next += SlotBytes(code)) values_.push_back({next, 0, true});
  spare_ = next;
  mask_memory_ = reinterpret_cast<uint32_t*>(next + SlotBytes(code));
  shared_memory_ = next + SlotBytes(code) + MaskBytes(code);
  masks_.reserve(code.deepest_block + 1);
}

void Interpreter::Reset(uint64_t first_workgroup, uint32_t workgroups) {
  const uint32_t lanes = workgroups * code_.workgroup_lanes;
  // The last batch's mask serves again, unless a lane has returned.
  if (masks_.empty() || masks_.front().count != lanes || workgroups != workgroups_) {
    all_lanes_ = {mask_memory_, 0, lanes, lanes};
    std::fill(std::fill_n(mask_memory_, lanes, 1), mask_memory_ + code_.padded_lanes(), 0);
  }
  masks_.assign(1, all_lanes_);
  blocks_.clear();
  first_workgroup_ = first_workgroup;
  workgroups_ = workgroups;
  SetUniform(budget_, arguments_.loop_budget);
  std::memset(shared_memory_, 0, code_.shared_bytes);
}

Interpreter::Ending Interpreter::Run(uint64_t first_workgroup, uint32_t workgroups) {
  Reset(first_workgroup, workgroups);
  const auto size = static_cast<uint32_t>(code_.operations.size());
  for (uint32_t i = 0; i < size; ++i) {
    const Operation& at = code_.operations[i];
    if (at.op < Op::kLoad) {
      Compute(at);
    } else if (at.op < Op::kIf) {
      AccessMemory(at);
    } else {
      i = Steer(i);
      if (ending_ != Ending::kDone) return ending_;
      if (mask().empty()) i = code_.operations[i].block_end - 1;
    }
    if (++work_since_poll_ % kWorkPerPoll == 0 && !keep_going_()) return Ending::kStopped;
  }
  return Ending::kDone;
}

const void* Interpreter::LanesOf(Slot slot, uint32_t width) {
  const Value& value = values_[slot];
  if (value.uniform) Fill(mask(), width, value.lanes, value.bits);
  return value.lanes;
}

void* Interpreter::Spread(Slot slot, uint32_t width) {
  if (values_[slot].uniform) Fill(all_lanes_, width, values_[slot].lanes, values_[slot].bits);
  return Overwrite(slot);
}

void* Interpreter::Overwrite(Slot slot) {
  values_[slot].uniform = false;
  return values_[slot].lanes;
}

void Interpreter::SetUniform(Slot slot, uint64_t bits) {
  values_[slot].uniform = true;
  values_[slot].bits = bits;
}

void Interpreter::Compute(const Operation& at) {
  const auto [a, b, c] = at.operands;
  const uint32_t width = BytesOf(at.type);
  switch (at.op) {
    case Op::kLiteral:
      return SetUniform(at.target, at.immediate);
    case Op::kParameter:
      return SetUniform(at.target, arguments_.parameters[at.immediate]);
    case Op::kLength: {
      const BufferSlot& buffer = code_.buffers[at.immediate];
      const bool shared = buffer.access == Access::kShared;
      return SetUniform(at.target, shared ? buffer.shared_length : arguments_.buffers[at.immediate].length);
    }
    case Op::kInvocationId:
    case Op::kWorkgroupId:
    case Op::kLocalId:
      return ComputeId(at);
    case Op::kSelect:
      if (values_[a].uniform) return Copy(at.target, values_[a].bits != 0 ? b : c, width);
      return Select(mask(), width, Overwrite(at.target), WordsOf(a), LanesOf(b, width), LanesOf(c, width));
    case Op::kCopy:
      return Copy(at.target, a, width);
    case Op::kAssign: {
      // Lanes that have returned do not count, since nothing reads theirs.
      if (mask().count == masks_.front().count) return Copy(at.target, a, width);
      void* variable = Spread(at.target, width);
      return Assign(mask(), width, variable, LanesOf(a, width));
    }
    default:
      return CallFunction(at);
  }
}

void Interpreter::CallFunction(const Operation& at) {
  const Value& a = values_[at.operands[0]];
  const Value& b = at.function.lanes_and_lanes != nullptr ? values_[at.operands[1]] : Value{nullptr, 0, true};
  if (a.uniform && b.uniform) return SetUniform(at.target, at.function.one_and_one(a.bits, b.bits));
  if (b.uniform) return at.function.lanes_and_one(mask(), Overwrite(at.target), a.lanes, b.bits);
  at.function.lanes_and_lanes(mask(), Overwrite(at.target), LanesOf(at.operands[0], BytesOf(at.type)), b.lanes);
}

void Interpreter::Copy(Slot target, Slot source, uint32_t width) {
  if (values_[source].uniform) return SetUniform(target, values_[source].bits);
  const size_t offset = size_t{mask().begin} * width;
  std::memmove(static_cast<char*>(Overwrite(target)) + offset, static_cast<const char*>(values_[source].lanes) + offset,
               size_t{mask().end - mask().begin} * width);
}

void Interpreter::ComputeId(const Operation& at) {
  static const Function kAdd = FunctionOf(Op::kAdd, Type::kU32);
  const uint64_t axis = at.immediate;
  const Size3& grid = arguments_.grid;
  const auto id_of = [&](uint64_t workgroup) -> uint32_t {
    if (axis == 0) return workgroup % grid[0];
    return axis == 1 ? workgroup / grid[0] % grid[1] : workgroup / grid[0] / grid[1];
  };
  const uint32_t size = code_.workgroup_size[axis];
  const uint32_t* local = code_.local_id[axis].data();
  const uint32_t first = id_of(first_workgroup_);
  const bool one_row = first_workgroup_ % grid[0] + workgroups_ <= grid[0];
  const bool same_workgroup_id = workgroups_ == 1 || (one_row && axis > 0);

  if (at.op == Op::kLocalId || (at.op == Op::kInvocationId && same_workgroup_id)) {
    const uint32_t origin = at.op == Op::kLocalId ? 0 : first * size;
    return size == 1 ? SetUniform(at.target, origin) : kAdd.lanes_and_one(mask(), Overwrite(at.target), local, origin);
  }
  if (same_workgroup_id) return SetUniform(at.target, first);
  auto* out = static_cast<uint32_t*>(Overwrite(at.target));
  if (one_row && at.op == Op::kWorkgroupId) return kAdd.lanes_and_one(mask(), out, code_.workgroup_of.data(), first);
  if (one_row && size == code_.workgroup_lanes) {
    return kAdd.lanes_and_one(mask(), out, code_.lane_number.data(), uint64_t{first} * size);
  }
  for (uint32_t workgroup = 0, lane = 0; workgroup < workgroups_; ++workgroup) {
    const uint32_t id = id_of(first_workgroup_ + workgroup);
    for (const uint32_t end = lane + code_.workgroup_lanes; lane < end; ++lane) {
      out[lane] = at.op == Op::kWorkgroupId ? id : id * size + local[lane];
    }
  }
}

void Interpreter::AccessMemory(const Operation& at) {
  const auto [index, first, second] = at.operands;
  const BufferSlot& slot = code_.buffers[at.immediate];
  const bool shared = slot.access == Access::kShared;
  const BoundBuffer buffer =
      shared ? BoundBuffer{shared_memory_ + code_.shared_offsets[at.immediate], workgroups_ * slot.shared_length}
             : arguments_.buffers[at.immediate];
  const bool one_buffer = !shared || workgroups_ == 1;
  if (at.op == Op::kLoad && one_buffer && values_[index].uniform) {
    return SetUniform(at.target, LoadOne(at.type, buffer, values_[index].bits));
  }
  const uint32_t* indexes = WordsOf(index);
  if (!one_buffer) {
    IndexShared(mask(), static_cast<uint32_t*>(spare_), indexes, code_.workgroup_of.data(), slot.shared_length);
    indexes = static_cast<uint32_t*>(spare_);
  }
  if (at.op == Op::kLoad) return Load(mask(), at.type, buffer, indexes, Overwrite(at.target));
  const uint32_t width = std::max(kWord, BytesOf(at.type));
  const void* value = LanesOf(first, width);
  if (at.op == Op::kStore) return Store(mask(), at.type, buffer, indexes, value);
  const void* last = at.op == Op::kAtomicCompareExchange ? LanesOf(second, width) : value;
  Atomic(mask(), at.op, at.type, buffer, indexes, value, last, Overwrite(at.target));
}

uint32_t Interpreter::Steer(uint32_t i) {
  const Operation& at = code_.operations[i];
  switch (at.op) {
    case Op::kIf: {
      const Value& condition = values_[at.operands[0]];
      blocks_.push_back({.has_mask = !condition.uniform, .takes_else = !condition.uniform || condition.bits == 0});
      if (condition.uniform) return condition.bits != 0 ? i : at.partner;
      masks_.push_back(Narrow(mask(), WordsOf(at.operands[0]), NextMaskMemory()));
      return i;
    }
    case Op::kElse:
      if (!blocks_.back().takes_else || at.partner == i + 1) return EndBlock(at.partner);
      // Lanes that returned in the first arm have left both masks.
      masks_.back() = Without(masks_[masks_.size() - 2], mask(), mask().on);
      return i;
    case Op::kEndIf:
      return EndBlock(i);
    case Op::kLoop:
    case Op::kLeavableLoop:
      return BeginLoop(i);
    case Op::kEndLoop:
      return EndTurn(i);
    case Op::kReturn:
      // The innermost mask comes last, as the others need it.
      for (Mask& around : masks_) around = Without(around, mask(), around.on);
      return i;
    default:
      return i;
  }
}

uint32_t Interpreter::EndBlock(uint32_t i) {
  if (blocks_.back().has_mask) masks_.pop_back();
  blocks_.pop_back();
  return i;
}

uint32_t Interpreter::BeginLoop(uint32_t i) {
  const Operation& at = code_.operations[i];
  const auto [counter, end, unused] = at.operands;
  const uint32_t width = BytesOf(at.type);
  const bool uniform = values_[counter].uniform && values_[end].uniform;
  if (!uniform) {
    Spread(counter, width);
    Spread(end, width);
  }
  if (at.op == Op::kLoop && uniform) {
    if (!PayUniformly(UniformLoopCost(at.type, values_[counter].bits, values_[end].bits, at.immediate)))
      return Exhaust(i);
  } else if (at.op == Op::kLoop) {
    auto* costs = static_cast<uint64_t*>(spare_);
    LoopCosts(mask(), at.type, costs, values_[counter].lanes, values_[end].lanes, at.immediate);
    if (!Pay(mask(), static_cast<uint32_t*>(Spread(budget_, kWord)), costs)) return Exhaust(i);
  }
  blocks_.push_back({.has_mask = !uniform, .takes_else = false});
  if (!uniform) masks_.push_back(Narrow(mask(), mask().on, NextMaskMemory()));
  return BeginTurn(i);
}

uint32_t Interpreter::EndTurn(uint32_t i) {
  if (mask().empty()) return EndBlock(i);
  const Operation& at = code_.operations[i];
  Value& counter = values_[at.operands[0]];
  if (!counter.uniform) {
    Increment(mask(), BytesOf(at.type), counter.lanes);
  } else {
    counter.bits = at.type == Type::kU64 ? counter.bits + 1 : static_cast<uint32_t>(counter.bits + 1);
  }
  return BeginTurn(at.partner);
}

uint32_t Interpreter::BeginTurn(uint32_t loop) {
  const Operation& at = code_.operations[loop];
  const Value& counter = values_[at.operands[0]];
  const Value& end = values_[at.operands[1]];
  if (!counter.uniform) {
    at.function.lanes_and_lanes(mask(), spare_, counter.lanes, end.lanes);
    masks_.back() = Narrow(mask(), static_cast<uint32_t*>(spare_), mask().on);
  }
  if (counter.uniform ? at.function.one_and_one(counter.bits, end.bits) == 0 : mask().empty())
    return EndBlock(at.partner);
  return at.op == Op::kLoop || PayUniformly(at.immediate) ? loop : Exhaust(loop);
}

bool Interpreter::PayUniformly(uint64_t cost) {
  if (Value& budget = values_[budget_]; budget.uniform && mask().count == masks_.front().count) {
    return !__builtin_sub_overflow(budget.bits, cost, &budget.bits);
  }
  Fill(mask(), sizeof cost, spare_, cost);
  return Pay(mask(), static_cast<uint32_t*>(Spread(budget_, kWord)), static_cast<uint64_t*>(spare_));
}

uint32_t Interpreter::Exhaust(uint32_t loop) {
  ending_ = Ending::kExhausted;
  exhausted_at_ = loop;
  return loop;
}

}  // namespace knaster::program::cpu
