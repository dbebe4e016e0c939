#include "client/formats/detection.h"

#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "client/formats/adjacency_list.h"
#include "client/formats/byte_set.h"
#include "client/formats/dimacs.h"
#include "client/formats/edge_list.h"
#include "client/formats/matrix_market.h"
#include "client/formats/metis.h"
#include "client/formats/npy.h"
#include "client/formats/regions.h"

namespace knaster::formats {
namespace {

// A node may be called {a}, but a key is quoted.
bool BeginsJsonObject(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  if (!absl::ConsumePrefix(&text, "{")) return false;
  text = absl::StripAsciiWhitespace(text);
  return text.empty() || text.starts_with('"') || text == "}";
}

// By the first key that only one format has. It finds the strings itself, since a parser would first index all the
// text.
Format FormatOfJson(std::string_view text) {
  const ByteSet in_string("\"\\");
  const ByteSet structure("\"{}[]");
  Format format = Format::kEGraphJson;
  int64_t depth = 0;
  for (const char* at = structure.Find(text); at != text.end(); at = structure.Find({at + 1, text.end()})) {
    if (*at != '"') {
      depth += *at == '{' || *at == '[' ? 1 : -1;
      continue;
    }
    const char* const begin = at + 1;
    for (at = in_string.Find({begin, text.end()}); text.end() - at > 1 && *at == '\\';) {
      at = in_string.Find({at + 2, text.end()});
    }
    if (at == text.end()) break;
    const std::string_view string(begin, at);
    // An e-graph's op may be called so too, and then an "eclass" follows.
    if (string.starts_with("OP_")) format = Format::kProgram;
    if (!absl::StripLeadingAsciiWhitespace({at + 1, text.end()}).starts_with(':')) continue;
    if (string == "eclass") return Format::kEGraphJson;
    if (depth != 1) continue;
    if (string == "num_procs") return Format::kExplodeRules;
    if (string == "row_ptr") return Format::kCsrJson;
    if (string != "procedures") continue;
    // Rules may have a list of that name, which is ignored.
    constexpr std::string_view kKeyOfRules = "\"num_procs\":";
    const bool is_rules = memmem(text.data(), text.size(), kKeyOfRules.data(), kKeyOfRules.size()) != nullptr;
    return is_rules ? Format::kExplodeRules : Format::kDataflowJson;
  }
  return format;
}

std::optional<Format> FormatOfBanner(const Input& input) {
  if (IsNpy(input)) return Format::kNpy;
  if (HasMatrixMarketBanner(input)) return Format::kMatrixMarket;
  if (HasKonectBanner(input)) return Format::kKonect;
  if (HasNetworkXBanner(input)) return Format::kAdjacencyList;
  if (HasDimacsBanner(input)) return Format::kDimacs;
  return RegionsBanner(input);
}

}  // namespace

Format DetectFormat(const Input& input, const ReadOptions& options) {
  const bool is_table = options.format.has_value() && IsDialect(*options.format);
  if (options.format.has_value() && !is_table) return *options.format;
  // A dialect says how rows are written, and not what they mean.
  if (const std::optional<Format> format = FormatOfBanner(input)) return *format;
  const std::string& extension = input.extension();
  const std::optional<Format> named = FormatOfExtension(extension);
  if (is_table && !IsRegions(named.value_or(Format::kEdgeList)) && named != Format::kAdjacencyList) {
    return LooksLikeRegions(input, options) ? Format::kRegions : Format::kEdgeList;
  }
  // People call any edge list a .graph.
  if (named.has_value() && (extension != ".graph" || HasMetisHeader(input))) return *named;
  if (extension == ".json" || (extension != ".csv" && extension != ".tsv" && BeginsJsonObject(input.text()))) {
    return FormatOfJson(input.text());
  }
  return LooksLikeRegions(input, options) ? Format::kRegions : Format::kEdgeList;
}

}  // namespace knaster::formats
