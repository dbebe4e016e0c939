// A step without a grid gets the default one only where that does all of the work, and none of it twice.
#include <numeric>

#include "client/cpp/program_builder.h"
#include "tests/server/harness.h"

namespace knaster::test {
namespace {

using client::ProgramBuilder;
using U32 = client::Value<uint32_t>;

class DefaultGridTest : public ServiceTest {
 protected:
  // Runs the program with an input "in" of 0, 1, 2 and so on, and gives its output "out". "extra" may be a second.
  absl::StatusOr<Ids> Run(client::DispatchStep step, uint32_t in, uint32_t out, uint32_t extra = 1) {
    Ids values(in);
    std::iota(values.begin(), values.end(), 0);
    const auto result = knaster().Dispatch({std::move(step)}, {{"in", client::Inline(values)},
                                                               {"out", client::Zeros<uint32_t>(out), true},
                                                               {"extra", client::Zeros<uint32_t>(extra)}});
    if (!result.ok()) return result.status();
    return result->Values<uint32_t>("out");
  }

  // `body` takes the builder, the two buffers and the invocation id. A workgroup has 32 invocations.
  template <typename Body>
  static client::DispatchStep StepOf(Body body) {
    ProgramBuilder b(32);
    const auto in = b.Input<uint32_t>("in");
    const auto out = b.InOut<uint32_t>("out");
    body(b, in, out, b.InvocationId());
    return {b.Build()};
  }

  static client::DispatchStep Histogram() {
    return StepOf([](auto& b, auto& in, auto& out, const U32& i) {
      b.If(i < in.Length(), [&] { out.AtomicAdd(in[i] % out.Length(), 1); });
    });
  }

  static auto AsksForAGrid(const char* cause) {
    return ::testing::AllOf(FailsWith(Code::kInvalidArgument, cause), FailsWith(Code::kInvalidArgument, "give a grid"));
  }
};

TEST_F(DefaultGridTest, AHistogramOfALongInputNeedsAGrid) {
  EXPECT_THAT(knaster().Dispatch({Histogram()}, {{"in", client::Zeros<uint32_t>(OnCuda() ? 1 << 16 : 1 << 24)},
                                                 {"out", client::Zeros<uint32_t>(256), false, "kept"}}),
              AsksForAGrid("each of the 256 elements of \"out\", but it would read only part of the"));
  EXPECT_EQ(ImageNames(), Names{});
  client::DispatchStep with_grid = Histogram();
  with_grid.grid = {{32, 1, 1}};
  EXPECT_EQ(Must(Run(with_grid, 1024, 256)), Ids(256, 4));
  EXPECT_EQ(Must(Run(Histogram(), 256, 256)), Ids(256, 1));
  EXPECT_EQ(Must(Run(Histogram(), 2, 256)).at(0), 1);
}

TEST_F(DefaultGridTest, SoDoOtherShapesThatItWouldGetWrong) {
  const auto sum = StepOf([](auto&, auto& in, auto& out, const U32& i) { out.AtomicAdd(0, in[i]); });
  EXPECT_THAT(Run(sum, 33, 1), AsksForAGrid("part of the 33 elements of \"in\""));
  EXPECT_EQ(Must(Run(sum, 32, 1)), Ids{496});

  const auto sums = StepOf([](auto& b, auto& in, auto& out, const U32&) {
    out.AtomicAdd(b.WorkgroupId(), in[b.WorkgroupId() * 32 + b.LocalId()]);
  });
  EXPECT_THAT(Run(sums, 128, 4), AsksForAGrid("part of the 128 elements"));

  const auto bits = StepOf([](auto&, auto& in, auto& out, const U32& i) { out.AtomicOr(i >> 5, (in[i] & 1) << i); });
  EXPECT_THAT(Run(bits, 128, 4), AsksForAGrid("part of the 128 elements"));

  const auto samples = StepOf([](auto&, auto&, auto& out, const U32& i) { out.AtomicAdd(i * i % 7, 1); });
  EXPECT_THAT(Run(samples, 1, 7), AsksForAGrid("no input says how many"));

  const auto unguarded = StepOf([](auto&, auto& in, auto& out, const U32& i) { out.AtomicAdd(in[i], 1); });
  EXPECT_THAT(Run(unguarded, 32, 256), AsksForAGrid("past their ends would write too"));

  const auto rows = StepOf([](auto& b, auto&, auto& out, const U32& i) { out.Store(b.InvocationId(1) * 32 + i, 1); });
  EXPECT_THAT(Run(rows, 1, 128), AsksForAGrid("along y or z"));

  const auto two_outputs = StepOf([](ProgramBuilder& b, auto&, auto& out, const U32& i) {
    out.Store(i, 1);
    b.Output<uint32_t>("extra").Store(i, 1);
  });
  EXPECT_THAT(Run(two_outputs, 1, 32, 33), AsksForAGrid("write only part of the 33 elements of \"extra\""));
  EXPECT_EQ(Must(Run(two_outputs, 1, 32, 32)), Ids(32, 1));

  ProgramBuilder serial(1);
  serial.InOut<uint32_t>("out").AtomicAdd(0, 1);
  EXPECT_THAT(Run({serial.Build()}, 1, 8), AsksForAGrid("each of 8 workgroups"));
  EXPECT_EQ(Must(Run({serial.Build()}, 1, 1)), Ids{1});
}

TEST_F(DefaultGridTest, ElementwiseProgramsAndPermutationsNeedNone) {
  const auto last = [&](const client::DispatchStep& step, uint32_t in) { return Must(Run(step, in, 64)).at(63); };
  EXPECT_EQ(last(StepOf([](auto&, auto& in, auto& out, const U32& i) { out.Store(i, in[i]); }), 1000), 63);
  EXPECT_EQ(
      last(StepOf([](auto&, auto& in, auto& out, const U32& i) { out.Store(i, in[2 * i] + in[2 * i + 1]); }), 128),
      253);
  EXPECT_EQ(last(StepOf([](auto&, auto& in, auto& out, const U32& i) { out.Store(63 - i, in[i] + 1); }), 64), 1);

  const auto stencil = StepOf([](ProgramBuilder& b, auto& in, auto& out, const U32& i) {
    out.Store(i.As<int32_t>(), in[i] + in[i + 1] + in[i + 2]);
    b.InOut<uint32_t>("extra").AtomicMax(0, in[i]);
  });
  EXPECT_EQ(last(stencil, 66), 192);

  const auto row_sums = StepOf([](ProgramBuilder& b, auto& in, auto& out, const U32&) {
    const U32 row = b.WorkgroupId() * 32 + b.LocalId();
    b.For(row * 3, row * 3 + 3, [&](const U32& at) { out.Store(row, out[row] + in[at]); });
  });
  EXPECT_EQ(last(row_sums, 192), 570);
}

}  // namespace
}  // namespace knaster::test
