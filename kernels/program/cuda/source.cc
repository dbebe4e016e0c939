// One line of CUDA for each instruction. The IR holds no text, so none of a user's can reach the source.
#include "kernels/program/cuda/source.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "kernels/program/executable.h"

namespace knaster::program {
namespace {

// Indenting further would make the source of deep programs grow faster than they do.
constexpr size_t kDeepestIndent = 16;

const char* NameOf(Type type) { return std::array{"u32", "i32", "u64", "f32", "u8"}[static_cast<int>(type)]; }

// For the ops from kPopCount to kSelect, and from kLoad to the last atomic.
const char* FunctionOf(Op op) {
  constexpr std::array kScalar = {"PopCount", "ToU32",    "ToI32",     "ToU64",     "ToF32",      "Add",
                                  "Subtract", "Multiply", "Divide",    "Remainder", "Min",        "Max",
                                  "And",      "Or",       "Xor",       "ShiftLeft", "ShiftRight", "Equal",
                                  "NotEqual", "Less",     "LessEqual", "Select"};
  constexpr std::array kMemory = {"Load",      "Store",     "AtomicAdd", "AtomicAnd",      "AtomicOr",
                                  "AtomicXor", "AtomicMin", "AtomicMax", "AtomicExchange", "AtomicCompareExchange"};
  const auto from = [op](Op first) { return static_cast<int>(op) - static_cast<int>(first); };
  return op < Op::kLoad ? kScalar.at(from(Op::kPopCount)) : kMemory.at(from(Op::kLoad));
}

class Generator {
 public:
  explicit Generator(const Ir& ir) : ir_(ir), source_(cuda::kPrelude) {}

  std::string Generate() && {
    WriteSignature();
    WriteIds();
    WriteSharedBuffers();
    for (size_t i = 0; i < ir_.instructions.size(); ++i) Write(i, ir_.instructions[i]);
    Close();
    return std::move(source_);
  }

 private:
  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    source_.append(2 * std::min(depth_, kDeepestIndent), ' ');
    absl::StrAppend(&source_, pieces..., "\n");
  }

  template <typename... Pieces>
  void Open(const Pieces&... pieces) {
    Line(pieces..., " {");
    ++depth_;
  }

  void Close() {
    --depth_;
    Line("}");
  }

  void WriteSignature() {
    std::string parameters =
        "u64* halted, u64* exhausted, u32 step, u32 budget, u64 first_group, u32 grid_x, u32 grid_y";
    for (size_t i = 0; i < ir_.buffers.size(); ++i) {
      const BufferSlot& buffer = ir_.buffers[i];
      if (buffer.access == Access::kShared) continue;
      // Without `__restrict__` for the others, since a barrier must publish their stores.
      absl::StrAppend(&parameters, ",\n    ", buffer.access == Access::kReadOnly ? "const " : "", NameOf(buffer.type),
                      buffer.access == Access::kReadOnly ? "* __restrict__ b" : "* b", i, ", u32 n", i);
    }
    for (size_t i = 0; i < ir_.parameters.size(); ++i) {
      absl::StrAppend(&parameters, ",\n    ", NameOf(ir_.parameters[i]), " p", i);
    }
    Open("\nextern \"C\" __global__ void __launch_bounds__(", ir_.invocations_per_workgroup(), ") ", cuda::kKernelName,
         "(\n    ", parameters, ")");
    Line("if (halted != nullptr && *halted) return;");
  }

  void WriteIds() {
    const Size3& size = ir_.workgroup_size;
    Line("const u64 group = first_group + blockIdx.x;");
    Line("const u64 row = group < grid_x ? 0 : group / grid_x;");
    Line("const u32 group0 = u32(group - row * grid_x), group1 = u32(row % grid_y), group2 = u32(row / grid_y);");
    Line("const u32 local0 = threadIdx.x % ", size[0], ", local1 = threadIdx.x / ", size[0], " % ", size[1],
         ", local2 = threadIdx.x / ", size[0] * size[1], ";");
  }

  // The widest first, so that no padding takes them past the limit.
  void WriteSharedBuffers() {
    bool any = false;
    for (const uint32_t width : {8, 4, 1}) {
      for (size_t i = 0; i < ir_.buffers.size(); ++i) {
        const BufferSlot& buffer = ir_.buffers[i];
        if (buffer.access != Access::kShared || BytesOf(buffer.type) != width) continue;
        Line("constexpr u32 n", i, " = ", buffer.shared_length, ";");
        Line("__shared__ ", NameOf(buffer.type), " b", i, "[n", i, "];");
        Line("ClearShared(b", i, ", n", i, ");");
        any = true;
      }
    }
    if (any) Line("__syncthreads();");
  }

  static std::string Call(const Instruction& at) {
    std::string call = absl::StrCat(FunctionOf(at.op), "(");
    if (at.op >= Op::kLoad) absl::StrAppend(&call, "b", at.immediate, ", n", at.immediate, ", ");
    absl::StrAppend(&call, "r", at.operands[0]);
    for (const Register operand : {at.operands[1], at.operands[2]}) {
      if (operand != kNoRegister) absl::StrAppend(&call, ", r", operand);
    }
    return call + ")";
  }

  std::string ValueOf(const Instruction& at) const {
    const Type type = ir_.registers[at.target];
    switch (at.op) {
      case Op::kLiteral:
        return absl::StrFormat("%s(0x%xU)", type == Type::kF32 ? "FloatOf" : NameOf(type), at.immediate);
      case Op::kParameter:
        return absl::StrCat("p", at.immediate);
      case Op::kLength:
        return absl::StrCat("n", at.immediate);
      case Op::kInvocationId:
        return absl::StrCat("group", at.immediate, " * ", ir_.workgroup_size[at.immediate], "U + local", at.immediate);
      case Op::kWorkgroupId:
        return absl::StrCat("group", at.immediate);
      case Op::kLocalId:
        return absl::StrCat("local", at.immediate);
      case Op::kCopy:
        return absl::StrCat("r", at.operands[0]);
      default:
        return Call(at);
    }
  }

  void Pay(size_t instruction, const std::string& cost) {
    Line("if (!Pay(budget, ", cost, ", halted, exhausted, step, ", instruction, ")) return;");
  }

  void Write(size_t i, const Instruction& at) {
    const auto [a, b, unused] = at.operands;
    switch (at.op) {
      case Op::kAssign:
        return Line("r", at.target, " = r", a, ";");
      case Op::kStore:
        return Line(Call(at), ";");
      case Op::kIf:
        return Open("if (r", a, ")");
      case Op::kElse:
        --depth_;
        return Open("} else");
      case Op::kLoop:
        Pay(i, absl::StrCat("LoopCost(r", a, ", r", b, ", ", at.immediate, ")"));
        return Open("for (; r", a, " < r", b, "; ++r", a, ")");
      case Op::kLeavableLoop:
        Open("for (; r", a, " < r", b, "; ++r", a, ")");
        return Pay(i, absl::StrCat(at.immediate));
      case Op::kEndIf:
      case Op::kEndLoop:
        return Close();
      case Op::kReturn:
        return Line("return;");
      case Op::kBarrier:
        return Line("__syncthreads();");
      default:
        return Line(NameOf(ir_.registers[at.target]), " r", at.target, " = ", ValueOf(at), ";");
    }
  }

  const Ir& ir_;
  std::string source_;
  size_t depth_ = 0;
};

}  // namespace

std::string CudaSource(const Ir& ir) { return Generator(ir).Generate(); }

}  // namespace knaster::program
