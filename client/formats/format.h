// The file formats, their names, and their extensions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace knaster::formats {

enum class Format : uint8_t {
  kEGraphJson,
  kExplodeRules,
  kDataflowJson,
  kProgram,
  kNpy,
  kRaw,
  // Graphs, first those whose nodes have names.
  kEdgeList,
  kKonect,
  kAdjacencyList,
  kMatrixMarket,
  kDimacs,
  kMetis,
  kCsrJson,
  // Regions.
  kRegions,
  kVcf,
  kGff,
  // These say only how a table is written. What it holds depends on the command.
  kCsv,
  kTsv,
  kPipes,
  kBlanks,
  kArrows,
};

inline bool IsGraph(Format format) { return format >= Format::kEdgeList && format <= Format::kCsrJson; }
inline bool HasNamedNodes(Format format) { return format >= Format::kEdgeList && format <= Format::kAdjacencyList; }
inline bool IsRegions(Format format) { return format >= Format::kRegions && format <= Format::kGff; }
inline bool IsDialect(Format format) { return format >= Format::kCsv; }

// The spellings that --format takes, in lower case.
const std::map<std::string, Format>& FormatsByName();

// For messages, as in "an edge list".
std::string_view Describe(Format format);

// In lower case with its dot, and looking past that of a compression, such as ".gz". Empty when there is none.
std::string Extension(std::string_view path);

// Nothing for an extension that several formats have, such as ".json" and ".csv".
std::optional<Format> FormatOfExtension(std::string_view extension);

}  // namespace knaster::formats
