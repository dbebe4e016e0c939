#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"

namespace knaster::cli {

absl::Status Retain(Session& session, const Arguments& arguments) {
  KNASTER_RETURN_IF_ERROR(FindImage(session, arguments, arguments.name).status());
  const client::ChangeOptions options{.change = {arguments.expected_version}, .call = session.CallOptions()};
  KNASTER_ASSIGN_OR_RETURN(const client::ImageResult result,
                           session.client().SetRetention(arguments.name, arguments.retention, options));
  return PrintSummary(session, result.image);
}

absl::Status Export(Session& session, const Arguments& arguments) {
  KNASTER_RETURN_IF_ERROR(FindImage(session, arguments, arguments.name).status());
  KNASTER_ASSIGN_OR_RETURN(const auto output, OpenOutput(arguments.output));
  const auto write = [&](absl::Span<const uint8_t> piece) {
    output->Write(std::string_view(reinterpret_cast<const char*>(piece.data()), piece.size()));
    return absl::OkStatus();
  };
  KNASTER_ASSIGN_OR_RETURN(const client::ImageResult result,
                           session.client().StreamExport(arguments.name, write, session.CallOptions()));
  KNASTER_RETURN_IF_ERROR(session.Commit(*output));
  session.Report(absl::StrCat("exported ", ContentsOf(result.image), ", version ", result.image.version),
                 result.statistics);
  return absl::OkStatus();
}

absl::Status Import(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const formats::Input input, session.Read(arguments.input));
  KNASTER_RETURN_IF_ERROR(session.Connect());
  const std::string_view bytes = input.bytes();
  const absl::StatusOr<client::ImageResult> result = session.client().ImportImage(
      arguments.name, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()},
      {.keep_version = arguments.keep_version, .change = ChangeOf(arguments), .call = session.CallOptions()});
  const absl::Status& status = result.status();
  if (absl::IsInvalidArgument(status) || absl::IsDataLoss(status) || absl::IsResourceExhausted(status) ||
      absl::IsFailedPrecondition(status) || absl::IsUnimplemented(status)) {
    return {status.code(), absl::StrCat("cannot import ", input.name(), ": ", status.message())};
  }
  KNASTER_RETURN_IF_ERROR(status);
  session.Report(absl::StrCat("imported ", HumanBytes(result->image.size_bytes)), result->statistics);
  session.WarnIfPrivate(arguments.name);
  return PrintSummary(session, result->image);
}

}  // namespace knaster::cli
