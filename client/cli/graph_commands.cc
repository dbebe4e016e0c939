#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/csr_json.h"
#include "client/formats/edge_list.h"
#include "client/formats/explode_rules.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using formats::Output;
using formats::Quoted;

// A graph that is ready for a search.
struct GraphSearch {
  // Numbered nodes travel as ids, which is several times cheaper than as names.
  client::NodeSetFormat format() const {
    return graph.has_node_names ? client::NodeSetFormat::kNames : client::NodeSetFormat::kIds;
  }

  void WriteNode(const client::IdsView& nodes, size_t i, Output& output) const {
    if (nodes.names.empty()) {
      output.Write(uint64_t{nodes.ids[i]} + graph.first_node_number);
    } else {
      output.Write(formats::Printable(nodes.names[i]));
    }
  }

  // Writes each node on a line, followed by its depth if there are any.
  void Write(const client::IdsView& nodes, absl::Span<const uint32_t> depths, Output& output) const {
    for (size_t i = 0; i < nodes.size(); ++i) {
      WriteNode(nodes, i, output);
      if (!depths.empty()) output.Write("\t", depths[i]);
      output.Write("\n");
    }
  }

  std::string image;
  client::GraphInfo graph;
  std::optional<client::EdgeFilter> filter;
};

client::EdgeFilter ParseKinds(const std::vector<std::string>& kinds) {
  client::EdgeFilter filter;
  for (const std::string& kind : kinds) {
    if (const std::optional<uint32_t> mask = formats::ParseMask(kind); mask.has_value()) {
      filter.allow_mask |= *mask;
    } else {
      filter.allow_names.push_back(kind);
    }
  }
  return filter;
}

// A step from nowhere succeeds exactly when the graph has the kind that it names.
bool KindsWereDropped(Session& session, const GraphSearch& search) {
  if (search.graph.has_kinds) return false;
  const client::StepOptions probe{.filter = client::EdgeFilter{.allow_names = {formats::kKindsDropped}},
                                  .format = client::NodeSetFormat::kNone,
                                  .call = session.CallOptions()};
  return session.client().Step(search.image, {}, probe).ok();
}

absl::StatusOr<GraphSearch> PrepareSearch(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const client::ImageInfo image, OpenGraph(session, arguments));
  GraphSearch search{.image = image.name, .graph = image.graph.value_or(client::GraphInfo())};
  if (arguments.matched_calls && !search.graph.has_sites) {
    session.Say(
        absl::StrCat("warning: ", arguments.input, " has no call or ret edge with a site, so every path is valid"));
  }
  if (arguments.kinds.empty()) return search;
  if (KindsWereDropped(session, search)) {
    return absl::FailedPreconditionError(
        absl::StrCat("graph ", Quoted(image.name),
                     " came from a file with weights or with more than 32 kinds, so --kinds cannot be used"));
  }
  search.filter = ParseKinds(arguments.kinds);
  return search;
}

void WriteTable(const Arguments& arguments, const std::vector<uint32_t>& table, Output& output) {
  for (const std::string& sink : arguments.sinks) output.Write("\t", formats::Printable(sink));
  output.Write("\n");
  const size_t row_words = table.size() / arguments.from.size();
  for (size_t row = 0; row < arguments.from.size(); ++row) {
    output.Write(formats::Printable(arguments.from[row]));
    for (size_t sink = 0; sink < arguments.sinks.size(); ++sink) {
      output.Write("\t", table[row * row_words + sink / 32] >> sink % 32 & 1);
    }
    output.Write("\n");
  }
}

absl::Status ReachFromEach(Session& session, const Arguments& arguments, const GraphSearch& search) {
  client::BatchReachOptions options{.filter = search.filter,
                                    .backward = arguments.backward,
                                    .max_depth = arguments.max_depth,
                                    .matched_calls = arguments.matched_calls,
                                    .format = search.format(),
                                    .call = session.CallOptions()};
  if (!arguments.sinks.empty()) options.sinks = {.names = arguments.sinks};
  if (arguments.counts) options.format = client::NodeSetFormat::kNone;
  if (arguments.table) options.format = client::NodeSetFormat::kBitset;
  KNASTER_ASSIGN_OR_RETURN(
      const client::BatchReachResult result,
      NamingInput(arguments, session.client().BatchReach(search.image, {.names = arguments.from}, options)));
  session.Report(absl::StrCat("searched from ", Count(arguments.from.size(), "source")), result.statistics);
  return session.Print([&](Output& output) {
    if (arguments.table) return WriteTable(arguments, result.table, output);
    size_t next = 0;
    for (size_t i = 0; i < arguments.from.size(); ++i) {
      const std::string source = formats::Printable(arguments.from[i]);
      if (arguments.counts) output.Write(source, "\t", result.counts[i], "\n");
      for (uint64_t left = arguments.counts ? 0 : result.counts[i]; left > 0; --left) {
        output.Write(source, "\t");
        search.WriteNode(result.nodes, next++, output);
        output.Write("\n");
      }
    }
  });
}

// The rows of an edge list for `edit`, by name, since the file and the image number their nodes differently.
struct EdgeFile {
  client::EdgeListView view() const {
    const client::Graph& rows = list.graph;
    return {{.names = sources}, {.names = targets}, rows.kinds, rows.sites, rows.kind_names, rows.site_names};
  }

  std::string name;
  formats::EdgeList list;
  std::vector<std::string> sources;
  std::vector<std::string> targets;
};

absl::StatusOr<EdgeFile> ReadEdgeFile(Session& session, const Arguments& arguments, const std::string& path) {
  if (path.empty()) return EdgeFile();
  KNASTER_ASSIGN_OR_RETURN(const formats::Input input, session.Read(path));
  if (formats::DetectFormat(input) != formats::Format::kEdgeList) {
    return absl::InvalidArgumentError(absl::StrCat(input.name(), " is not an edge list"));
  }
  EdgeFile file{.name = input.name()};
  KNASTER_ASSIGN_OR_RETURN(file.list, formats::ReadEdgeList(input, session.ReadOptions(arguments.header)));
  const client::Graph& rows = file.list.graph;
  for (const uint32_t node : rows.sources) file.sources.push_back(rows.node_names[node]);
  for (const uint32_t node : rows.targets) file.targets.push_back(rows.node_names[node]);
  return file;
}

// Gives the rows the kinds that they would have had in the graph's own file.
absl::Status FitKinds(Session& session, const GraphSearch& graph, EdgeFile& add, EdgeFile& remove) {
  const bool dropped = KindsWereDropped(session, graph);
  for (EdgeFile* file : {&add, &remove}) {
    const absl::Status& status = file->list.kinds_status;
    if (!status.ok() && graph.graph.has_kinds) {
      return absl::InvalidArgumentError(absl::StrCat(status.message(), ", but the graph's edges have kinds"));
    }
    if (dropped) file->list.graph.kinds.clear();
  }
  // A row without a kind must not pass for the named kind that has the first bit.
  if (client::Graph& rows = add.list.graph; rows.kinds.empty() && graph.graph.has_kinds) {
    rows.kinds.assign(rows.targets.size(), 1);
    rows.kind_names = {"1"};
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Step(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const GraphSearch search, PrepareSearch(session, arguments));
  const client::StepOptions options{.filter = search.filter,
                                    .dense_threshold_pct = arguments.dense_threshold_pct,
                                    .format = search.format(),
                                    .call = session.CallOptions()};
  KNASTER_ASSIGN_OR_RETURN(
      const client::StepResult result,
      NamingInput(arguments, session.client().Step(search.image, {.names = arguments.from}, options)));
  session.Report(absl::StrCat("stepped to ", Count(result.node_count, "node"), " by ",
                              result.method == client::StepMethod::kPull ? "pull" : "push"),
                 result.statistics);
  return session.Print([&](Output& output) { search.Write({result.nodes.ids, result.nodes.names}, {}, output); });
}

absl::Status Reach(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const GraphSearch search, PrepareSearch(session, arguments));
  if (arguments.each) return ReachFromEach(session, arguments, search);
  const client::ReachOptions options{.filter = search.filter,
                                     .backward = arguments.backward,
                                     .max_depth = arguments.max_depth,
                                     .with_depths = !arguments.matched_calls,
                                     .format = search.format(),
                                     .call = session.CallOptions(),
                                     .matched_calls = arguments.matched_calls};
  KNASTER_ASSIGN_OR_RETURN(
      const client::ReachResult result,
      NamingInput(arguments, session.client().Reach(search.image, {.names = arguments.from}, options)));
  session.Report(
      absl::StrCat("reached ", Count(result.node_count, "node"),
                   arguments.matched_calls ? " by valid paths" : absl::StrCat(", to depth ", result.max_depth)),
      result.statistics);
  return session.Print(
      [&](Output& output) { search.Write({result.nodes.ids, result.nodes.names}, result.depths, output); });
}

absl::Status Path(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const GraphSearch search, PrepareSearch(session, arguments));
  const client::FindPathOptions options{
      .filter = search.filter, .as_names = search.graph.has_node_names, .call = session.CallOptions()};
  KNASTER_ASSIGN_OR_RETURN(const client::FindPathResult result,
                           NamingInput(arguments, session.client().FindPath(search.image, {.names = arguments.from},
                                                                            {.names = {&arguments.to, 1}}, options)));
  if (!result.found) {
    return absl::NotFoundError(absl::StrCat("there is no path from ", Quoted(absl::StrJoin(arguments.from, ",")),
                                            " to ", Quoted(arguments.to)));
  }
  session.Report(absl::StrCat("found a path of ", Count(result.nodes.size() - 1, "edge")), result.statistics);
  return session.Print([&](Output& output) { search.Write(result.nodes, {}, output); });
}

absl::Status Edit(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(EdgeFile remove, ReadEdgeFile(session, arguments, arguments.remove_file));
  KNASTER_ASSIGN_OR_RETURN(EdgeFile add, ReadEdgeFile(session, arguments, arguments.add_file));
  KNASTER_ASSIGN_OR_RETURN(const client::ImageInfo image, FindImage(session, arguments, arguments.name));
  KNASTER_RETURN_IF_ERROR(FitKinds(session, {image.name, image.graph.value_or(client::GraphInfo())}, add, remove));
  const absl::StatusOr<client::EditGraphResult> result = session.client().EditGraph(
      image.name, {.remove = remove.view(), .ignore_missing = arguments.ignore_missing, .add = add.view()},
      {.change = {arguments.expected_version, arguments.request_id}, .call = session.CallOptions()});
  if (!result.ok()) {
    return NamingInput({.input = result.status().message().starts_with("add") ? add.name : remove.name},
                       result.status());
  }
  session.NoteChange(result->image);
  session.Report(
      absl::StrCat(result->statistics.replayed ? "had already " : "", "removed ", Count(result->removed_edges, "edge"),
                   " and added ", Count(result->added_edges, "edge"), " and ", Count(result->added_nodes, "node")),
      result->statistics);
  return session.Print([&](Output& output) {
    output.Write(formats::Printable(image.name), ": ", ContentsOf(result->image), ", version ", result->image.version,
                 "\n");
  });
}

absl::Status Explode(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const formats::Input input, session.Read(arguments.input));
  KNASTER_ASSIGN_OR_RETURN(const client::ExplodeRules rules,
                           formats::ReadExplodeRules(input, session.ReadOptions(/*header=*/false)));
  KNASTER_RETURN_IF_ERROR(session.Connect());
  const absl::StatusOr<client::ExplodeResult> result = session.client().Explode(
      rules,
      {.keep = {arguments.name, ChangeOf(arguments)}, .omit_csr = arguments.omit_csr, .call = session.CallOptions()});
  if (!result.ok()) {
    return {result.status().code(), absl::StrCat("cannot explode ", input.name(), ": ", result.status().message())};
  }
  session.Report(
      absl::StrCat("exploded into ", Count(result->node_count, "node"), " and ", Count(result->edge_count, "edge")),
      result->statistics);
  NoteKept(session, result->kept);
  if (!arguments.name.empty()) session.WarnIfPrivate(arguments.name);
  if (arguments.omit_csr) return absl::OkStatus();
  return session.Print(
      [&](Output& output) { formats::WriteCsrJson({.offsets = result->row_ptr, .targets = result->col_idx}, output); });
}

}  // namespace knaster::cli
