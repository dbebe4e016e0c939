// A knaster.v1.Program as protobuf text, JSON or binary, and the values of its parameters.
#pragma once

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cpp/dispatch.h"
#include "client/formats/input.h"
#include "client/formats/output.h"
#include "knaster/v1/programs.pb.h"

namespace knaster::formats {

// Tells the three forms apart by content.
absl::StatusOr<v1::Program> ReadProgram(const Input& input);

// JSON for ".json", binary for ".binpb", ".pb" and ".bin", and otherwise text.
absl::Status WriteProgram(const v1::Program& program, std::string_view extension, Output& output);

// Empty unless `text` spells a value of that type.
std::optional<client::Scalar> ParseScalar(std::string_view text, v1::ScalarType type);

// "u32", "bool" and so on.
std::string NameOf(v1::ScalarType type);

}  // namespace knaster::formats
