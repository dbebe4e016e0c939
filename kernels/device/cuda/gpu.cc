#include "kernels/device/cuda/gpu.h"

#include <algorithm>

#include "absl/base/no_destructor.h"
#include "absl/synchronization/mutex.h"

namespace knaster::gpu {
namespace {

struct Ordinals {
  absl::Mutex mutex;
  std::vector<int> in_use ABSL_GUARDED_BY(mutex);
};

Ordinals& AllOrdinals() {
  static absl::NoDestructor<Ordinals> ordinals;
  return *ordinals;
}

}  // namespace

std::vector<int> Gpu::InUse() {
  Ordinals& all = AllOrdinals();
  const absl::MutexLock lock(all.mutex);
  return all.in_use;
}

Gpu::Gpu(int ordinal, const BackendTraits& traits, uint64_t memory_limit)
    : Backend(traits, memory_limit), ordinal_(ordinal) {
  Ordinals& all = AllOrdinals();
  const absl::MutexLock lock(all.mutex);
  all.in_use.push_back(ordinal);
}

Gpu::~Gpu() {
  Ordinals& all = AllOrdinals();
  const absl::MutexLock lock(all.mutex);
  all.in_use.erase(std::ranges::find(all.in_use, ordinal_));
}

}  // namespace knaster::gpu
