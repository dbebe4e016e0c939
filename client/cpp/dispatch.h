// The steps and buffers of a dispatch. proto/knaster/v1/programs.proto says what each field means.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "absl/types/span.h"
#include "client/cpp/retention.h"

namespace knaster::v1 {
class Program;
}

namespace knaster::client {

// A program's definition, as program_builder.h makes it, or the name of a program image.
struct ProgramSource {
  // NOLINTBEGIN(google-explicit-constructor)
  ProgramSource(const v1::Program& program);
  ProgramSource(std::string name) : image(std::move(name)) {}
  ProgramSource(const char* name) : image(name) {}
  // NOLINTEND(google-explicit-constructor)

  std::shared_ptr<const v1::Program> definition;
  std::string image;
};

// In the order of v1::ScalarType.
using Scalar = std::variant<uint32_t, int32_t, uint64_t, float, bool>;

struct DispatchStep {
  ProgramSource program;
  // From the program's buffers to the request's, where their names differ.
  std::map<std::string, std::string> bindings;
  std::map<std::string, Scalar> parameters;
  // In workgroups. Without it, the grid covers the program's first output.
  std::optional<std::array<uint32_t, 3>> grid;
};

// Sent from where it lies, so the memory must stay unchanged until the call returns.
struct InlineData {
  absl::Span<const uint8_t> bytes;
};

struct ZeroBytes {
  uint64_t count;
};

struct Resident {
  std::string name;
};

struct ImageColumn {
  std::string image;
  std::string column;
};

template <typename Contiguous>
InlineData Inline(const Contiguous& values) {
  return {{reinterpret_cast<const uint8_t*>(std::data(values)), std::size(values) * sizeof(*std::data(values))}};
}

template <typename T>
ZeroBytes Zeros(uint64_t length) {
  return {length * sizeof(T)};
}

struct DispatchBuffer {
  std::string name;
  std::variant<InlineData, ZeroBytes, Resident, ImageColumn> source;
  bool download = false;
  // The buffer image that gets the final contents. Without it, a resident buffer that is written gets a new version.
  std::string keep;
  // These three are for the image that the buffer changes.
  std::optional<uint64_t> expected_version;
  RetentionChange retention;
  bool replace = false;
};

}  // namespace knaster::client
