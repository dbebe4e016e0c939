#include "server/rpc/placement.h"

#include "absl/strings/str_join.h"
#include "knaster/v1/images.pb.h"
#include "knaster/v1/programs.pb.h"
#include "knaster/v1/regions.pb.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using google::protobuf::DynamicCastMessage;
using google::protobuf::Message;

std::vector<std::string> ImagesNamedBy(const Message& request) {
  std::vector<std::string> names;
  if (const auto* fork = DynamicCastMessage<v1::ForkImageRequest>(&request)) return {fork->source()};
  if (const auto* dispatch = DynamicCastMessage<v1::DispatchRequest>(&request)) {
    for (const v1::DispatchBuffer& buffer : dispatch->buffers()) {
      names.push_back(buffer.has_column() ? buffer.column().image() : buffer.resident());
    }
  } else if (const auto* name = request.GetDescriptor()->FindFieldByName("name")) {
    names.push_back(request.GetReflection()->GetString(request, name));
  } else if (const auto* field = request.GetDescriptor()->FindFieldByName("source");
             field != nullptr && field->message_type() == v1::RegionSource::descriptor()) {
    const auto& source = static_cast<const v1::RegionSource&>(request.GetReflection()->GetMessage(request, field));
    names = {source.image(), source.buffers().start()};
  }
  return names;
}

uint64_t FreeBytes(const Processor* processor) {
  return processor->backend.budget().limit() - processor->backend.budget().used();
}

}  // namespace

absl::StatusOr<const Processor*> Place(const State& state, const Caller& caller, const Message& first_part) {
  std::vector<const Processor*> allowed;
  for (const Processor& processor : state.processors) {
    const bool is_gpu = &processor.backend != &state.host;
    if (caller.device.empty() || caller.device == processor.id || (caller.device == "cuda" && is_gpu)) {
      allowed.push_back(&processor);
    }
  }
  if (allowed.empty()) {
    const auto id = [](std::string* text, const Processor& processor) { text->append(processor.id); };
    return absl::FailedPreconditionError(absl::StrCat("the daemon has no device ", Quote(caller.device), "; it has ",
                                                      absl::StrJoin(state.processors, ", ", id)));
  }
  if (allowed.size() == 1) return allowed.front();
  for (const std::string& name : ImagesNamedBy(first_part)) {
    const Backend* home = state.catalog().HomeOf({caller.workspace, name});
    for (const Processor* processor : allowed) {
      if (&processor->backend == home) return processor;
    }
  }
  if (&allowed.back()->backend == &state.host) allowed.pop_back();
  return *std::ranges::max_element(allowed, {}, FreeBytes);
}

}  // namespace knaster::server
