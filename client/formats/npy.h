// NumPy's .npy files, as the buffers of programs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/input.h"
#include "client/formats/output.h"
#include "knaster/v1/programs.pb.h"

namespace knaster::formats {

bool IsNpy(const Input& input);

// The elements in C order, as little-endian values of `type`. Other types of number are converted: a float is rounded
// to f32, and any other value must fit exactly. Without a type, the file's own must be one that programs have.
absl::StatusOr<std::string> ReadNpy(const Input& input, v1::ScalarType type = v1::SCALAR_TYPE_UNSPECIFIED);

// An array of one dimension.
void WriteNpy(std::string_view bytes, v1::ScalarType type, Output& output);

size_t BytesOf(v1::ScalarType type);

}  // namespace knaster::formats
