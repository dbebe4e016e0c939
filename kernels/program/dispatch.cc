// Passes are queued in batches, and the host looks at the flag only between those. The device itself halts after the
// last pass, and the rest of the batch then does nothing.
#include "kernels/program/dispatch.h"

#include "base/status_macros.h"
#include "kernels/device/primitives.h"

namespace knaster::program {
namespace {

// Batches double up to this many launches, so that at most half of all launches, or some milliseconds, are in vain.
constexpr uint64_t kMostLaunchesPerBatch = 1024;

// Every buffer begins at a whole word, and a u8 one may end within a word.
struct Words {
  explicit Words(DeviceBytes bytes) : data(bytes.data()), size(bytes.size()) {}

  uint64_t count() const { return DivideUp(size, sizeof(uint32_t)); }

  template <typename Visit>
  KNASTER_HD void At(uint64_t word, Visit visit) const {
    const uint64_t begin = word * sizeof(uint32_t);
    if (begin + sizeof(uint32_t) <= size) return visit(reinterpret_cast<uint32_t*>(data)[word]);
    for (uint64_t byte = begin; byte < size; ++byte) visit(data[byte]);
  }

  uint8_t* data;
  uint64_t size;
};

struct Clear {
  template <typename T>
  KNASTER_HD void operator()(T& item) const {
    item = 0;
  }
};

struct Gather {
  KNASTER_HD void operator()(uint32_t item) const { *bits |= item; }
  uint32_t* bits;
};

template <typename Device>
void RunSteps(Device& device, std::span<const Step> steps, Control* control, bool may_be_halted) {
  for (uint32_t i = 0; i < steps.size(); ++i) {
    for (const DeviceBytes bytes : steps[i].cleared) {
      const Words words(bytes);
      if (may_be_halted) {
        device.ForEach(words.count(), [=] KNASTER_KERNEL(uint64_t word) {
          if (!control->halted) words.At(word, Clear{});
        });
      } else {
        device.FillBytes(bytes.data(), bytes.size(), 0);
      }
    }
    steps[i].executable->Launch(device, steps[i].arguments, control, i);
  }
}

template <typename Device>
void EndPass(Device& device, Repeat repeat, Control* control) {
  const bool has_flag = repeat.until_zero.has_value();
  const Words flag(repeat.until_zero.value_or(DeviceBytes()));
  device.ForEach(
      flag.count(),
      [=] KNASTER_KERNEL(uint64_t word, auto& any) {
        uint32_t bits = 0;
        flag.At(word, Gather{&bits});
        any.Put(bits);
      },
      AnyBits{&control->flag});
  device.Once([=] KNASTER_KERNEL() {
    if (control->halted) return;
    ++control->passes;
    control->halted = has_flag && control->flag == 0;
    control->flag = 0;
  });
}

}  // namespace

template <typename Device>
absl::StatusOr<Outcome> Dispatch(Device& device, std::span<const Step> steps, Repeat repeat) {
  const auto may_halt = [](const Step& step) { return step.executable->MayHalt(step.arguments); };
  if (repeat.max_passes == 1 && !repeat.until_zero && std::none_of(steps.begin(), steps.end(), may_halt)) {
    RunSteps(device, steps, nullptr, false);
    KNASTER_RETURN_IF_ERROR(device.Wait());
    return Outcome{.passes = 1};
  }
  Buffer<Control> control = device.UploadOne(Control{});
  // Looking costs the CPU nothing.
  const uint64_t longest_batch =
      device.traits().kind == BackendKind::kCpu ? 1 : DivideUp(kMostLaunchesPerBatch, steps.size() + 2);
  Control seen;
  while (device.ok() && !seen.halted && seen.passes < repeat.max_passes) {
    const uint64_t batch = Min(Min(seen.passes + 1, longest_batch), repeat.max_passes - seen.passes);
    for (uint64_t pass = 0; pass < batch; ++pass) {
      RunSteps(device, steps, control.data(), pass > 0);
      EndPass(device, repeat, control.data());
    }
    seen = device.Read(control.data());
  }
  KNASTER_RETURN_IF_ERROR(device.Wait());
  if (seen.exhausted == Control::kNotExhausted) return Outcome{seen.passes, seen.halted != 0, std::nullopt};
  return Outcome{seen.passes, false, Exhaustion{High(seen.exhausted), Low(seen.exhausted)}};
}
KNASTER_INSTANTIATE(Dispatch);

template <typename Device>
absl::StatusOr<Buffer<uint32_t>> ConstantColumn(Device& device, uint64_t length, uint32_t value) {
  Buffer<uint32_t> column = Tabulate<uint32_t>(device, length, [=] KNASTER_KERNEL(uint64_t) { return value; });
  KNASTER_RETURN_IF_ERROR(device.status());
  return column;
}
KNASTER_INSTANTIATE(ConstantColumn);

}  // namespace knaster::program
