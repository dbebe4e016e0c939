#include "server/catalog/image.h"

#include "base/status_macros.h"
#include "kernels/egraph/egraph.h"
#include "server/catalog/resident_problem.h"
#include "server/egglog/run/state.h"
#include "server/program/checked_program.h"

namespace knaster::server {
namespace {

std::shared_ptr<NameTable> Identifiers(MemoryBudget& budget) {
  return std::make_shared<NameTable>(budget, NameTable::Use::kIdentifies);
}

std::shared_ptr<NameTable> Descriptions(MemoryBudget& budget) {
  return std::make_shared<NameTable>(budget, NameTable::Use::kDescribes);
}

uint64_t NameBytes(auto image) {
  uint64_t bytes = 0;
  for (const auto* table : image.name_tables()) bytes += (*table)->size_bytes();
  return bytes;
}

void Fill(const EGraphImage& image, v1::ImageInfo& info) {
  const egraph::Extent& extent = image.arrays->extent;
  const egglog::State* state = image.egglog.get();
  const uint64_t state_bytes = state != nullptr ? state->device_bytes() + state->host_bytes() : 0;
  const uint64_t literals = extent.literals;
  // What the journal has for a change in progress ends with that.
  const uint64_t passing_bytes =
      (state != nullptr && state->has_checkpoints() ? 0 : image.arrays->journal.allocated_bytes()) +
      (extent.duplicates > 0 ? 0 : image.arrays->duplicates.allocated_bytes());
  info.set_size_bytes(egraph::BytesWithoutIndexes(*image.arrays) - passing_bytes + NameBytes(image) + state_bytes);
  v1::EGraphInfo& egraph = *info.mutable_egraph();
  egraph.set_rows(extent.live_rows - literals + image.arrays->facts.live);
  egraph.set_classes(extent.live_classes - literals);
  egraph.set_canonical(extent.duplicates == 0);
  egraph.set_next_class_id(extent.next_class_id);
  egraph.set_named_ops(image.op_names->size());
  egraph.set_literals(literals);
  egraph.set_has_egglog_state(state != nullptr);
}

void Fill(const GraphImage& image, v1::ImageInfo& info) {
  info.set_size_bytes(image.arrays->allocated_bytes() + NameBytes(image));
  v1::GraphInfo& graph = *info.mutable_graph();
  graph.set_nodes(image.arrays->node_count);
  graph.set_edges(image.arrays->edge_count());
  graph.set_has_kinds(!image.arrays->forward.kinds.empty());
  graph.set_has_sites(!image.arrays->sites.empty());
  graph.set_has_node_names(image.node_names->size() > 0);
  graph.set_first_node_number(image.first_node_number);
}

void Fill(const BufferImage& image, v1::ImageInfo& info) {
  info.set_size_bytes(image.bytes->allocated_bytes());
  info.mutable_buffer()->set_length_bytes(image.bytes->size());
  info.mutable_buffer()->set_invalid(image.invalid);
}

void Fill(const ProgramImage& image, v1::ImageInfo& info) {
  info.set_size_bytes(image.memory->bytes());
  info.mutable_program()->set_nodes(image.program->definition.nodes_size());
}

void Fill(const RegionsImage& image, v1::ImageInfo& info) {
  info.set_size_bytes(image.table->allocated_bytes() + image.pattern_names->size_bytes());
  info.mutable_regions()->set_rows(image.table->pattern.size());
  info.mutable_regions()->set_named_patterns(image.pattern_names->size());
}

void Fill(const DataflowImage& image, v1::ImageInfo& info) {
  const ResidentProblem& resident = *image.resident;
  const dataflow::Problem& problem = *resident.problem;
  info.set_size_bytes(problem.allocated_bytes() + resident.names->size_bytes() + resident.summaries.allocated_bytes);
  v1::DataflowInfo& dataflow = *info.mutable_dataflow();
  dataflow.set_procedures(problem.procedure_count());
  dataflow.set_nodes(problem.node_count);
  dataflow.set_edges(problem.columns.edges.size() / 3);
  dataflow.set_calls(problem.columns.calls.size() / 5);
  dataflow.set_globals(problem.columns.global_count);
  dataflow.set_local_facts(problem.local_fact_count);
  dataflow.set_seeds(problem.columns.seeds.size() / 2);
  dataflow.set_backward(problem.columns.backward);
  dataflow.set_unbalanced_returns(resident.unbalanced_returns);
  dataflow.set_summarized_contexts(resident.summaries.context_count);
}

}  // namespace

EGraphImage NewEGraphImage(MemoryBudget& host_budget) {
  return {.op_names = Identifiers(host_budget),
          .row_names = Descriptions(host_budget),
          .class_names = Identifiers(host_budget),
          .class_data = Descriptions(host_budget)};
}

GraphImage NewGraphImage(MemoryBudget& host_budget) {
  return {.node_names = Identifiers(host_budget),
          .kind_names = Identifiers(host_budget),
          .site_names = Identifiers(host_budget)};
}

RegionsImage NewRegionsImage(MemoryBudget& host_budget) { return {.pattern_names = Identifiers(host_budget)}; }

v1::ImageInfo Describe(const Image& image) {
  v1::ImageInfo info;
  std::visit([&](const auto& kind) { Fill(kind, info); }, image);
  return info;
}

absl::StatusOr<Image> Fork(AnyDevice& device, const Image& image) {
  if (!std::holds_alternative<EGraphImage>(image)) return image;
  EGraphImage copy = std::get<EGraphImage>(image);
  KNASTER_ASSIGN_OR_RETURN(egraph::EGraph tables, egraph::Clone(device, *copy.arrays));
  copy.arrays = std::make_shared<egraph::EGraph>(std::move(tables));
  for (auto* table : copy.name_tables()) {
    KNASTER_ASSIGN_OR_RETURN(*table, (*table)->Clone());
  }
  if (copy.egglog != nullptr) {
    KNASTER_ASSIGN_OR_RETURN(egglog::State state, copy.egglog->Clone());
    copy.egglog = std::make_shared<egglog::State>(std::move(state));
  }
  return copy;
}

}  // namespace knaster::server
