#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/dataflow_json.h"
#include "client/formats/graph_file.h"
#include "client/formats/program_file.h"
#include "client/formats/regions.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using formats::Format;
using formats::Output;

absl::Status WrongFormat(const client::ImageInfo& image, Format format) {
  return absl::InvalidArgumentError(absl::StrCat("the ", KindOf(image), " ", formats::Quoted(image.name),
                                                 " cannot be written as ", formats::Describe(format)));
}

// An edge list is kCsv or kTsv.
Format GraphFormatFor(const Arguments& arguments, const client::GraphInfo& graph) {
  const std::string extension = formats::Extension(arguments.output);
  const Format edge_list = extension == ".csv" ? Format::kCsv : Format::kTsv;
  if (arguments.format.has_value()) return arguments.format == Format::kEdgeList ? edge_list : *arguments.format;
  if (extension == ".json") return Format::kCsrJson;
  const Format named = formats::FormatOfExtension(extension).value_or(Format::kEdgeList);
  if (IsGraph(named) && named != Format::kEdgeList) return named;
  const bool came_as_matrix = !graph.has_node_names && graph.first_node_number == 1;
  return extension.empty() && came_as_matrix ? Format::kMatrixMarket : edge_list;
}

void WarnOfLosses(Session& session, const client::Graph& graph, const client::GraphInfo& info, Format format) {
  if (!IsDialect(format)) {
    const bool keeps_names = format == Format::kAdjacencyList;
    if ((keeps_names || !info.has_node_names) && graph.kinds.empty() && graph.sites.empty()) return;
    session.Say(absl::StrCat("warning: ", formats::Describe(format), " keeps no ", keeps_names ? "" : "names, ",
                             "kinds or sites; .tsv does"));
    return;
  }
  std::vector<bool> is_target(graph.node_count.value_or(0));
  for (const uint32_t target : graph.targets) is_target[target] = true;
  uint64_t isolated = 0;
  for (size_t node = 0; node < is_target.size(); ++node) {
    if (!is_target[node] && graph.offsets[node] == graph.offsets[node + 1]) ++isolated;
  }
  if (isolated > 0)
    session.Say(absl::StrCat("warning: an edge list loses ", Count(isolated, "node"), " without edges"));
}

absl::StatusOr<client::Statistics> DownloadGraph(Session& session, const Arguments& arguments,
                                                 const client::ImageInfo& image, const client::GraphInfo& info,
                                                 Output& output) {
  const Format format = GraphFormatFor(arguments, info);
  if (!IsGraph(format) && format != Format::kCsv && format != Format::kTsv) {
    return WrongFormat(image, format);
  }
  KNASTER_ASSIGN_OR_RETURN(
      const client::DownloadGraphResult result,
      session.client().DownloadGraph(image.name, {.omit_names = !IsDialect(format) && format != Format::kAdjacencyList,
                                                  .call = session.CallOptions()}));
  KNASTER_RETURN_IF_ERROR(formats::WriteGraph(result.graph, format, output));
  WarnOfLosses(session, result.graph, info, format);
  return result.statistics;
}

// A buffer has no type, and so is not an array.
Format OnlyFormatOf(const client::ImageInfo& image) {
  if (image.egraph.has_value()) return Format::kEGraphJson;
  if (image.regions.has_value()) return Format::kRegions;
  if (image.dataflow.has_value()) return Format::kDataflowJson;
  return image.program.has_value() ? Format::kProgram : Format::kRaw;
}

absl::StatusOr<client::Statistics> DownloadInto(Session& session, const Arguments& arguments,
                                                const client::ImageInfo& image, Output& output) {
  if (image.graph.has_value()) return DownloadGraph(session, arguments, image, *image.graph, output);
  const std::string extension = formats::Extension(arguments.output);
  const Format only_format = OnlyFormatOf(image);
  const Format asked = arguments.format.value_or(extension == ".npy" ? Format::kNpy : only_format);
  if (asked != only_format) return WrongFormat(image, asked);
  if (image.egraph.has_value()) return SaveEGraph(session, image.name, output);
  if (image.regions.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(const auto result, session.client().DownloadRegions(image.name, session.CallOptions()));
    KNASTER_ASSIGN_OR_RETURN(const char separator, RegionSeparatorFor(arguments.output));
    formats::WriteRegions(result.regions, output, separator);
    return result.statistics;
  }
  if (image.dataflow.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(const auto result,
                             session.client().DownloadProblem(image.name, {.call = session.CallOptions()}));
    formats::WriteDataflowJson(result.problem, output);
    return result.statistics;
  }
  if (image.program.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(const auto result, session.client().DownloadProgram(image.name, session.CallOptions()));
    KNASTER_RETURN_IF_ERROR(formats::WriteProgram(*result.program, extension, output));
    return result.statistics;
  }
  const auto write = [&](absl::Span<const uint8_t> piece) {
    output.Write(std::string_view(reinterpret_cast<const char*>(piece.data()), piece.size()));
    return absl::OkStatus();
  };
  KNASTER_ASSIGN_OR_RETURN(const client::ImageResult result,
                           session.client().StreamBuffer(image.name, write, session.CallOptions()));
  return result.statistics;
}

}  // namespace

absl::Status Upload(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const client::ImageResult result, UploadFile(session, arguments));
  session.Report(absl::StrCat("uploaded ", HumanBytes(result.image.size_bytes)), result.statistics);
  session.WarnIfPrivate(arguments.name);
  return PrintSummary(session, result.image);
}

absl::Status Download(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const client::ImageInfo image, FindImage(session, arguments, arguments.name));
  const bool is_table =
      image.regions.has_value() || (image.graph.has_value() && GraphFormatFor(arguments, *image.graph) == Format::kCsv);
  KNASTER_ASSIGN_OR_RETURN(const auto output, is_table ? Output::Open(arguments.output) : OpenOutput(arguments.output));
  KNASTER_ASSIGN_OR_RETURN(const client::Statistics statistics, DownloadInto(session, arguments, image, *output));
  KNASTER_RETURN_IF_ERROR(session.Commit(*output));
  session.Report(absl::StrCat("downloaded ", ContentsOf(image)), statistics);
  return absl::OkStatus();
}

absl::Status Remove(Session& session, const Arguments& arguments) {
  KNASTER_RETURN_IF_ERROR(session.Connect());
  // Like rm, it goes on past a name that is not there.
  absl::Status missing;
  for (const std::string& name : arguments.names) {
    const absl::Status status = session.client().DeleteImage(name, {.call = session.CallOptions()}).status();
    if (status.ok()) continue;
    if (!missing.ok()) session.Say(missing.message());
    if (!absl::IsNotFound(status)) return status;
    missing = status;
  }
  return missing;
}

absl::Status Fork(Session& session, const Arguments& arguments) {
  KNASTER_RETURN_IF_ERROR(FindImage(session, arguments, arguments.name).status());
  KNASTER_ASSIGN_OR_RETURN(const client::ImageResult result,
                           session.client().ForkImage(arguments.name, arguments.new_name,
                                                      {.change = ChangeOf(arguments), .call = session.CallOptions()}));
  return PrintSummary(session, result.image);
}

}  // namespace knaster::cli
