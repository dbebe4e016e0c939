#include "server/runtime/placement.h"

#include <cmath>

#include "absl/strings/str_join.h"
#include "knaster/v1/dataflow.pb.h"
#include "knaster/v1/images.pb.h"
#include "knaster/v1/programs.pb.h"
#include "knaster/v1/regions.pb.h"
#include "knaster/v1/saturation.pb.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using google::protobuf::DynamicCastMessage;
using google::protobuf::Message;

// An image takes up to about this many times the columns that make it.
constexpr double kImageBytesPerRequestByte = 4;
constexpr double kBytesPerExplodedNode = 16;
// An e-graph goes by its rows, since its declarations give a GPU nothing to do.
constexpr uint64_t kBytesPerRow = 64;

struct Resident {
  const Backend* home = nullptr;
  uint64_t bytes = 0;
};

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

Resident LargestImage(const State& state, const Caller& caller, const Message& request) {
  std::optional<Resident> largest;
  for (const std::string& name : ImagesNamedBy(request)) {
    const std::optional<Catalog::Whereabouts> image = state.catalog().Locate({caller.workspace, name});
    if (!image.has_value()) continue;
    const uint64_t bytes =
        image->info.has_egraph() ? image->info.egraph().rows() * kBytesPerRow : image->info.size_bytes();
    if (!largest.has_value() || bytes > largest->bytes) largest = {image->home, bytes};
  }
  return largest.value_or(Resident{});
}

// What a program does follows from no size, and so its buffers are on the GPU however small they are.
bool IsForPrograms(const Message& request) {
  return request.GetDescriptor()->file() == v1::DispatchRequest::descriptor()->file() ||
         request.GetDescriptor() == v1::UploadBufferRequest::descriptor();
}

// About how many bytes of image the request brings. Infinite if its first part does not tell.
double BytesBroughtBy(const Message& first_part) {
  // Each problem of a batch is small, and the CPU was the quicker at every number of them.
  if (first_part.GetDescriptor() == v1::SaturateBatchRequest::descriptor()) return 0;
  // A long text may be all rules. Its e-graph can still move once it has grown.
  const auto* program = DynamicCastMessage<v1::RunEgglogRequest>(&first_part);
  if (program != nullptr && !program->has_egraph()) return 0;
  const auto* field = first_part.GetDescriptor()->FindFieldByName("framing");
  const auto& framing =
      field == nullptr ? v1::Framing::default_instance()
                       : static_cast<const v1::Framing&>(first_part.GetReflection()->GetMessage(first_part, field));
  if (framing.more() && framing.column_bytes().empty()) return HUGE_VAL;
  double declared = 0;
  for (const auto& [path, size] : framing.column_bytes()) declared += static_cast<double>(size);
  double bytes = kImageBytesPerRequestByte * std::max(declared, static_cast<double>(first_part.ByteSizeLong()));
  if (const auto* explode = DynamicCastMessage<v1::ExplodeRequest>(&first_part)) {
    const v1::ExplodeRules& rules = explode->rules();
    bytes += kBytesPerExplodedNode * rules.num_procs() * rules.blocks_per_proc() * rules.facts_per_proc();
  }
  return bytes;
}

uint64_t FreeBytes(const Processor& processor) {
  return processor.backend.budget().limit() - processor.backend.budget().used();
}

// The daemon must have one.
const Processor& RoomiestGpu(const State& state) {
  return *std::ranges::max_element(state.processors.begin(), state.processors.end() - 1, {}, FreeBytes);
}

// For a caller who names no device, on a daemon with a GPU, and an image that is on none.
Placement PlaceBySize(const State& state, const Resident& image, const Message& first_part) {
  const double bytes = BytesBroughtBy(first_part) + static_cast<double>(image.bytes);
  const Processor& gpu = RoomiestGpu(state);
  const bool is_on_cpu = image.home != nullptr;
  const bool stays = bytes < static_cast<double>(state.gpu_from_bytes) || (is_on_cpu && FreeBytes(gpu) < image.bytes);
  if (stays) return {.processor = &state.processors.back(), .by_size = true};
  return {.processor = &gpu, .moved = is_on_cpu};
}

}  // namespace

absl::StatusOr<Placement> Place(const State& state, const Caller& caller, const Message& first_part) {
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
  if (allowed.size() == 1) return Placement{allowed.front()};
  const Resident image = LargestImage(state, caller, first_part);
  const bool by_size = caller.device.empty() && state.gpu_from_bytes > 0 && !IsForPrograms(first_part);
  if (by_size && (image.home == nullptr || image.home == &state.host)) return PlaceBySize(state, image, first_part);
  for (const Processor* processor : allowed) {
    if (&processor->backend == image.home) return Placement{processor};
  }
  return Placement{&RoomiestGpu(state)};
}

const Processor* GpuFor(const State& state, uint64_t rows) {
  const uint64_t bytes = rows * kBytesPerRow;
  const Processor& gpu = RoomiestGpu(state);
  return bytes >= state.gpu_from_bytes && bytes <= FreeBytes(gpu) ? &gpu : nullptr;
}

}  // namespace knaster::server
