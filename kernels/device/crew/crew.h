// Many small, independent jobs of one request, each on a device of its own, so that each computes what it would alone.
//
// On the CPU every thread takes one job at a time. On a GPU, hundreds of jobs advance in step and share their launches
// and waits: see cuda_crew.cu.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "kernels/device/device.h"

namespace knaster {

// Called on several threads. It may read buffers of the lead's back end, and none of its own may outlive the call.
using CrewWork = absl::FunctionRef<void(AnyDevice& device, uint64_t job)>;

// Calls `work` for each job below `jobs`, unless `lead` fails or is stopped first. A job's device fails alone.
// Returns the launches that the lead has not counted itself.
uint64_t RunInCrew(AnyDevice& lead, uint64_t jobs, CrewWork work);

}  // namespace knaster
