#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/regions.h"

namespace knaster::cli {
namespace {

absl::StatusOr<client::Regions> ReadFile(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const formats::Input input, session.Read(arguments.input));
  return formats::ReadRegions(input, session.ReadOptions(arguments));
}

absl::StatusOr<client::RegionsResult> SortOrMerge(Session& session, const Arguments& arguments,
                                                  const client::RegionSource& source) {
  const client::Keep keep{arguments.name, ChangeOf(arguments)};
  if (!arguments.sort_only) return session.client().MergeRegions(source, {.keep = keep, .call = session.CallOptions()});
  return session.client().SortRegions(source, {.keep = keep, .call = session.CallOptions()});
}

}  // namespace

absl::Status Regions(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const char separator, RegionSeparatorFor(arguments.output));
  client::Regions regions;
  client::RegionSource source;
  if (arguments.input.starts_with('@')) {
    KNASTER_ASSIGN_OR_RETURN(const client::ImageInfo image, FindResident(session, arguments, "regions"));
    source = client::Resident{image.name};
  } else {
    KNASTER_ASSIGN_OR_RETURN(regions, ReadFile(session, arguments));
    KNASTER_RETURN_IF_ERROR(session.Connect());
    source = client::RegionsView(regions);
  }
  // Opened first, so that a path that cannot be written leaves the image of --keep as it is.
  std::unique_ptr<formats::Output> file;
  if (!arguments.output.empty() && arguments.output != "-") {
    KNASTER_ASSIGN_OR_RETURN(file, formats::Output::Open(arguments.output));
  }

  KNASTER_ASSIGN_OR_RETURN(const client::RegionsResult result, SortOrMerge(session, arguments, source));
  regions = client::Regions();
  session.Report(absl::StrCat(arguments.sort_only ? "sorted " : "merged into ", Count(result.row_count, "region")),
                 result.statistics);
  NoteKept(session, result.kept);
  if (!arguments.name.empty()) session.WarnIfPrivate(arguments.name);
  const auto write = [&](formats::Output& output) { formats::WriteSortedRegions(result.regions, output, separator); };
  return file == nullptr ? session.Print(write) : session.PrintInto(*file, write);
}

}  // namespace knaster::cli
