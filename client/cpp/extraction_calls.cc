// Client's calls to ExtractionService.
#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/egraph_wire.h"

namespace knaster::client {
namespace wire {

void Encode(const ExtractionOptions& options, v1::ExtractionOptions* out) {
  out->set_model(options.model == CostModel::kDag ? v1::COST_MODEL_DAG : v1::COST_MODEL_TREE);
  for (const OpCost& cost : options.op_costs) {
    v1::OpCost& added = *out->add_op_costs();
    if (const auto* name = std::get_if<std::string>(&cost.op)) added.set_name(*name);
    if (const auto* number = std::get_if<OpNumber>(&cost.op)) added.set_number(number->number);
    added.set_cost(cost.cost);
  }
  out->set_variants(options.variants);
  out->set_omit_terms(options.omit_terms);
}

std::vector<ColumnSink> ExtractionSinks(Extraction& extraction) {
  TermDag& terms = extraction.terms;
  return {SinkInto("extraction.roots.packed", extraction.roots.ids),
          SinkInto("extraction.costs", extraction.costs),
          SinkInto("extraction.nodes", extraction.nodes),
          SinkInto("extraction.variant_counts", extraction.variant_counts),
          SinkInto("extraction.terms.eclass.packed", terms.eclass.ids),
          SinkInto("extraction.terms.op.packed", terms.op.ids),
          SinkInto("extraction.terms.children_len", terms.children_len),
          SinkInto("extraction.terms.children", terms.children),
          SinkInto("extraction.terms.literal_nodes", terms.literal_nodes)};
}

void TakeExtraction(v1::Extraction* from, Extraction& to) {
  to.roots.names = Take(from->mutable_roots()->mutable_names());
  to.costs.insert(to.costs.end(), from->cost_values().begin(), from->cost_values().end());
  to.total_cost = from->total_cost();
  v1::TermDag& terms = *from->mutable_terms();
  to.terms.eclass.names = Take(terms.mutable_eclass()->mutable_names());
  to.terms.op.names = Take(terms.mutable_op()->mutable_names());
  to.terms.row_names = Take(terms.mutable_row_names());
  to.terms.literals = Take(terms.mutable_literals());
}

}  // namespace wire

absl::StatusOr<ExtractResult> Client::Extract(const EGraphSource& source, const ExtractOptions& options) const {
  v1::ExtractRequest request;
  wire::EncodeSource(source, request);
  if (options.roots.size() > 0) wire::Encode(options.roots, request.mutable_roots());
  wire::Encode(options.extraction, request.mutable_options());
  request.set_id_format(wire::IdFormat(options.as_names));
  ExtractResult result;
  v1::ExtractResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.ExtractionService/Extract", std::move(request), reply,
                                   options.call, wire::ExtractionSinks(result.extraction)));
  wire::DecodeImageResult(reply, result);
  wire::TakeExtraction(reply.mutable_extraction(), result.extraction);
  return result;
}

}  // namespace knaster::client
