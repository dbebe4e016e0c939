// Seeded programs: valid ones whose result no order of invocations can change, and ones that break exactly one rule.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "tests/reference/program.h"

namespace knaster::testing {

inline constexpr std::array kAllTypes = {v1::SCALAR_TYPE_U32, v1::SCALAR_TYPE_I32, v1::SCALAR_TYPE_U64,
                                         v1::SCALAR_TYPE_F32, v1::SCALAR_TYPE_BOOL};

// The bits of the values at which operations change their behaviour.
std::vector<uint64_t> EdgeValues(v1::ScalarType type);

// A program under construction, and a launch for it.
struct Case {
  uint32_t Add(v1::Op op, const std::vector<uint32_t>& operands = {}, const std::string& name = "");
  uint32_t Literal(v1::ScalarType type, uint64_t bits);
  uint32_t U32(uint32_t value) { return Literal(v1::SCALAR_TYPE_U32, value); }
  uint32_t Cast(uint32_t value, v1::ScalarType type);
  uint32_t Id(v1::Op op, uint32_t axis);
  uint32_t Block(v1::Op op, const std::vector<uint32_t>& operands, const std::string& name,
                 const std::vector<uint32_t>& body, const std::vector<uint32_t>& else_body = {});
  // Of a shared buffer, only the length counts.
  void Declare(const std::string& name, v1::ScalarType type, v1::Access access, std::vector<uint64_t> elements);
  v1::Node& node(uint32_t index) { return *program.mutable_nodes(static_cast<int>(index)); }

  v1::Program program;
  reference::Launch launch;
};

Case RandomValidCase(std::mt19937_64& random);

// Breaks one rule in a random place, and returns what the refusal must say. `kind` is below kKindsOfFault.
inline constexpr uint32_t kKindsOfFault = 34;
std::string PlantFault(Case& valid, uint32_t kind, std::mt19937_64& random);

}  // namespace knaster::testing
