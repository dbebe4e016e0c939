#include "kernels/rules/run/frames.h"

#include "kernels/device/primitives.h"

#ifndef __CUDACC__
#include "kernels/rules/run/cpu/lockstep.h"
#endif

namespace knaster::rules {
namespace {

#ifdef __CUDACC__
template <typename... Sinks>
void Interpret(CudaDevice& device, const Machine& machine, uint64_t count, Sinks... sinks) {
  device.ForEach(count, machine, sinks...);
}
#else
template <typename... Sinks>
void Interpret(CpuDevice& device, const Machine& machine, uint64_t count, Sinks... sinks) {
  device.Launch(count, device.traits().block_size,
                [&](uint64_t begin, uint64_t end) { Lockstep(machine).Run(begin, end, cpu::Writer<Sinks>(sinks)...); });
}
#endif

}  // namespace

template <typename Device>
void SeedFrames(Device& device, Frames frames, const uint64_t* seeds, uint64_t count) {
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    frames[i][kAddressWord] = High(seeds[i]);
    frames[i][kRuleWord] = Low(seeds[i]);
  });
}
KNASTER_INSTANTIATE(SeedFrames);

template <typename Device>
void RunFrames(Device& device, const Machine& machine, uint64_t count, const Lists& lists) {
  Counters* counters = machine.counters;
  if (!device.ok()) return;
  Interpret(device, machine, count, Queue<uint32_t>{lists.waiting, &counters->waiting},
            Queue<uint64_t>{lists.yields, &counters->yields}, Queue<ClassIndex>{lists.losers, &counters->losers},
            Queue<Assignment>{lists.sets, &counters->sets}, Tally{lists.matches}, Tally{lists.examined});
}
KNASTER_INSTANTIATE(RunFrames);

template <typename Device>
Buffer<uint64_t> OrderYields(Device& device, Buffer<uint64_t>& yields) {
  // A frame yields once, so its number alone decides.
  device.SortByBits(yields, {32, 32 + static_cast<uint32_t>(std::bit_width(kMostFrames - 1))});
  const uint64_t* sorted = yields.data();
  return Offsets(device, yields.size(), [=] KNASTER_KERNEL(uint64_t i) { return uint64_t{Low(sorted[i])}; });
}
KNASTER_INSTANTIATE(OrderYields);

template <typename Device>
void FindOwners(Device& device, const Buffer<uint64_t>& offsets, uint64_t first, uint64_t count, uint32_t* owners) {
  // Neighbours share one search.
  const uint32_t group = device.traits().kind == BackendKind::kCpu ? 256 : 1;
  const uint64_t* begins = offsets.data();
  const uint64_t size = offsets.size();
  device.ForEach(Count::Heavy(DivideUp(count, group), DivideUp(group, 8)), [=] KNASTER_KERNEL(uint64_t g) {
    uint32_t owner = LowerBound(begins, size, first + g * group + 1) - 1;
    for (uint64_t i = g * group, end = Min(i + group, count); i < end; ++owner) {
      for (const uint64_t stop = Min(end, begins[owner + 1] - first); i < stop; ++i) owners[i] = owner;
    }
  });
}
KNASTER_INSTANTIATE(FindOwners);

template <typename Device>
void AppendOutputs(Device& device, const EGraph& egraph, Frames frames, const Buffer<uint64_t>& sorted_yields,
                   uint64_t width, uint64_t most, Buffer<uint64_t>& values, uint64_t& count) {
  const uint64_t* yields = sorted_yields.data();
  Buffer<uint32_t> ended = Select<uint32_t>(
      device, sorted_yields.size(), [=] KNASTER_KERNEL(uint64_t i) { return Low(yields[i]) == 0; },
      [=] KNASTER_KERNEL(uint64_t i) { return High(yields[i]); });
  ended.Truncate(most - count);
  device.Grow(values, count * width, (count + ended.size()) * width);
  if (!device.ok()) return;
  const egraph::View view(egraph);
  const uint32_t* numbers = ended.data();
  uint64_t* target = values.data() + count * width;
  device.ForEach(ended.size() * width, [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t number = numbers[i / width];
    const uint32_t operand = frames.At(number)->Operands()[i % width];
    const uint64_t value = ValueOf(frames[number], operand);
    target[i] = operand & kWide ? value : view.Representative(value);
  });
  count += ended.size();
}
KNASTER_INSTANTIATE(AppendOutputs);

template <typename Device>
std::vector<HostCall> FetchHostCalls(Device& device, Frames frames, const uint32_t* waiting, uint64_t count) {
  std::vector<HostCall> calls =
      device.Download(Collect<HostCall>(device, count, count, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
        if (!(waiting[i] & kWaitsForHost)) return;
        const uint32_t number = waiting[i] & ~kWaitReasons;
        const Instruction& step = *frames.At(number);
        HostCall call{number, static_cast<Primitive>(step.target), {}, {}};
        for (uint32_t j = 0; j < step.count; ++j) call.arguments[j] = ValueOf(frames[number], step.Operands()[j]);
        out.Put(call);
      }));
  if (!device.ok()) return {};
  std::sort(calls.begin(), calls.end(), [](const HostCall& a, const HostCall& b) { return a.frame < b.frame; });
  return calls;
}
KNASTER_INSTANTIATE(FetchHostCalls);

template <typename Device>
void AnswerHostCalls(Device& device, Frames frames, const std::vector<HostCall>& calls) {
  const Buffer<HostCall> uploaded = device.Upload(std::span(calls));
  const HostCall* answers = uploaded.data();
  device.ForEach(uploaded.size(), [=] KNASTER_KERNEL(uint64_t i) {
    uint32_t* frame = frames[answers[i].frame];
    const Instruction& step = *frames.At(answers[i].frame);
    SetValue(frame, step.result, answers[i].arguments[0]);
    frame[kAddressWord] += Instruction::kWords + step.count;
  });
}
KNASTER_INSTANTIATE(AnswerHostCalls);

}  // namespace knaster::rules
