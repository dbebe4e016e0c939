#include "kernels/device/crew/crew.h"

#include "kernels/device/crew/members.h"

namespace knaster {

uint64_t RunInCrew(AnyDevice& lead, uint64_t jobs, CrewWork work) {
  if (jobs == 0 || !lead.Wait().ok()) return 0;
  if (lead.traits().kind == BackendKind::kCpu) return crew::RunOnCpu(lead, jobs, work);
  crew::RunOnCuda(lead, jobs, work);
  return 0;
}

}  // namespace knaster
