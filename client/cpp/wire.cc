#include "client/cpp/wire.h"

#include <iterator>

namespace knaster::client::wire {

void Encode(absl::Span<const std::string> strings, Strings* out) { out->Assign(strings.begin(), strings.end()); }

void Encode(const IdsView& ids, v1::Ids* out) {
  out->set_packed(BorrowColumn(ids.ids));
  Encode(ids.names, out->mutable_names());
}

void Encode(const RetentionChange& retention, v1::Retention* out) {
  if (retention.durable.has_value()) out->set_durable(*retention.durable);
  if (retention.pinned.has_value()) out->set_pinned(*retention.pinned);
  if (retention.expiry_seconds.has_value()) out->set_expiry_seconds(*retention.expiry_seconds);
}

void Encode(const Change& change, v1::Change* out) {
  if (change.expected_version.has_value()) out->set_expected_version(*change.expected_version);
  out->set_request_id(change.request_id);
  if (!change.retention.empty()) Encode(change.retention, out->mutable_retention());
  out->set_replace(change.replace);
}

void Encode(const Keep& keep, v1::Keep* out) {
  out->set_name(keep.name);
  Encode(keep.change, out->mutable_change());
}

v1::IdFormat IdFormat(bool as_names) { return as_names ? v1::ID_FORMAT_NAMES : v1::ID_FORMAT_PACKED; }

std::vector<std::string> Take(Strings* strings) {
  return {std::make_move_iterator(strings->begin()), std::make_move_iterator(strings->end())};
}

Backend Decode(v1::Backend backend) {
  if (backend == v1::BACKEND_CPU) return Backend::kCpu;
  return backend == v1::BACKEND_CUDA ? Backend::kCuda : Backend::kUnknown;
}

ImageInfo Decode(const v1::ImageInfo& image) {
  const v1::Retention& retention = image.retention();
  const bool residence_known = image.residence() >= 0 && image.residence() <= static_cast<int>(Residence::kDisk);
  ImageInfo info{.name = image.name(),
                 .version = image.version(),
                 .size_bytes = image.size_bytes(),
                 .retention = {retention.durable(), retention.pinned(), retention.expiry_seconds()},
                 .residence = residence_known ? static_cast<Residence>(image.residence()) : Residence::kUnknown,
                 .device_id = image.device_id(),
                 .replaced_version = image.replaced_version(),
                 .replaced_kind = image.replaced_kind()};
  if (image.has_egraph()) {
    const v1::EGraphInfo& egraph = image.egraph();
    info.egraph = {egraph.rows(),      egraph.classes(),  egraph.canonical(),       egraph.next_class_id(),
                   egraph.named_ops(), egraph.literals(), egraph.has_egglog_state()};
  } else if (image.has_graph()) {
    const v1::GraphInfo& graph = image.graph();
    info.graph = {graph.nodes(),     graph.edges(),          graph.has_kinds(),
                  graph.has_sites(), graph.has_node_names(), graph.first_node_number()};
  } else if (image.has_buffer()) {
    info.buffer = BufferInfo{image.buffer().length_bytes(), image.buffer().invalid()};
  } else if (image.has_program()) {
    info.program = ProgramInfo{image.program().nodes()};
  } else if (image.has_regions()) {
    info.regions = {image.regions().rows(), image.regions().named_patterns()};
  } else if (image.has_dataflow()) {
    const v1::DataflowInfo& problem = image.dataflow();
    info.dataflow = {problem.procedures(),
                     problem.nodes(),
                     problem.edges(),
                     problem.calls(),
                     problem.globals(),
                     problem.local_facts(),
                     problem.seeds(),
                     problem.backward(),
                     problem.unbalanced_returns(),
                     problem.summarized_contexts()};
  }
  return info;
}

Statistics Decode(const v1::Statistics& statistics) {
  return {.backend = Decode(statistics.backend()),
          .device = statistics.device(),
          .queue_seconds = statistics.queue_seconds(),
          .run_seconds = statistics.run_seconds(),
          .launches = statistics.launches(),
          .host_waits = statistics.host_waits(),
          .bytes_to_device = statistics.bytes_to_device(),
          .bytes_from_device = statistics.bytes_from_device(),
          .cache_hits = statistics.cache_hits(),
          .replayed = statistics.replayed(),
          .device_id = statistics.device_id(),
          .images_loaded = statistics.images_loaded(),
          .chose_cpu = statistics.chose_cpu(),
          .moved_to_gpu = statistics.moved_to_gpu(),
          .restarts = statistics.restarts()};
}

}  // namespace knaster::client::wire
