#include <algorithm>
#include <cmath>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/op_costs.h"
#include "client/formats/term_writer.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using formats::FormatCost;
using formats::Output;

// One file of costs may serve many e-graphs, so an op that this one lacks is only worth a warning.
absl::StatusOr<std::map<std::string, double>> CostsFor(Session& session, const std::string& image,
                                                       const formats::Input& file,
                                                       const std::vector<formats::OpCostRow>& rows) {
  std::map<std::string, double> costs;
  if (rows.empty()) return costs;
  KNASTER_ASSIGN_OR_RETURN(const client::DownloadEGraphResult names,
                           session.client().DownloadEGraph(image, {.omit_rows = true, .call = session.CallOptions()}));
  const absl::flat_hash_set<std::string_view> ops(names.egraph.op_names.begin(), names.egraph.op_names.end());
  const formats::OpCostRow* first_unknown = nullptr;
  for (const formats::OpCostRow& row : rows) {
    if (ops.contains(row.op)) {
      costs[row.op] = row.cost;
    } else if (first_unknown == nullptr) {
      first_unknown = &row;
    }
  }
  if (first_unknown == nullptr) return costs;
  const size_t others = rows.size() - costs.size() - 1;
  const std::string cause =
      absl::StrCat("the e-graph has no op ", formats::Quoted(first_unknown->op),
                   others == 0 ? "" : absl::StrCat(", nor ", Count(others, "other op"), " of this file"));
  session.Say(absl::StrCat("warning: ", file.MessageAt(first_unknown->position, cause)));
  return costs;
}

// A refusal of the e-graph itself, as for a negative cost, names no field.
absl::Status Explained(const Arguments& arguments, const absl::Status& status) {
  absl::Status named = NamingInput(arguments, status);
  if (named != status || !absl::IsInvalidArgument(status)) return named;
  return absl::InvalidArgumentError(absl::StrCat(arguments.input, ": ", status.message()));
}

std::string Outcome(const client::Extraction& extraction, bool dag) {
  const auto missing =
      std::ranges::count(extraction.costs, INFINITY) + std::ranges::count(extraction.variant_counts, 0U);
  return absl::StrCat("extracted ", Count(extraction.roots.size() - missing, "root"), " at a ", dag ? "DAG" : "tree",
                      " cost of ", FormatCost(extraction.total_cost),
                      missing == 0 ? "" : absl::StrCat(", and found no term for ", missing));
}

void WriteExtraction(const client::ExtractResult& result, bool with_terms, Output& output) {
  const client::Extraction& extraction = result.extraction;
  formats::TermWriter terms(extraction.terms, result.image.egraph.value_or(client::EGraphInfo()).has_egglog_state);
  size_t next = 0;
  for (size_t root = 0; root < extraction.roots.names.size(); ++root) {
    const std::string name = formats::Printable(extraction.roots.names[root]);
    const size_t end = next + (extraction.variant_counts.empty() ? 1 : extraction.variant_counts[root]);
    if (next == end) output.Write(name, "\tinf\n");
    for (; next < end; ++next) {
      output.Write(name, "\t", FormatCost(extraction.costs[next]));
      if (with_terms && extraction.nodes[next] != client::kNoTerm) {
        output.Write("\t");
        terms.Write(extraction.nodes[next], output);
      }
      output.Write("\n");
    }
  }
}

}  // namespace

absl::Status Extract(Session& session, const Arguments& arguments) {
  formats::Input cost_file("", "");
  if (!arguments.cost_file.empty()) {
    KNASTER_ASSIGN_OR_RETURN(cost_file, session.Read(arguments.cost_file));
  }
  KNASTER_ASSIGN_OR_RETURN(const auto cost_rows, formats::ReadOpCosts(cost_file, session.ReadOptions(arguments)));
  if (!arguments.cost_file.empty() && cost_rows.empty()) {
    session.Say(absl::StrCat("warning: ", cost_file.name(), " has no costs"));
  }
  KNASTER_ASSIGN_OR_RETURN(const client::ImageInfo image, OpenEGraph(session, arguments));
  KNASTER_ASSIGN_OR_RETURN(auto costs, CostsFor(session, image.name, cost_file, cost_rows));
  for (const auto& [op, cost] : arguments.op_costs) costs[op] = cost;

  const bool with_terms = arguments.terms || arguments.variants.has_value();
  client::ExtractOptions options{
      .roots = {.names = arguments.classes},
      .extraction = {.model = arguments.dag ? client::CostModel::kDag : client::CostModel::kTree,
                     .variants = arguments.variants.value_or(0),
                     .omit_terms = !with_terms},
      .as_names = true,
      .call = session.CallOptions()};
  for (const auto& [op, cost] : costs) options.extraction.op_costs.push_back({op, cost});
  absl::StatusOr<client::ExtractResult> result = session.client().Extract(client::Resident{image.name}, options);
  if (!result.ok()) return Explained(arguments, result.status());
  client::Extraction& extraction = result->extraction;
  // The daemon would spell a global as its class.
  if (!arguments.classes.empty()) extraction.roots.names = arguments.classes;
  session.Report(Outcome(extraction, arguments.dag), result->statistics);
  if (extraction.roots.size() == 0) session.Say("warning: the e-graph has no roots; name classes with --roots");
  return session.Print([&](Output& output) { WriteExtraction(*result, with_terms, output); });
}

}  // namespace knaster::cli
