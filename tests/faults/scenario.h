// A fixed series of calls that reaches every service of images and keeps every kind of image, most of them durable.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cpp/client.h"

namespace knaster::faults {

struct ScenarioStep {
  std::string name;
  // Makes at most one change.
  std::function<absl::Status(const client::Client&)> run;
};

std::vector<ScenarioStep> Scenario();

}  // namespace knaster::faults
