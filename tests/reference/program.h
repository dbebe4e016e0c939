// Runs a valid program straight from its node table, as docs/programs.md defines it. It shares no code with the daemon.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "knaster/v1/programs.pb.h"

namespace knaster::reference {

// Every value is held as its bits, whatever its type.
using Memory = std::map<std::string, std::vector<uint64_t>>;

struct Launch {
  Memory buffers;
  std::map<std::string, uint64_t> parameters;
  std::array<uint32_t, 3> grid = {1, 1, 1};
  uint32_t loop_budget = 1 << 26;
};

// Changes the launch's buffers. False when an invocation exhausts its budget.
bool Interpret(const v1::Program& program, Launch& launch);

}  // namespace knaster::reference
