#include "client/formats/format.h"

#include <filesystem>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/formats/matrix_market.h"

namespace knaster::formats {
namespace {

// A node may be called {a}, but a key is quoted.
bool BeginsJsonObject(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  if (!absl::ConsumePrefix(&text, "{")) return false;
  text = absl::StripAsciiWhitespace(text);
  return text.empty() || text.starts_with('"') || text == "}";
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
  const std::string_view text = input.text();
  if (BeginsJsonObject(text) || extension == ".json") {
    if (absl::StrContains(text, "\"eclass\"")) return Format::kEGraphJson;
    if (absl::StrContains(text, "\"num_procs\"")) return Format::kExplodeRules;
    return absl::StrContains(text, "\"row_ptr\"") ? Format::kCsrJson : Format::kEGraphJson;
  }
  return extension == ".mtx" || extension == ".mm" ? Format::kMatrixMarket : Format::kEdgeList;
}

}  // namespace knaster::formats
