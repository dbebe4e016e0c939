#include "examples/programs.h"

namespace knaster::examples {
namespace {

using client::ProgramBuilder;
using U32 = client::Value<uint32_t>;
using U64 = client::Value<uint64_t>;

constexpr uint32_t kWorkgroup = 256;

v1::Program CountFrontier() {
  ProgramBuilder b(kWorkgroup);
  const auto frontier = b.Input<uint32_t>("frontier");
  const auto count = b.InOut<uint32_t>("count");
  const auto partial = b.Shared<uint32_t>("partial", 1);
  partial.AtomicAdd(0, PopCount(frontier[b.InvocationId()]));
  b.Barrier();
  b.If(b.LocalId() == 0, [&] { count.AtomicAdd(0, partial[0]); });
  return b.Build();
}

// Write-only buffers start as zeros, so it needs no statement.
v1::Program ClearCountAndNext() {
  ProgramBuilder b;
  b.Output<uint32_t>("count");
  b.Output<uint32_t>("next");
  return b.Build();
}

v1::Program Hop(bool pulls) {
  ProgramBuilder b(kWorkgroup);
  const auto offsets = b.Input<uint64_t>(pulls ? "reverse_offsets" : "offsets");
  const auto neighbours = b.Input<uint32_t>(pulls ? "sources" : "targets");
  const auto kinds = b.Input<uint32_t>(pulls ? "reverse_kinds" : "kinds");
  const auto frontier = b.Input<uint32_t>("frontier");
  const auto count = b.Input<uint32_t>("count");
  const auto next = b.InOut<uint32_t>("next");
  const U32 allow_mask = b.Parameter<uint32_t>("allow_mask");
  const auto in_frontier = [&](const U32& node) { return (frontier[node >> 5] >> node & 1) != 0; };
  const auto reach = [&](const U32& node) { next.AtomicOr(node >> 5, 1 << node); };

  const U32 node = b.InvocationId();
  b.ReturnIf((count[0] >= b.Parameter<uint32_t>("cutover")) != pulls || node + 1 >= offsets.Length());
  if (!pulls) b.ReturnIf(!in_frontier(node));
  b.For(offsets[node], offsets[node + 1], [&](const U64& edge) {
    b.If((kinds[edge] & allow_mask) != 0, [&] {
      if (!pulls) return reach(neighbours[edge]);
      b.If(in_frontier(neighbours[edge]), [&] {
        reach(node);
        b.Return();
      });
    });
  });
  return b.Build();
}

}  // namespace

v1::Program RankSort() {
  ProgramBuilder b(kWorkgroup);
  const auto pattern = b.Input<uint32_t>("pattern");
  const auto start = b.Input<uint32_t>("start");
  const auto end = b.Input<uint32_t>("end");
  const auto high_key = [&](const U32& row) { return pattern[row].As<uint64_t>() << 32 | start[row].As<uint64_t>(); };
  const auto low_key = [&](const U32& row) { return end[row].As<uint64_t>() << 32 | row.As<uint64_t>(); };

  const U32 row = b.InvocationId();
  b.ReturnIf(row >= pattern.Length());
  const U64 high = high_key(row);
  const U64 low = low_key(row);
  auto rank = b.Var<uint32_t>(0);
  b.Region("count the rows before", [&] {
    b.For(0, pattern.Length(), [&](const U32& other) {
      const U64 other_high = high_key(other);
      rank += (other_high < high || (other_high == high && low_key(other) < low)).As<uint32_t>();
    });
  });
  b.Output<uint32_t>("sorted_pattern").Store(rank, pattern[row]);
  b.Output<uint32_t>("sorted_start").Store(rank, start[row]);
  b.Output<uint32_t>("sorted_end").Store(rank, end[row]);
  b.Output<uint32_t>("permutation").Store(rank, row);
  return b.Build();
}

v1::Program SurvivorFlags() {
  ProgramBuilder b(kWorkgroup);
  const auto pattern = b.Input<uint32_t>("sorted_pattern");
  const auto start = b.Input<uint32_t>("sorted_start");
  const auto end = b.Input<uint32_t>("sorted_end");
  const auto survivor = b.Output<bool>("survivor");
  const auto merged_end = b.Output<uint32_t>("merged_end");

  const U32 row = b.InvocationId();
  b.ReturnIf(row >= pattern.Length());
  merged_end.Store(row, end[row]);
  b.For(0, row,
        [&](const U32& earlier) { b.ReturnIf(pattern[earlier] == pattern[row] && end[earlier] >= start[row]); });
  survivor.Store(row, true);
  auto reach = b.Var(end[row]);
  b.For(row + 1, pattern.Length(), [&](const U32& later) {
    b.ReturnIf(pattern[later] != pattern[row] || start[later] > reach);
    reach = Max(reach, end[later]);
    merged_end.Store(row, reach);
  });
  return b.Build();
}

std::vector<client::DispatchStep> TraversalStep(uint32_t nodes, uint32_t allow_mask, uint32_t cutover) {
  const auto covering = [](uint32_t items) { return std::array{items / kWorkgroup + 1, 1U, 1U}; };
  const std::map<std::string, client::Scalar> parameters = {{"allow_mask", allow_mask}, {"cutover", cutover}};
  return {{.program = ClearCountAndNext()},
          {.program = CountFrontier(), .grid = covering(nodes / 32)},
          {.program = Hop(/*pulls=*/false), .parameters = parameters, .grid = covering(nodes)},
          {.program = Hop(/*pulls=*/true), .parameters = parameters, .grid = covering(nodes)}};
}

v1::Program Advance() {
  ProgramBuilder b(kWorkgroup);
  const auto frontier = b.Output<uint32_t>("frontier");
  const auto visited = b.InOut<uint32_t>("visited");
  const auto grew = b.Output<bool>("grew");
  const U32 word = b.InvocationId();
  const U32 fresh = b.Input<uint32_t>("next")[word] & ~visited[word];
  frontier.Store(word, fresh);
  visited.Store(word, visited[word] | fresh);
  b.If(fresh != 0, [&] { grew.Store(0, true); });
  return b.Build();
}

}  // namespace knaster::examples
