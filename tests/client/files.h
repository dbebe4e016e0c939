// Files for the tests of readers and writers.
#pragma once

#include <string>

#include "client/formats/input.h"
#include "client/formats/output.h"
#include "tests/client/checks.h"

namespace knaster::formats {

inline Input File(std::string text) { return {"f", std::move(text)}; }
inline auto Refused(const std::string& text) { return test::FailsWith(absl::StatusCode::kInvalidArgument, text); }
inline std::string TemporaryPath(const std::string& name) { return ::testing::TempDir() + name; }

template <typename Write>
std::string Written(Write write, const std::string& name = "out") {
  const auto output = test::Must(Output::Open(TemporaryPath(name)));
  write(*output);
  CHECK_OK(output->Commit());
  return std::string(test::Must(Input::Read(TemporaryPath(name))).bytes());
}

}  // namespace knaster::formats
