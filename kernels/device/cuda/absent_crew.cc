// The CUDA crew of a program that was built with --config=cpu, in which no device could lead one.
#include "absl/log/log.h"
#include "kernels/device/crew/members.h"

namespace knaster::crew {

void RunOnCuda(AnyDevice& /*lead*/, uint64_t /*jobs*/, CrewWork /*work*/) { LOG(FATAL) << "built without CUDA"; }

}  // namespace knaster::crew
