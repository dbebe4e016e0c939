#include "client/cli/images.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "absl/functional/overload.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/dataflow_json.h"
#include "client/formats/detection.h"
#include "client/formats/egraph_json.h"
#include "client/formats/explode_rules.h"
#include "client/formats/graph_file.h"
#include "client/formats/npy.h"
#include "client/formats/program_file.h"
#include "client/formats/regions.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using formats::Format;
using Content = std::variant<client::EGraph, formats::GraphFile, client::ExplodeRules, client::DataflowProblem,
                             client::Regions, v1::Program, formats::Input>;

struct File {
  std::string name;
  Content content;
};

absl::StatusOr<Content> ParseGraph(const Arguments& arguments, const formats::Input& input, Format format,
                                   const formats::ReadOptions& options) {
  KNASTER_ASSIGN_OR_RETURN(formats::GraphFile file, formats::ReadGraph(input, format, options));
  if (!arguments.kinds.empty() && !file.kinds_status.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(file.kinds_status.message(), ", so --kinds cannot be used"));
  }
  if (arguments.matched_calls && !file.sites_status.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(file.sites_status.message(), ", so --matched-calls cannot be used"));
  }
  return file;
}

absl::StatusOr<Content> Parse(Session& session, const Arguments& arguments, formats::Input input, Format format) {
  const formats::ReadOptions options = session.ReadOptions(arguments);
  if (IsGraph(format)) return ParseGraph(arguments, input, format, options);
  if (arguments.undirected) {
    return absl::InvalidArgumentError(
        absl::StrCat(input.name(), " is ", Describe(format), ", so --undirected has no use"));
  }
  if (IsRegions(format)) return formats::ReadRegions(input, options);
  if (format == Format::kEGraphJson) return formats::ReadEGraphJson(input);
  if (format == Format::kExplodeRules) return formats::ReadExplodeRules(input, options);
  if (format == Format::kProgram) return formats::ReadProgram(input);
  if (format == Format::kDataflowJson) {
    KNASTER_ASSIGN_OR_RETURN(client::DataflowProblem problem, formats::ReadDataflowJson(input, options));
    problem.backward |= arguments.backward;
    problem.unbalanced_returns = arguments.unbalanced_returns.value_or(problem.unbalanced_returns);
    return problem;
  }
  if (format != Format::kNpy) return input;
  KNASTER_ASSIGN_OR_RETURN(std::string elements, formats::ReadNpy(input));
  return formats::Input(input.name(), std::move(elements));
}

// What a command takes where nothing but the rows tells a graph from regions.
enum class Expected : uint8_t { kAnything, kGraph };

absl::StatusOr<Format> FormatOf(Session& session, const Arguments& arguments, const formats::Input& input,
                                Expected expected) {
  const Format format = formats::DetectFormat(input, session.ReadOptions(arguments));
  if (expected == Expected::kGraph) {
    if (IsGraph(format) || format == Format::kExplodeRules) return format;
    if (arguments.format.has_value()) return Format::kEdgeList;
    return absl::InvalidArgumentError(absl::StrCat(input.name(), " is not a graph, but looks like ", Describe(format),
                                                   "; if it is an edge list, pass --format edges"));
  }
  if (format != Format::kEdgeList || arguments.format.has_value() || arguments.undirected ||
      !formats::MayBeRegions(input))
    return format;
  return absl::InvalidArgumentError(absl::StrCat(
      input.name(), ": the rows could be regions, or edges with a third number; pass --format bed or --format edges"));
}

// The text is freed once it has been parsed.
absl::StatusOr<File> ReadFile(Session& session, const Arguments& arguments, std::variant<Format, Expected> wanted) {
  KNASTER_ASSIGN_OR_RETURN(formats::Input input, session.Read(arguments.input, arguments.format == Format::kRaw));
  if (const auto* expected = std::get_if<Expected>(&wanted)) {
    KNASTER_ASSIGN_OR_RETURN(wanted, FormatOf(session, arguments, input, *expected));
  }
  File file{.name = input.name()};
  absl::StatusOr<Content> content = Parse(session, arguments, std::move(input), std::get<Format>(wanted));
  if (!content.ok() && formats::Extension(file.name) == ".egg") {
    return absl::InvalidArgumentError(absl::StrCat(
        file.name, " is an egglog program; knaster run makes an e-graph of it, with --keep NAME or -o FILE.json"));
  }
  KNASTER_ASSIGN_OR_RETURN(file.content, std::move(content));
  return file;
}

absl::StatusOr<client::ImageResult> Send(Session& session, const File& file, const std::string& name,
                                         const client::Change& change) {
  KNASTER_RETURN_IF_ERROR(session.Connect());
  const client::Client& client = session.client();
  const client::CallOptions call = session.CallOptions();
  const auto send = absl::Overload{
      [&](const client::EGraph& egraph) { return client.UploadEGraph(name, egraph, {change, call}); },
      [&](const formats::GraphFile& graph) { return client.UploadGraph(name, graph.graph, {change, call}); },
      [&](const client::ExplodeRules& rules) -> absl::StatusOr<client::ImageResult> {
        KNASTER_ASSIGN_OR_RETURN(const client::ExplodeResult result,
                                 client.Explode(rules, {.keep = {name, change}, .omit_csr = true, .call = call}));
        return client::ImageResult{result.kept.value_or(client::ImageInfo()), result.statistics};
      },
      [&](const client::DataflowProblem& problem) { return client.UploadProblem(name, problem, {change, call}); },
      [&](const client::Regions& regions) { return client.UploadRegions(name, regions, {change, call}); },
      [&](const v1::Program& program) -> absl::StatusOr<client::ImageResult> {
        KNASTER_ASSIGN_OR_RETURN(const auto result,
                                 client.CompileProgram(program, {.keep = {name, change}, .call = call}));
        return client::ImageResult{result.kept.value_or(client::ImageInfo()), result.statistics};
      },
      [&](const formats::Input& raw) {
        const std::string_view bytes = raw.bytes();
        return client.UploadBuffer(name, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()},
                                   {change, call});
      }};
  absl::StatusOr<client::ImageResult> result = std::visit(send, file.content);
  const absl::Status& status = result.status();
  if (!absl::IsInvalidArgument(status) && !absl::IsResourceExhausted(status)) return result;
  return absl::Status(status.code(), absl::StrCat("cannot upload ", file.name, ": ", status.message()));
}

absl::StatusOr<client::ImageInfo> SendAsTemporary(Session& session, const File& file) {
  KNASTER_RETURN_IF_ERROR(session.Connect());
  const Temporary temporary = session.TemporaryImageFor(file.name);
  KNASTER_ASSIGN_OR_RETURN(client::ImageResult result,
                           Send(session, file, temporary.name, {.retention = temporary.retention}));
  return std::move(result.image);
}

}  // namespace

absl::StatusOr<client::ImageResult> UploadFile(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(File file, ReadFile(session, arguments, Expected::kAnything));
  if (auto* graph = std::get_if<formats::GraphFile>(&file.content)) graph->PutNamesInGraph();
  if ((arguments.backward || arguments.unbalanced_returns.has_value()) &&
      !std::holds_alternative<client::DataflowProblem>(file.content)) {
    return absl::InvalidArgumentError(
        absl::StrCat(file.name, " is not a dataflow problem, so --backward and --unbalanced-returns have no use"));
  }
  return Send(session, file, arguments.name, ChangeOf(arguments));
}

absl::StatusOr<client::ImageInfo> FindImage(Session& session, const Arguments& arguments, const std::string& name) {
  if (arguments.global.server.empty()) {
    return absl::NotFoundError(absl::StrCat("there is no image ", formats::Quoted(name),
                                            " without a server to hold it; pass --server or set KNASTER_SERVER"));
  }
  if (!formats::IsUtf8(name)) return absl::InvalidArgumentError(formats::Quoted(name) + " is not UTF-8 text");
  KNASTER_RETURN_IF_ERROR(session.Connect());
  return session.client().GetImage(name, session.CallOptions());
}

absl::StatusOr<client::ImageInfo> FindResident(Session& session, const Arguments& arguments, std::string_view kind) {
  KNASTER_ASSIGN_OR_RETURN(client::ImageInfo image, FindImage(session, arguments, arguments.input.substr(1)));
  if (KindOf(image) == kind) return image;
  return absl::FailedPreconditionError(absl::StrCat("image ", formats::Quoted(image.name), " is of the kind ",
                                                    KindOf(image), ", but this command needs the kind ", kind));
}

absl::StatusOr<client::ImageInfo> OpenEGraph(Session& session, const Arguments& arguments) {
  if (arguments.input.starts_with('@')) return FindResident(session, arguments, "e-graph");
  KNASTER_ASSIGN_OR_RETURN(File file, ReadFile(session, arguments, Format::kEGraphJson));
  // These take longer to send than the rest. Only JSON that is written again needs them, and the error of a negative
  // cost.
  client::EGraph& egraph = std::get<client::EGraph>(file.content);
  if (arguments.output.empty() && std::ranges::none_of(egraph.rows.cost, [](double cost) { return cost < 0; })) {
    egraph.rows.names = {};
    egraph.classes.data = {};
  }
  return SendAsTemporary(session, file);
}

absl::StatusOr<OpenedGraph> OpenGraph(Session& session, const Arguments& arguments) {
  OpenedGraph opened;
  if (arguments.input.starts_with('@')) {
    KNASTER_ASSIGN_OR_RETURN(opened.image, FindResident(session, arguments, "graph"));
    return opened;
  }
  KNASTER_ASSIGN_OR_RETURN(File file, ReadFile(session, arguments, Expected::kGraph));
  KNASTER_ASSIGN_OR_RETURN(opened.image, SendAsTemporary(session, file));
  if (auto* graph = std::get_if<formats::GraphFile>(&file.content)) opened.nodes = std::move(graph->nodes);
  return opened;
}

absl::StatusOr<OpenedProblem> OpenProblem(Session& session, const Arguments& arguments) {
  if (arguments.input.starts_with('@')) {
    KNASTER_ASSIGN_OR_RETURN(client::ImageInfo image, FindResident(session, arguments, "dataflow"));
    return OpenedProblem{.image = std::move(image)};
  }
  KNASTER_ASSIGN_OR_RETURN(File file, ReadFile(session, arguments, Format::kDataflowJson));
  KNASTER_ASSIGN_OR_RETURN(client::ImageInfo image, SendAsTemporary(session, file));
  return OpenedProblem{std::move(image), std::get<client::DataflowProblem>(std::move(file.content))};
}

absl::StatusOr<client::Statistics> SaveEGraph(Session& session, const std::string& name, formats::Output& output) {
  KNASTER_ASSIGN_OR_RETURN(const client::DownloadEGraphResult result,
                           session.client().DownloadEGraph(name, {.call = session.CallOptions()}));
  KNASTER_RETURN_IF_ERROR(formats::WriteEGraphJson(result.egraph, output));
  return result.statistics;
}

absl::Status NamingInput(const Arguments& arguments, const absl::Status& status) {
  const std::string_view message = status.message();
  const std::string_view field = message.substr(0, message.find(' '));
  const bool is_field = field.ends_with("]:") || (field.ends_with(':') && absl::StrContains(field, "names"));
  if (!is_field) return status;
  return {status.code(), absl::StrCat(arguments.input, message.substr(field.size() - 1))};
}

client::Change ChangeOf(const Arguments& arguments) {
  return {
      .expected_version = arguments.expected_version, .retention = arguments.retention, .replace = arguments.replace};
}

absl::Status PrintSummary(Session& session, const client::ImageInfo& image) {
  session.NoteChange(image);
  const std::string retention = RetentionOf(image);
  const std::string replacement = ReplacementBy(image);
  return session.Print([&](formats::Output& output) {
    output.Write(formats::Printable(image.name), ": ", KindOf(image), ", ", ContentsOf(image), ", version ",
                 image.version, retention.empty() ? "" : ", ", retention, replacement.empty() ? "" : ", ", replacement,
                 "\n");
  });
}

void NoteKept(Session& session, const std::optional<client::ImageInfo>& image) {
  if (!image.has_value()) return;
  session.NoteChange(*image);
  if (const std::string replacement = ReplacementBy(*image); !replacement.empty()) {
    session.Say(absl::StrCat(formats::Quoted(image->name), " ", replacement));
  }
}

std::string ReplacementBy(const client::ImageInfo& image) {
  if (image.replaced_kind.empty()) return "";
  if (image.replaced_kind == "damaged") return "replaced a damaged image";
  std::string kind = formats::Printable(image.replaced_kind);
  if (kind == "egraph") kind = "e-graph";
  if (kind == "dataflow") kind = "dataflow problem";
  return absl::StrCat("replaced the ", kind, " at version ", image.replaced_version);
}

std::string RetentionOf(const client::ImageInfo& image) {
  constexpr uint32_t kDay = 24 * 3600;
  std::vector<std::string> words;
  if (image.retention.durable) words.emplace_back("durable");
  if (image.retention.pinned) words.emplace_back("pinned");
  if (const uint32_t seconds = image.retention.expiry_seconds; seconds > 0) {
    words.push_back(seconds % kDay == 0 ? absl::StrCat("expire=", seconds / kDay, "d")
                                        : absl::StrCat("expire=", absl::FormatDuration(absl::Seconds(seconds))));
  }
  return absl::StrJoin(words, ",");
}

std::string KindOf(const client::ImageInfo& image) {
  if (image.egraph.has_value()) return "e-graph";
  if (image.graph.has_value()) return "graph";
  if (image.program.has_value()) return "program";
  if (image.regions.has_value()) return "regions";
  if (image.dataflow.has_value()) return "dataflow";
  return image.buffer.has_value() ? "buffer" : "unknown";
}

std::string ContentsOf(const client::ImageInfo& image) {
  if (image.egraph.has_value()) {
    return absl::StrCat(Count(image.egraph->rows, "row"), ", ", Count(image.egraph->classes, "class"));
  }
  if (image.graph.has_value()) {
    return absl::StrCat(Count(image.graph->nodes, "node"), ", ", Count(image.graph->edges, "edge"));
  }
  if (image.dataflow.has_value()) {
    return absl::StrCat(Count(image.dataflow->procedures, "procedure"), ", ", Count(image.dataflow->nodes, "node"),
                        ", ", Count(image.dataflow->edges, "edge"), ", ", Count(image.dataflow->calls, "call"),
                        image.dataflow->backward ? ", backward" : "");
  }
  if (image.program.has_value()) return Count(image.program->nodes, "node");
  if (image.regions.has_value()) return Count(image.regions->rows, "row");
  if (!image.buffer.has_value()) return "";
  return image.buffer->invalid ? "invalid" : Count(image.buffer->length_bytes, "byte");
}

}  // namespace knaster::cli
