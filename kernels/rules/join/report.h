// Turns what a join has counted into the plan that users see.
#pragma once

#include "kernels/rules/join/runner.h"

namespace knaster::rules {

// The branches of a pipeline are added up, by atom and way. `list` is as in PassReport.
inline PassReport ReportOf(const JoinJob& job, uint32_t list) {
  PassReport pass{.list = list, .is_given_up = !job.has_finished()};
  for (const Pipeline::Label& label : job.pipeline->labels) {
    if (job.tallies.empty()) break;
    const Atom* atom = label.atom != kNone ? &job.query->atoms[label.atom] : nullptr;
    const StepReport own{label.step, atom != nullptr ? atom->pass : 0, label.way,
                         atom != nullptr && atom->age == Age::kNew};
    auto step = std::ranges::find_if(pass.steps, [&](const StepReport& other) {
      return other.step == own.step && other.list == own.list && other.way == own.way;
    });
    if (step == pass.steps.end()) step = pass.steps.insert(step, own);
    step->candidates += job.tallies[size_t{2} * label.first];
    step->passed += job.tallies[size_t{2} * label.last + 1];
  }
  return pass;
}

}  // namespace knaster::rules
