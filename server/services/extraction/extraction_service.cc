#include "server/services/egraph/egraph_messages.h"
#include "server/services/extraction/extraction_messages.h"
#include "server/services/services.h"

namespace knaster::server {
namespace {

absl::StatusOr<Leased<EGraphImage>> EGraphOf(Call& call, const v1::ExtractRequest& request) {
  if (!request.has_egraph()) return call.Read<EGraphImage>(request.name());
  KNASTER_ASSIGN_OR_RETURN(EGraphImage image, TakeEGraph(call, request.egraph(), "egraph"));
  v1::ImageInfo info = Describe(image);
  return Leased<EGraphImage>{std::move(image), std::move(info)};
}

absl::Status Extract(Call& call, const v1::ExtractRequest& request, v1::ExtractResponse& response) {
  const ExtractionSettings settings{request.options(), "options", request.id_format()};
  KNASTER_RETURN_IF_ERROR(CheckOneSource(request.name(), request.has_egraph()));
  KNASTER_RETURN_IF_ERROR(CheckExtraction(settings));
  KNASTER_ASSIGN_OR_RETURN(const auto image, EGraphOf(call, request));
  *response.mutable_image() = image.info;
  KNASTER_ASSIGN_OR_RETURN(std::optional<egraph::ClassList> roots,
                           TakeClasses(call, request.roots(), "roots", ClassNaming(call, image)));
  if (roots->ids.empty()) roots.reset();
  return AddExtraction(call, image, std::move(roots), settings, *response.mutable_extraction());
}

}  // namespace

std::vector<Method> ExtractionMethods() { return {MethodOf(Extract)}; }

}  // namespace knaster::server
