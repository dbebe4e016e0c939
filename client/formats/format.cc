#include "client/formats/format.h"

#include <algorithm>
#include <filesystem>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/formats/matrix_market.h"
#include "client/formats/npy.h"
#include "client/formats/regions.h"

namespace knaster::formats {
namespace {

constexpr std::string_view kProgramExtensions[] = {".txtpb", ".textproto", ".pbtxt", ".binpb", ".pb"};

// A node may be called {a}, but a key is quoted.
bool BeginsJsonObject(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  if (!absl::ConsumePrefix(&text, "{")) return false;
  text = absl::StripAsciiWhitespace(text);
  return text.empty() || text.starts_with('"') || text == "}";
}

// Unlike a string that merely has this text, a key has a colon after it.
bool HasKey(std::string_view text, std::string_view quoted) {
  for (size_t at = text.find(quoted); at != std::string_view::npos; at = text.find(quoted, at + 1)) {
    if (absl::StripLeadingAsciiWhitespace(text.substr(at + quoted.size())).starts_with(':')) return true;
  }
  return false;
}

}  // namespace

const std::map<std::string, Format>& FormatsByName() {
  static const absl::NoDestructor<std::map<std::string, Format>> kFormats({
      {"egraph", Format::kEGraphJson},
      {"json", Format::kEGraphJson},
      {"mtx", Format::kMatrixMarket},
      {"matrix-market", Format::kMatrixMarket},
      {"edges", Format::kEdgeList},
      {"edge-list", Format::kEdgeList},
      {"edgelist", Format::kEdgeList},
      {"rules", Format::kExplodeRules},
      {"csr", Format::kCsrJson},
      {"dataflow", Format::kDataflowJson},
      {"bed", Format::kRegions},
      {"regions", Format::kRegions},
      {"program", Format::kProgram},
      {"npy", Format::kNpy},
      {"raw", Format::kRaw},
  });
  return *kFormats;
}

std::string_view Describe(Format format) {
  switch (format) {
    case Format::kEGraphJson:
      return "e-graph JSON";
    case Format::kMatrixMarket:
      return "Matrix Market";
    case Format::kEdgeList:
      return "an edge list";
    case Format::kExplodeRules:
      return "rules for explode";
    case Format::kCsrJson:
      return "CSR JSON";
    case Format::kDataflowJson:
      return "a dataflow problem";
    case Format::kRegions:
      return "BED";
    case Format::kProgram:
      return "a program";
    case Format::kNpy:
      return "a NumPy array";
    case Format::kRaw:
      break;
  }
  return "raw bytes";
}

std::string Extension(std::string_view path) {
  const std::string lower = absl::AsciiStrToLower(path);
  return std::filesystem::path(absl::StripSuffix(lower, ".gz")).extension();
}

Format DetectFormat(const Input& input) {
  if (HasMatrixMarketBanner(input)) return Format::kMatrixMarket;
  const std::string extension = Extension(input.name());
  if (IsNpy(input) || extension == ".npy") return Format::kNpy;
  if (extension == ".bed") return Format::kRegions;
  if (std::ranges::count(kProgramExtensions, extension) > 0) return Format::kProgram;
  const std::string_view text = input.text();
  if (BeginsJsonObject(text) || extension == ".json") {
    if (HasKey(text, "\"procedures\"") && !HasKey(text, "\"eclass\"") && !HasKey(text, "\"num_procs\"")) {
      return Format::kDataflowJson;
    }
    if (absl::StrContains(text, "\"eclass\"")) return Format::kEGraphJson;
    if (absl::StrContains(text, "\"num_procs\"")) return Format::kExplodeRules;
    if (absl::StrContains(text, "\"OP_")) return Format::kProgram;
    return absl::StrContains(text, "\"row_ptr\"") ? Format::kCsrJson : Format::kEGraphJson;
  }
  if (extension == ".mtx" || extension == ".mm") return Format::kMatrixMarket;
  return HasRegionsHeader(input) ? Format::kRegions : Format::kEdgeList;
}

}  // namespace knaster::formats
