#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/regions.h"

namespace knaster::cli {
namespace {

absl::StatusOr<client::Regions> ReadFile(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const formats::Input input, session.Read(arguments.input));
  return formats::ReadRegions(input, session.ReadOptions(arguments.header));
}

absl::StatusOr<client::RegionsResult> SortOrMerge(Session& session, const Arguments& arguments) {
  const bool resident = arguments.input.starts_with('@');
  client::Regions regions;
  if (resident) {
    KNASTER_RETURN_IF_ERROR(FindResident(session, arguments, "regions").status());
  } else {
    KNASTER_ASSIGN_OR_RETURN(regions, ReadFile(session, arguments));
    KNASTER_RETURN_IF_ERROR(session.Connect());
  }
  const client::RegionSource source =
      resident ? client::RegionSource(client::Resident{arguments.input.substr(1)}) : client::RegionsView(regions);
  const client::Keep keep{arguments.name, {.retention = arguments.retention}};
  if (!arguments.sort_only) return session.client().MergeRegions(source, {.keep = keep, .call = session.CallOptions()});
  return session.client().SortRegions(source, {.keep = keep, .call = session.CallOptions()});
}

}  // namespace

absl::Status Regions(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const client::RegionsResult result, SortOrMerge(session, arguments));
  session.Report(absl::StrCat(arguments.sort_only ? "sorted " : "merged into ", Count(result.row_count, "region")),
                 result.statistics);
  if (!arguments.name.empty()) session.WarnIfPrivate(arguments.name);
  const auto write = [&](formats::Output& output) { formats::WriteSortedRegions(result.regions, output); };
  return session.Print(write, arguments.output.empty() ? "-" : arguments.output);
}

}  // namespace knaster::cli
