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

  // Writes each node on a line, followed by its depth if there are any.
  void Write(const client::IdsView& nodes, absl::Span<const uint32_t> depths, Output& output) const {
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (nodes.names.empty()) {
        output.Write(uint64_t{nodes.ids[i]} + graph.first_node_number);
      } else {
        output.Write(formats::Printable(nodes.names[i]));
      }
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
  if (arguments.kinds.empty()) return search;
  if (KindsWereDropped(session, search)) {
    return absl::FailedPreconditionError(
        absl::StrCat("graph ", Quoted(image.name),
                     " came from a file with weights or with more than 32 kinds, so --kinds cannot be used"));
  }
  search.filter = ParseKinds(arguments.kinds);
  return search;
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
  const client::ReachOptions options{.filter = search.filter,
                                     .backward = arguments.backward,
                                     .max_depth = arguments.max_depth,
                                     .with_depths = true,
                                     .format = search.format(),
                                     .call = session.CallOptions()};
  KNASTER_ASSIGN_OR_RETURN(
      const client::ReachResult result,
      NamingInput(arguments, session.client().Reach(search.image, {.names = arguments.from}, options)));
  session.Report(absl::StrCat("reached ", Count(result.node_count, "node"), ", to depth ", result.max_depth),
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

absl::Status Explode(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const formats::Input input, session.Read(arguments.input));
  KNASTER_ASSIGN_OR_RETURN(const client::ExplodeRules rules,
                           formats::ReadExplodeRules(input, session.ReadOptions(/*header=*/false)));
  KNASTER_RETURN_IF_ERROR(session.Connect());
  const absl::StatusOr<client::ExplodeResult> result = session.client().Explode(
      rules, {.keep = {arguments.name}, .omit_csr = arguments.omit_csr, .call = session.CallOptions()});
  if (!result.ok()) {
    return {result.status().code(), absl::StrCat("cannot explode ", input.name(), ": ", result.status().message())};
  }
  session.Report(
      absl::StrCat("exploded into ", Count(result->node_count, "node"), " and ", Count(result->edge_count, "edge")),
      result->statistics);
  if (!arguments.name.empty()) session.WarnIfPrivate(arguments.name);
  if (arguments.omit_csr) return absl::OkStatus();
  return session.Print(
      [&](Output& output) { formats::WriteCsrJson({.offsets = result->row_ptr, .targets = result->col_idx}, output); });
}

}  // namespace knaster::cli
