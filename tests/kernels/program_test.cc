#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "kernels/program/dispatch.h"
#include "server/program/checked_program.h"
#include "tests/kernels/harness.h"
#include "tests/kernels/random_program.h"

namespace knaster::testing {
namespace {

using reference::Memory;
constexpr v1::ScalarType kU32 = v1::SCALAR_TYPE_U32, kI32 = v1::SCALAR_TYPE_I32, kU64 = v1::SCALAR_TYPE_U64,
                         kF32 = v1::SCALAR_TYPE_F32, kBool = v1::SCALAR_TYPE_BOOL;

uint64_t Real(float value) { return std::bit_cast<uint32_t>(value); }

// Payloads may differ.
Memory WithOneNan(const v1::Program& program, Memory memory) {
  for (const v1::BufferDeclaration& buffer : program.buffers()) {
    if (buffer.type() != kF32 || buffer.access() == v1::ACCESS_SHARED) continue;
    for (uint64_t& bits : memory.at(buffer.name())) {
      if (std::isnan(std::bit_cast<float>(static_cast<uint32_t>(bits)))) bits = Real(NAN);
    }
  }
  return memory;
}

class ProgramTest : public KernelTest {
 protected:
  // No buffers when the budget is exhausted.
  absl::StatusOr<Memory> Execute(const Case& test, AnyDevice& device) {
    const server::CheckedProgram checked = Unwrap(server::CheckProgram(test.program));
    const program::Compiler& compiler = program::CompilerFor(device.traits().kind);
    const auto executable = Unwrap(compiler.Load(checked.ir, Unwrap(compiler.Compile(checked.ir, nullptr))));
    program::Step step{executable.get(), {.grid = test.launch.grid, .loop_budget = test.launch.loop_budget}, {}};
    for (const auto& parameter : test.program.parameters())
      step.arguments.parameters.push_back(test.launch.parameters.at(parameter.name()));
    std::map<std::string, std::pair<Buffer<uint8_t>, size_t>> buffers;
    for (const v1::BufferDeclaration& declared : test.program.buffers()) {
      program::BoundBuffer& bound = step.arguments.buffers.emplace_back();
      if (declared.access() == v1::ACCESS_SHARED) continue;
      const std::vector<uint64_t>& elements = test.launch.buffers.at(declared.name());
      const size_t width = BytesOf(server::TypeOf(declared.type()));
      std::vector<uint8_t> bytes(elements.size() * width);
      for (size_t i = 0; i < elements.size(); ++i) std::memcpy(&bytes[i * width], &elements[i], width);
      Buffer<uint8_t>& buffer = (buffers[declared.name()] = {Up(bytes), width}).first;
      bound = {buffer.data(), static_cast<uint32_t>(elements.size())};
      if (declared.access() == v1::ACCESS_WRITE_ONLY) step.cleared.emplace_back(buffer.data(), buffer.size());
    }
    const absl::StatusOr<program::Outcome> outcome =
        On(device, [&](auto& on) { return program::Dispatch(on, std::span(&step, 1), {}); });
    if (!outcome.ok()) return outcome.status();
    Memory memory;
    if (outcome->exhaustion.has_value()) return memory;
    for (const auto& [name, buffer] : buffers) {
      const std::vector<uint8_t> bytes = Down(buffer.first);
      std::vector<uint64_t>& elements = memory[name];
      for (size_t at = 0; at < bytes.size(); at += buffer.second)
        std::memcpy(&elements.emplace_back(), &bytes[at], buffer.second);
    }
    return WithOneNan(test.program, memory);
  }

  // Returns whether the budget held.
  bool AgreesWithReference(const Case& test) {
    reference::Launch launch = test.launch;
    const bool within_budget = reference::Interpret(test.program, launch);
    const Memory expected = within_budget ? WithOneNan(test.program, launch.buffers) : Memory();
    const Memory actual = Unwrap(Execute(test, *device_));
    EXPECT_EQ(actual.size(), expected.size()) << "only one of them exhausted the budget";
    for (const auto& [name, elements] : actual.size() == expected.size() ? expected : Memory()) {
      const auto [wanted, got] = std::ranges::mismatch(elements, actual.at(name));
      EXPECT_TRUE(wanted == elements.end())
          << name << "[" << wanted - elements.begin() << "] is " << *got << ", not " << *wanted;
    }
    return within_budget;
  }
};

TEST_P(ProgramTest, TheEdgesAreAsDefined) {
  struct Row {
    v1::Op op;
    v1::ScalarType type;
    uint64_t a, b, expected;
    v1::ScalarType result = type;
  };
  constexpr uint64_t kMin = 1U << 31;
  constexpr uint64_t kMinusOne = UINT32_MAX;
  const std::vector<Row> rows = {{v1::OP_ADD, kI32, INT32_MAX, 1, kMin},
                                 {v1::OP_DIVIDE, kU32, 5, 0, UINT32_MAX},
                                 {v1::OP_DIVIDE, kU64, 5, 0, UINT64_MAX},
                                 {v1::OP_REMAINDER, kU32, 5, 0, 0},
                                 {v1::OP_DIVIDE, kI32, 5, 0, 0},
                                 {v1::OP_REMAINDER, kI32, 5, 0, 0},
                                 {v1::OP_DIVIDE, kI32, kMin, kMinusOne, kMin},
                                 {v1::OP_REMAINDER, kI32, kMin, kMinusOne, 0},
                                 {v1::OP_REMAINDER, kI32, kMinusOne - 6, 2, kMinusOne},
                                 {v1::OP_SHIFT_LEFT, kU32, 1, 33, 2},
                                 {v1::OP_SHIFT_LEFT, kU64, 1, 33, 1ULL << 33},
                                 {v1::OP_SHIFT_RIGHT, kI32, kMin, kMinusOne, kMinusOne},
                                 {v1::OP_MIN, kF32, Real(0), Real(-0.0F), Real(-0.0F)},
                                 {v1::OP_MAX, kF32, Real(NAN), Real(1), Real(1)},
                                 {v1::OP_CAST, kF32, Real(NAN), 0, 0, kI32},
                                 {v1::OP_CAST, kF32, Real(-3e9), 0, kMin, kI32},
                                 {v1::OP_CAST, kF32, Real(-1.5), 0, 0, kU32},
                                 {v1::OP_CAST, kF32, Real(INFINITY), 0, UINT64_MAX, kU64},
                                 {v1::OP_CAST, kI32, kMinusOne, 0, UINT64_MAX, kU64}};
  Case test;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    test.Declare(absl::StrCat(i), row.result, v1::ACCESS_WRITE_ONLY, {7});
    const uint32_t a = test.Literal(row.type, row.a);
    const uint32_t value =
        row.op == v1::OP_CAST ? test.Cast(a, row.result) : test.Add(row.op, {a, test.Literal(row.type, row.b)});
    test.program.add_body(test.Add(v1::OP_STORE, {test.U32(0), value}, absl::StrCat(i)));
  }
  const Memory actual = Unwrap(Execute(test, *device_));
  for (size_t i = 0; i < rows.size(); ++i) EXPECT_EQ(actual.at(absl::StrCat(i))[0], rows[i].expected) << "row " << i;
  AgreesWithReference(test);
}

TEST_P(ProgramTest, AProductIsRoundedBeforeItIsAdded) {
  Case test;
  test.Declare("x", kF32, v1::ACCESS_READ_WRITE, std::vector(64, Real(1 + 0x1p-12F)));
  test.launch.grid = {64, 1, 1};
  const uint32_t i = test.Id(v1::OP_INVOCATION_ID, 0);
  const uint32_t x = test.Add(v1::OP_LOAD, {i}, "x");
  const uint32_t sum =
      test.Add(v1::OP_ADD, {test.Add(v1::OP_MULTIPLY, {x, x}), test.Literal(kF32, Real(-1 - 0x1p-11F))});
  test.program.add_body(test.Add(v1::OP_STORE, {i, sum}, "x"));
  EXPECT_THAT(Unwrap(Execute(test, *device_)).at("x"), ::testing::Each(Real(0)));
}

// The three shapes of workgroup make both operands differ between lanes, only the first, and only the second.
TEST_P(ProgramTest, EveryOperatorAgreesOnEveryPairOfEdgeValues) {
  for (const v1::ScalarType type : kAllTypes) {
    const std::vector<uint64_t> edges = EdgeValues(type);
    const auto n = static_cast<uint32_t>(edges.size());
    Case test;
    test.Declare("edges", type, v1::ACCESS_READ_ONLY, edges);
    const auto operand = [&](uint32_t axis) {
      return test.Add(v1::OP_LOAD, {test.Id(v1::OP_INVOCATION_ID, axis)}, "edges");
    };
    const uint32_t place = test.Add(
        v1::OP_ADD,
        {test.Add(v1::OP_MULTIPLY, {test.Id(v1::OP_INVOCATION_ID, 1), test.U32(n)}), test.Id(v1::OP_INVOCATION_ID, 0)});
    const auto check = [&](const std::string& name, v1::ScalarType result, uint32_t value) {
      test.Declare(name, result, v1::ACCESS_WRITE_ONLY, std::vector<uint64_t>(size_t{n} * n));
      test.program.add_body(test.Add(v1::OP_STORE, {place, value}, name));
    };
    const auto check_ops = [&](v1::Op first, v1::Op last, v1::ScalarType result, bool binary) {
      for (int op = first; op <= last; ++op) {
        const std::vector operands = binary ? std::vector{operand(0), operand(1)} : std::vector{operand(0)};
        check(v1::Op_Name(op), result, test.Add(static_cast<v1::Op>(op), operands));
      }
    };
    for (const v1::ScalarType to : kAllTypes) check(v1::ScalarType_Name(to), to, test.Cast(operand(0), to));
    check_ops(v1::OP_EQUAL, type == kBool ? v1::OP_NOT_EQUAL : v1::OP_GREATER_EQUAL, kBool, true);
    type == kBool ? check_ops(v1::OP_AND, v1::OP_OR, type, true) : check_ops(v1::OP_ADD, v1::OP_MAX, type, true);
    check_ops(type == kBool ? v1::OP_NOT : v1::OP_NEGATE, type == kBool ? v1::OP_NOT : v1::OP_NEGATE, type, false);
    if (type <= kU64) {
      check_ops(v1::OP_BIT_AND, v1::OP_BIT_XOR, type, true);
      check_ops(v1::OP_SHIFT_LEFT, v1::OP_SHIFT_RIGHT, type, true);
      check_ops(v1::OP_BIT_NOT, v1::OP_BIT_NOT, type, false);
      check_ops(v1::OP_POPCOUNT, v1::OP_POPCOUNT, kU32, false);
    }
    // A workgroup that fills shared memory has a batch of the interpreter nearly to itself.
    test.Declare("ballast", kU64, v1::ACCESS_SHARED, std::vector<uint64_t>(Scaled(6144, 1)));
    for (const auto& [x, y] : {std::pair(n, 1U), std::pair(1U, n), std::pair(n, n / 2)}) {
      if (WantedBackend() == BackendKind::kCuda && y != 1) continue;
      SCOPED_TRACE(absl::StrCat(v1::ScalarType_Name(type), " in ", x, " x ", y));
      test.program.mutable_workgroup_size()->set_x(x);
      test.program.mutable_workgroup_size()->set_y(y);
      test.launch.grid = {n / x, (n + y - 1) / y, 1};
      AgreesWithReference(test);
    }
  }
}

TEST_P(ProgramTest, RandomProgramsAgreeWithTheReference) {
  // Each setting takes other seeds.
  const size_t first = GetParam().name.size() * 1000;
  const size_t count = Scaled(120, 12);
  size_t within_budget = 0;
  for (size_t seed = first; seed < first + count && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    within_budget += AgreesWithReference(RandomValidCase(random_));
  }
  EXPECT_GT(within_budget, count / 2);
}

// Half of the invocations pass barriers that the others never reach, once their budget is spent.
TEST_P(ProgramTest, TheBudgetIsExactAndEndsAWorkgroupWithBarriers) {
  Case test;
  test.program.mutable_workgroup_size()->set_x(64);
  test.Declare("out", kU32, v1::ACCESS_WRITE_ONLY, std::vector<uint64_t>(64));
  const uint32_t lane = test.Id(v1::OP_LOCAL_ID, 0);
  const uint32_t store = test.Add(v1::OP_STORE, {lane, test.Add(v1::OP_VARIABLE, {}, "j")}, "out");
  const uint32_t inner = test.Block(v1::OP_LOOP, {test.U32(0), lane}, "j", {store});
  test.program.add_body(test.Block(v1::OP_LOOP, {test.U32(0), test.U32(2)}, "i", {inner, test.Add(v1::OP_BARRIER)}));
  constexpr uint32_t kNeeded = 2 * (5 + 63 * 4);
  for (const uint32_t budget : {0U, kNeeded / 2, kNeeded - 1, kNeeded}) {
    test.launch.loop_budget = budget;
    EXPECT_EQ(AgreesWithReference(test), budget == kNeeded) << budget;
  }
}

// With literal bounds, a GPU's launch is trusted not to run out of a budget that covers them.
TEST_P(ProgramTest, TheBudgetIsExactForLoopsOfKnownLength) {
  Case test;
  test.Declare("out", kU32, v1::ACCESS_WRITE_ONLY, {0});
  const uint32_t store = test.Add(v1::OP_STORE, {test.U32(0), test.U32(1)}, "out");
  const uint32_t inner = test.Block(v1::OP_LOOP, {test.U32(2), test.U32(7)}, "j", {store});
  const uint32_t backward = test.Block(v1::OP_LOOP, {test.U32(9), test.U32(1)}, "k", {store});
  test.program.mutable_workgroup_size()->set_x(1);
  test.program.add_body(test.Block(v1::OP_LOOP, {test.U32(0), test.U32(3)}, "i", {inner, backward}));
  std::vector<bool> sufficed;
  for (test.launch.loop_budget = 0; test.launch.loop_budget < 100; ++test.launch.loop_budget) {
    sufficed.push_back(AgreesWithReference(test));
  }
  EXPECT_FALSE(sufficed.front());
  EXPECT_TRUE(sufficed.back());
}

TEST_P(ProgramTest, AStopEndsALaunchThatWouldRunForHours) {
  Case test;
  test.Declare("out", kU32, v1::ACCESS_WRITE_ONLY, {0});
  const uint32_t store = test.Add(v1::OP_STORE, {test.Id(v1::OP_INVOCATION_ID, 0), test.U32(1)}, "out");
  test.program.add_body(test.Block(v1::OP_LOOP, {test.U32(0), test.U32(Scaled(200'000'000, 10))}, "i", {store}));
  test.launch.grid = {UINT32_MAX, 16, 1};
  test.launch.loop_budget = program::kMostLoopBudget;
  EXPECT_REFUSAL(Execute(test, *DeviceThatStopsAt(8)).status(), kCancelled, "stop");
}

KNASTER_KERNEL_SUITE(ProgramTest);

TEST(ValidatorTest, EveryPlantedFaultIsRefusedWithItsPlaceAndRule) {
  for (uint32_t seed = 0; seed < 8 * kKindsOfFault; ++seed) {
    std::mt19937_64 random(seed);
    Case test = RandomValidCase(random);
    ASSERT_OK(server::CheckProgram(test.program).status());
    const std::string expected = PlantFault(test, seed % kKindsOfFault, random);
    const absl::Status status = server::CheckProgram(test.program).status();
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << seed;
    EXPECT_THAT(std::string(status.message()), ::testing::ContainsRegex(expected)) << seed;
  }
}

TEST(ValidatorTest, TheDigestIgnoresNamesAndNothingElse) {
  const auto digest = [](const std::string& name, uint32_t value, uint32_t x) {
    Case test;
    test.program.mutable_workgroup_size()->set_x(x);
    test.Declare(name, kU32, v1::ACCESS_WRITE_ONLY, {});
    test.program.add_body(
        test.Block(v1::OP_REGION, {}, name, {test.Add(v1::OP_STORE, {test.U32(0), test.U32(value)}, name)}));
    return Unwrap(server::CheckProgram(test.program)).digest;
  };
  EXPECT_EQ(digest("a", 1, 1), digest("b", 1, 1));
  EXPECT_NE(digest("a", 1, 1), digest("a", 2, 1));
  EXPECT_NE(digest("a", 1, 1), digest("a", 1, 2));
}

}  // namespace
}  // namespace knaster::testing
