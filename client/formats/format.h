// The file formats, their names, and how to tell them apart.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "client/formats/input.h"

namespace knaster::formats {

enum class Format : uint8_t {
  kEGraphJson,
  kMatrixMarket,
  kEdgeList,
  kExplodeRules,
  kCsrJson,
  kRegions,
  kProgram,
  kNpy,
  kRaw,
  kDataflowJson
};

// The spellings that --format takes.
const std::map<std::string, Format>& FormatsByName();

// For messages, as in "an edge list".
std::string_view Describe(Format format);

// In lower case with its dot, and looking past ".gz". Empty when there is none.
std::string Extension(std::string_view path);

// By content, then by extension. What is nothing else is an edge list.
Format DetectFormat(const Input& input);

}  // namespace knaster::formats
