// Counts what the clients of a run met with. It judges nothing: that is for the serial model.
#pragma once

#include <map>
#include <span>

#include "tests/faults/history.h"

namespace knaster::faults {

using Counts = std::map<std::string, uint64_t>;

Counts CountSituations(std::span<const History> histories);

// Those without which a run has shown too little.
std::vector<std::string> MissingSituations(const Counts& counts);

}  // namespace knaster::faults
