#include "client/formats/format.h"

#include <algorithm>
#include <filesystem>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "client/formats/compression.h"

namespace knaster::formats {
namespace {

struct FormatEntry {
  Format format;
  std::string_view description;
  // Both with blanks between their items.
  std::string_view names;
  std::string_view extensions;
};

constexpr FormatEntry kFormatEntries[] = {
    {Format::kEGraphJson, "e-graph JSON", "egraph json", ""},
    {Format::kExplodeRules, "rules for explode", "rules", ""},
    {Format::kDataflowJson, "a dataflow problem", "dataflow", ""},
    {Format::kProgram, "a program", "program", ".txtpb .textproto .pbtxt .binpb .pb"},
    {Format::kNpy, "a NumPy array", "npy", ".npy"},
    {Format::kRaw, "raw bytes", "raw", ""},
    {Format::kEdgeList, "an edge list", "edges edge-list edgelist snap", ".edges .edgelist .el .wel"},
    {Format::kKonect, "a KONECT graph", "konect", ".konect"},
    {Format::kAdjacencyList, "an adjacency list", "adjlist adjacency", ".adjlist .adj .multiline_adjlist"},
    {Format::kMatrixMarket, "Matrix Market", "mtx matrix-market", ".mtx .mm"},
    {Format::kDimacs, "a DIMACS graph", "dimacs", ".dimacs .gr .col .clq"},
    {Format::kMetis, "a METIS graph", "metis", ".metis .graph"},
    {Format::kCsrJson, "CSR JSON", "csr", ""},
    {Format::kRegions, "BED", "bed regions narrowpeak broadpeak bedgraph",
     ".bed .bed3 .bed4 .bed5 .bed6 .bed9 .bed12 .bedgraph .bdg .bg .narrowpeak .broadpeak .gappedpeak .tagalign"},
    {Format::kVcf, "VCF", "vcf", ".vcf .gvcf"},
    {Format::kGff, "GFF", "gff gff3 gtf", ".gff .gff2 .gff3 .gtf"},
    {Format::kCsv, "a table with commas", "csv", ""},
    {Format::kTsv, "a table with tabs", "tsv", ""},
    {Format::kPipes, "a table with pipes", "pipes", ""},
    {Format::kBlanks, "a table with blanks", "blanks", ""},
    {Format::kArrows, "a list of arrows", "arrows", ""},
};

}  // namespace

const std::map<std::string, Format>& FormatsByName() {
  static const absl::NoDestructor<std::map<std::string, Format>> kFormats([] {
    std::map<std::string, Format> formats;
    for (const FormatEntry& entry : kFormatEntries) {
      for (const std::string_view name : absl::StrSplit(entry.names, ' ')) formats.emplace(name, entry.format);
    }
    return formats;
  }());
  return *kFormats;
}

std::string_view Describe(Format format) {
  return std::ranges::find(kFormatEntries, format, &FormatEntry::format)->description;
}

std::string Extension(std::string_view path) {
  return std::filesystem::path(absl::AsciiStrToLower(WithoutCompressionSuffix(path))).extension();
}

std::optional<Format> FormatOfExtension(std::string_view extension) {
  for (const FormatEntry& entry : kFormatEntries) {
    for (const std::string_view known : absl::StrSplit(entry.extensions, ' ', absl::SkipEmpty())) {
      if (known == extension) return entry.format;
    }
  }
  return std::nullopt;
}

}  // namespace knaster::formats
