#pragma once

#include <string>

#include "client/cli/arguments.h"

namespace knaster::cli {

// What CLI11 cannot check, since it depends on two values. Returns a complaint, or an empty string.
std::string Conflict(const Arguments& arguments);

}  // namespace knaster::cli
