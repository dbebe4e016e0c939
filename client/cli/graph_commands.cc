#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/csr_json.h"
#include "client/formats/detection.h"
#include "client/formats/edge_labels.h"
#include "client/formats/explode_rules.h"
#include "client/formats/graph_file.h"
#include "client/formats/text.h"
#include "client/formats/threads.h"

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

  // The nodes of these names, as the image knows them.
  absl::StatusOr<client::Ids> Find(const Arguments& arguments, absl::Span<const std::string> names) const {
    if (file_nodes == nullptr) return client::Ids{.names = {names.begin(), names.end()}};
    client::Ids nodes;
    for (const std::string& name : names) {
      const std::optional<uint32_t> node = file_nodes->Find(name);
      if (!node.has_value())
        return absl::NotFoundError(absl::StrCat(arguments.input, ": there is no node ", Quoted(name)));
      nodes.ids.push_back(*node);
    }
    return nodes;
  }

  void AppendNode(const client::IdsView& nodes, size_t i, std::string& text) const {
    if (file_nodes != nullptr) return formats::AppendPrintable((*file_nodes)[nodes.ids[i]], text);
    if (!nodes.names.empty()) return formats::AppendPrintable(nodes.names[i], text);
    absl::StrAppend(&text, uint64_t{nodes.ids[i]} + graph.first_node_number);
  }

  // Writes the nodes from `first` to `last`, each on a line after `before`, and followed by its depth if there are any.
  void Write(std::string_view before, const client::IdsView& nodes, size_t first, size_t last,
             absl::Span<const uint32_t> depths, Output& output) const {
    formats::WriteInParallel(last - first, output, [&](size_t begin, size_t end, std::string& text) {
      for (size_t i = first + begin; i < first + end; ++i) {
        AppendNode(nodes, i, text += before);
        if (!depths.empty()) absl::StrAppend(&text, "\t", depths[i]);
        text += '\n';
      }
    });
  }

  void Write(const client::IdsView& nodes, absl::Span<const uint32_t> depths, Output& output) const {
    Write("", nodes, 0, nodes.size(), depths, output);
  }

  std::string image;
  client::GraphInfo graph;
  // Null unless the graph came from a file with names.
  std::unique_ptr<formats::Interner> file_nodes;
  std::optional<client::EdgeFilter> filter;
  client::Ids sources;
};

// A step from nowhere succeeds exactly when the graph has the kind that it names.
bool HasKind(Session& session, const std::string& image, std::string_view kind) {
  const client::StepOptions probe{.filter = client::EdgeFilter{.allow_names = {std::string(kind)}},
                                  .format = client::NodeSetFormat::kNone,
                                  .call = session.CallOptions()};
  return session.client().Step(image, {}, probe).ok();
}

bool KindsWereDropped(Session& session, const GraphSearch& search) {
  return !search.graph.has_kinds && HasKind(session, search.image, formats::kKindsDropped);
}

// `return` and `ret` are one kind, which a graph has under the name that its file used.
std::string SpellingIn(Session& session, const std::string& image, const std::string& kind) {
  const std::string_view other = formats::OtherSpelling(kind);
  return !other.empty() && !HasKind(session, image, kind) && HasKind(session, image, other) ? std::string(other) : kind;
}

client::EdgeFilter ParseKinds(Session& session, const std::string& image, const std::vector<std::string>& kinds) {
  client::EdgeFilter filter;
  for (const std::string& kind : kinds) {
    if (const std::optional<uint32_t> mask = formats::ParseMask(kind); mask.has_value()) {
      filter.allow_mask |= *mask;
    } else {
      filter.allow_names.push_back(SpellingIn(session, image, kind));
    }
  }
  return filter;
}

absl::StatusOr<GraphSearch> PrepareSearch(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(OpenedGraph opened, OpenGraph(session, arguments));
  GraphSearch search{opened.image.name, opened.image.graph.value_or(client::GraphInfo()), std::move(opened.nodes)};
  if (arguments.matched_calls && HasKind(session, search.image, formats::kSitesDropped)) {
    return absl::FailedPreconditionError(absl::StrCat("graph ", Quoted(search.image),
                                                      " came from a file with a site on an edge that is neither a call "
                                                      "nor a return, so --matched-calls cannot be used"));
  }
  if (arguments.matched_calls && !search.graph.has_sites) {
    session.Say(
        absl::StrCat("warning: ", arguments.input, " has no call or ret edge with a site, so every path is valid"));
  }
  KNASTER_ASSIGN_OR_RETURN(search.sources, search.Find(arguments, arguments.from));
  if (arguments.kinds.empty()) return search;
  if (KindsWereDropped(session, search)) {
    return absl::FailedPreconditionError(
        absl::StrCat("graph ", Quoted(search.image),
                     " came from a file with weights or with more than 32 kinds, so --kinds cannot be used"));
  }
  search.filter = ParseKinds(session, search.image, arguments.kinds);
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
  KNASTER_ASSIGN_OR_RETURN(const client::Ids sinks, search.Find(arguments, arguments.sinks));
  if (!arguments.sinks.empty()) options.sinks = sinks;
  if (arguments.counts) options.format = client::NodeSetFormat::kNone;
  if (arguments.table) options.format = client::NodeSetFormat::kBitset;
  KNASTER_ASSIGN_OR_RETURN(const client::BatchReachResult result,
                           NamingInput(arguments, session.client().BatchReach(search.image, search.sources, options)));
  session.Report(absl::StrCat("searched from ", Count(arguments.from.size(), "source")), result.statistics);
  return session.Print([&](Output& output) {
    if (arguments.table) return WriteTable(arguments, result.table, output);
    size_t next = 0;
    for (size_t i = 0; i < arguments.from.size(); ++i) {
      const std::string source = formats::Printable(arguments.from[i]);
      if (arguments.counts) {
        output.Write(source, "\t", result.counts[i], "\n");
      } else {
        search.Write(source + "\t", result.nodes, next, next + result.counts[i], {}, output);
        next += result.counts[i];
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
  formats::GraphFile list;
  std::vector<std::string> sources;
  std::vector<std::string> targets;
};

absl::StatusOr<EdgeFile> ReadEdgeFile(Session& session, const Arguments& arguments, const std::string& path) {
  if (path.empty()) return EdgeFile();
  KNASTER_ASSIGN_OR_RETURN(const formats::Input input, session.Read(path));
  const formats::ReadOptions options = session.ReadOptions(arguments);
  const formats::Format format = formats::DetectFormat(input, options);
  if (!HasNamedNodes(format)) {
    return absl::InvalidArgumentError(absl::StrCat(input.name(), " is not an edge list, but looks like ",
                                                   Describe(format), "; if it is one, pass --format edges"));
  }
  EdgeFile file{.name = input.name()};
  KNASTER_ASSIGN_OR_RETURN(file.list, formats::ReadGraph(input, format, options));
  for (const uint32_t node : file.list.graph.sources) file.sources.emplace_back((*file.list.nodes)[node]);
  for (const uint32_t node : file.list.graph.targets) file.targets.emplace_back((*file.list.nodes)[node]);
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
    for (std::string& kind : file->list.graph.kind_names) kind = SpellingIn(session, graph.image, kind);
  }
  // An edit cannot leave the mark that an upload does, so it must not bring such sites to a graph with calls.
  if (!add.list.sites_status.ok() && (graph.graph.has_sites || !add.list.graph.sites.empty()) &&
      !HasKind(session, graph.image, formats::kSitesDropped)) {
    return add.list.sites_status;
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
      NamingInput(arguments, session.client().Step(search.image, {search.sources.ids, search.sources.names}, options)));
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
      NamingInput(arguments,
                  session.client().Reach(search.image, {search.sources.ids, search.sources.names}, options)));
  session.Report(
      absl::StrCat("reached ", Count(result.node_count, "node"),
                   arguments.matched_calls ? " by valid paths" : absl::StrCat(", to depth ", result.max_depth)),
      result.statistics);
  return session.Print(
      [&](Output& output) { search.Write({result.nodes.ids, result.nodes.names}, result.depths, output); });
}

absl::Status Path(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const GraphSearch search, PrepareSearch(session, arguments));
  KNASTER_ASSIGN_OR_RETURN(const client::Ids target, search.Find(arguments, {&arguments.to, 1}));
  const client::FindPathOptions options{
      .filter = search.filter, .as_names = search.graph.has_node_names, .call = session.CallOptions()};
  KNASTER_ASSIGN_OR_RETURN(
      const client::FindPathResult result,
      NamingInput(arguments, session.client().FindPath(search.image, {search.sources.ids, search.sources.names},
                                                       {target.ids, target.names}, options)));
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
                           formats::ReadExplodeRules(input, session.ReadOptions(arguments)));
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
