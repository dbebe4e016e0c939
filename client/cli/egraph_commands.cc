#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/egraph_dot.h"
#include "client/formats/merge_pairs.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

bool RefusesName(const absl::Status& status) { return absl::IsNotFound(status) || absl::IsInvalidArgument(status); }

// Finds the line of the first class that the image lacks. Only the daemon knows which names are valid, since merged
// classes keep theirs, so it is asked about ever shorter prefixes of the file.
absl::Status LocateUnknownClass(Session& session, const std::string& image, const formats::Input& file,
                                const formats::MergePairs& merges) {
  std::vector<std::string> names;
  for (size_t pair = 0; pair < merges.positions.size(); ++pair) {
    names.insert(names.end(), {merges.pairs.left.names[pair], merges.pairs.right.names[pair]});
  }
  const auto knows_first = [&](size_t count) {
    const client::IdsView prefix{.names = absl::MakeConstSpan(names).first(count)};
    return !RefusesName(session.client().FindRepresentatives(image, prefix, {.call = session.CallOptions()}).status());
  };
  if (!knows_first(0) || knows_first(names.size())) return absl::OkStatus();
  const size_t unknown = *std::ranges::partition_point(std::views::iota(size_t{0}, names.size()),
                                                       [&](size_t index) { return knows_first(index + 1); });
  return file.ErrorAt(merges.positions[unknown / 2],
                      absl::StrCat("the e-graph has no class ", formats::Quoted(names[unknown]),
                                   unknown == 0 ? "; if this row is a header, pass --header" : ""));
}

std::string Outcome(const client::CanonicalizeResult& result) {
  return absl::StrCat(Count(result.rewrite_count, "rewrite"), " in ", Count(result.rounds, "round"), ", leaving ",
                      ContentsOf(result.image));
}

}  // namespace

absl::Status Canonicalize(Session& session, const Arguments& arguments) {
  formats::Input merge_file("", "");
  if (!arguments.merge.empty()) {
    KNASTER_ASSIGN_OR_RETURN(merge_file, session.Read(arguments.merge));
  }
  KNASTER_ASSIGN_OR_RETURN(const formats::MergePairs merges,
                           formats::ReadMergePairs(merge_file, session.ReadOptions(arguments)));
  KNASTER_ASSIGN_OR_RETURN(const client::ImageInfo image, OpenEGraph(session, arguments));
  // Opened first, so that a path that cannot be written leaves a resident image as it is.
  std::unique_ptr<formats::Output> json;
  if (!arguments.output.empty()) {
    KNASTER_ASSIGN_OR_RETURN(json, OpenOutput(arguments.output));
  }

  const absl::StatusOr<client::CanonicalizeResult> result = session.client().Canonicalize(
      image.name,
      {.merges = merges.pairs, .max_rounds = arguments.max_rounds, .as_names = true, .call = session.CallOptions()});
  if (RefusesName(result.status()))
    KNASTER_RETURN_IF_ERROR(LocateUnknownClass(session, image.name, merge_file, merges));
  KNASTER_RETURN_IF_ERROR(result.status());
  session.NoteChange(result->image);
  session.Report(Outcome(*result), result->statistics);
  if (!result->converged) session.Say("warning: not converged: --max-rounds stopped it with classes left to merge");

  if (json != nullptr) {
    KNASTER_RETURN_IF_ERROR(SaveEGraph(session, image.name, *json).status());
    KNASTER_RETURN_IF_ERROR(session.Commit(*json));
  }
  return session.Print([&](formats::Output& output) {
    const client::Rewrites& rewrites = result->rewrites;
    for (size_t i = 0; i < rewrites.eclass.names.size(); ++i) {
      output.Write(formats::Printable(rewrites.eclass.names[i]), "\t",
                   formats::Printable(rewrites.representative.names[i]), "\n");
    }
  });
}

absl::Status Show(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const client::ImageInfo image, OpenEGraph(session, arguments));
  formats::DotOptions options;
  options.depth = arguments.max_depth.value_or(options.depth);
  options.max_rows = arguments.limits.max_rows.value_or(options.max_rows);
  const auto too_large = [&] {
    return absl::OutOfRangeError(absl::StrCat(
        arguments.input, ": there are more than ", Count(options.max_rows, "row"), " to draw; ",
        arguments.classes.empty() ? "choose a part with --around CLASS" : "lower --depth", ", or raise --max-rows"));
  };
  if (!arguments.classes.empty()) {
    KNASTER_ASSIGN_OR_RETURN(
        client::FindRepresentativesResult found,
        NamingInput(arguments, session.client().FindRepresentatives(image.name, {.names = arguments.classes},
                                                                    {.call = session.CallOptions()})));
    options.around = std::move(found.representatives.ids);
  } else if (image.egraph.value_or(client::EGraphInfo()).rows > options.max_rows) {
    return too_large();
  }
  KNASTER_ASSIGN_OR_RETURN(const client::DownloadEGraphResult result,
                           session.client().DownloadEGraph(image.name, {.call = session.CallOptions()}));
  KNASTER_ASSIGN_OR_RETURN(const auto output, OpenOutput(arguments.output.empty() ? "-" : arguments.output));
  if (!formats::WriteEGraphDot(result.egraph, options, *output).ok()) return too_large();
  return session.Commit(*output);
}

}  // namespace knaster::cli
