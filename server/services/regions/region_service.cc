#include "kernels/regions/regions.h"
#include "knaster/v1/regions.pb.h"
#include "server/services/ids.h"
#include "server/services/services.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

// Checked rows, and what keeps them alive.
struct Input {
  std::string field;
  regions::Rows rows{};
  RegionsImage image;
  std::vector<BufferImage> buffers;
};

absl::Status CheckLengths(const std::string& field, uint64_t patterns, uint64_t starts, uint64_t ends) {
  if (patterns == starts && starts == ends) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(field, " has ", patterns, " patterns, ", starts, " starts and ", ends,
                                                 " ends; each column needs one entry a row"));
}

absl::Status CheckRows(Call& call, Input& input) {
  KNASTER_ASSIGN_OR_RETURN(input.image.widths,
                           call.Run([&](auto& device) { return regions::Check(device, input.rows, input.field); }));
  return absl::OkStatus();
}

absl::StatusOr<Input> TakeInline(Call& call, const v1::Regions& message, const std::string& field) {
  Input input{.field = field, .image = NewRegionsImage(call.state().host.budget())};
  Columns& columns = call.columns();
  input.image.table = std::make_shared<const regions::Table>(regions::Table{columns.Take<uint32_t>(field + ".pattern"),
                                                                            columns.Take<uint32_t>(field + ".start"),
                                                                            columns.Take<uint32_t>(field + ".end")});
  const regions::Table& table = *input.image.table;
  KNASTER_RETURN_IF_ERROR(CheckLengths(field, table.pattern.size(), table.start.size(), table.end.size()));
  KNASTER_RETURN_IF_ERROR(
      AddNames(*input.image.pattern_names, message.pattern_names(), field + ".pattern_names", std::identity()));
  input.rows = table.rows();
  KNASTER_RETURN_IF_ERROR(CheckRows(call, input));
  return input;
}

absl::StatusOr<Input> TakeBuffers(Call& call, const v1::RegionBuffers& names) {
  Input input{.field = "source.buffers", .image = NewRegionsImage(call.state().host.budget())};
  for (const std::string& name : {names.pattern(), names.start(), names.end()}) {
    KNASTER_ASSIGN_OR_RETURN(const auto buffer, call.Read<BufferImage>(name));
    if (buffer.bytes->size() % sizeof(uint32_t) != 0) {
      return absl::InvalidArgumentError(absl::StrCat("buffer ", Quote(name), " has ", buffer.bytes->size(),
                                                     " bytes, which is not a whole number of u32"));
    }
    input.buffers.push_back(buffer);
  }
  const auto words = [&](int column) { return reinterpret_cast<const uint32_t*>(input.buffers[column].bytes->data()); };
  const auto count = [&](int column) { return input.buffers[column].bytes->size() / sizeof(uint32_t); };
  KNASTER_RETURN_IF_ERROR(CheckLengths(input.field, count(0), count(1), count(2)));
  input.rows = {words(0), words(1), words(2), count(0)};
  KNASTER_RETURN_IF_ERROR(CheckRows(call, input));
  return input;
}

// It may take the call's turn.
absl::StatusOr<Input> TakeSource(Call& call, const v1::RegionSource& source) {
  if (int{source.has_regions()} + int{!source.image().empty()} + int{source.has_buffers()} != 1) {
    return absl::InvalidArgumentError("source must set exactly one of regions, image and buffers");
  }
  if (source.has_regions()) return TakeInline(call, source.regions(), "source.regions");
  if (source.has_buffers()) return TakeBuffers(call, source.buffers());
  KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<RegionsImage>(source.image()));
  return Input{"image " + Quote(source.image()), image.table->rows(), image, {}};
}

void AddRegions(Call& call, const RegionsImage& image) {
  call.reply().AddColumn("regions.pattern", {image.table, image.table->pattern});
  call.reply().AddColumn("regions.start", {image.table, image.table->start});
  call.reply().AddColumn("regions.end", {image.table, image.table->end});
  call.reply().AddAllNames("regions.pattern_names", image.pattern_names);
}

// Sends and keeps a result, as the request asks.
template <typename Request, typename Response>
absl::Status Deliver(Call& call, const Request& request, const RegionsImage& result,
                     std::optional<Catalog::Claim>& claim, Response& response) {
  response.set_row_count(result.table->pattern.size());
  if (!request.omit_regions()) AddRegions(call, result);
  if (claim.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(*response.mutable_kept(), claim->Publish(result));
  }
  return absl::OkStatus();
}

absl::Status UploadRegions(Call& call, const v1::UploadRegionsRequest& request, v1::UploadRegionsResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kReplace, request.change()));
  KNASTER_ASSIGN_OR_RETURN(Input input, TakeInline(call, request.regions(), "regions"));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Publish(std::move(input.image)));
  return absl::OkStatus();
}

absl::Status DownloadRegions(Call& call, const v1::DownloadRegionsRequest& request,
                             v1::DownloadRegionsResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<RegionsImage>(request.name()));
  *response.mutable_image() = image.info;
  AddRegions(call, image);
  return absl::OkStatus();
}

absl::Status SortRegions(Call& call, const v1::SortRegionsRequest& request, v1::SortRegionsResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(std::optional<Catalog::Claim> claim, call.ClaimIfKept(request));
  KNASTER_ASSIGN_OR_RETURN(const Input input, TakeSource(call, request.source()));
  KNASTER_ASSIGN_OR_RETURN(regions::Sorted sorted, call.Run([&](auto& device) {
    return regions::Sort(device, input.rows, input.image.widths, request.with_permutation());
  }));
  RegionsImage result = input.image;
  result.table = std::make_shared<const regions::Table>(std::move(sorted.table));
  call.reply().AddColumn("permutation", std::move(sorted.permutation));
  return Deliver(call, request, result, claim, response);
}

absl::Status ClusterRegions(Call& call, const v1::ClusterRegionsRequest& request,
                            v1::ClusterRegionsResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const Input input, TakeSource(call, request.source()));
  KNASTER_ASSIGN_OR_RETURN(regions::Clusters clusters,
                           call.Run([&](auto& device) { return regions::Cluster(device, input.rows, input.field); }));
  response.set_cluster_count(clusters.count);
  call.reply().AddColumn("survivor", std::move(clusters.survivor));
  call.reply().AddColumn("merged_end", std::move(clusters.merged_end));
  return absl::OkStatus();
}

absl::Status MergeRegions(Call& call, const v1::MergeRegionsRequest& request, v1::MergeRegionsResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(std::optional<Catalog::Claim> claim, call.ClaimIfKept(request));
  KNASTER_ASSIGN_OR_RETURN(const Input input, TakeSource(call, request.source()));
  KNASTER_ASSIGN_OR_RETURN(regions::Table merged, call.Run([&](auto& device) {
    return regions::Merge(device, input.rows, input.image.widths);
  }));
  RegionsImage result = input.image;
  result.table = std::make_shared<const regions::Table>(std::move(merged));
  // A merged span may be longer than any that went in.
  result.widths.length = result.widths.start;
  return Deliver(call, request, result, claim, response);
}

}  // namespace

std::vector<Method> RegionMethods() {
  return {MethodOf(UploadRegions, Method::Style::kUpload), MethodOf(DownloadRegions), MethodOf(SortRegions),
          MethodOf(ClusterRegions), MethodOf(MergeRegions)};
}

}  // namespace knaster::server
