// Client's calls to EGraphService.
#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/egraph_wire.h"

namespace knaster::client {
namespace {

using wire::SinkInto;

void EncodePairs(const ClassPairsView& pairs, v1::ClassPairs* out) {
  wire::Encode(pairs.left, out->mutable_left());
  wire::Encode(pairs.right, out->mutable_right());
}

std::vector<ColumnSink> RowSinks(const std::string& path, Rows& rows) {
  return {SinkInto(path + ".eclass", rows.eclass),
          SinkInto(path + ".op", rows.op),
          SinkInto(path + ".children_offset", rows.children_offset),
          SinkInto(path + ".children_len", rows.children_len),
          SinkInto(path + ".children", rows.children),
          SinkInto(path + ".cost", rows.cost),
          SinkInto(path + ".subsumed", rows.subsumed),
          SinkInto(path + ".signature", rows.signature)};
}

void TakeNames(v1::Ids* from, Ids& to) { to.names = wire::Take(from->mutable_names()); }

}  // namespace

void wire::Encode(const EGraphView& egraph, v1::EGraph* out) {
  v1::Rows& rows = *out->mutable_rows();
  rows.set_eclass(BorrowColumn(egraph.rows.eclass));
  rows.set_op(BorrowColumn(egraph.rows.op));
  rows.set_children_offset(BorrowColumn(egraph.rows.children_offset));
  rows.set_children_len(BorrowColumn(egraph.rows.children_len));
  rows.set_children(BorrowColumn(egraph.rows.children));
  rows.set_cost(BorrowColumn(egraph.rows.cost));
  rows.set_subsumed(BorrowColumn(egraph.rows.subsumed));
  Encode(egraph.rows.names, rows.mutable_names());
  out->set_roots(BorrowColumn(egraph.roots));
  Encode(egraph.op_names, out->mutable_op_names());
  v1::Classes& classes = *out->mutable_classes();
  classes.set_ids(BorrowColumn(egraph.classes.ids));
  Encode(egraph.classes.names, classes.mutable_names());
  Encode(egraph.classes.data, classes.mutable_data());
}

absl::StatusOr<ImageResult> Client::CreateEGraph(std::string_view name, const ChangeOptions& options) const {
  ChangeOptions creating = options;
  if (!options.change.replace) creating.change.expected_version = options.change.expected_version.value_or(0);
  return UploadEGraph(name, EGraphView(), creating);
}

absl::StatusOr<ImageResult> Client::UploadEGraph(std::string_view name, const EGraphView& egraph,
                                                 const ChangeOptions& options) const {
  v1::UploadEGraphRequest request;
  wire::Encode(egraph, request.mutable_egraph());
  return wire::CallChange<v1::UploadEGraphResponse>(connection_, "/knaster.v1.EGraphService/UploadEGraph", name,
                                                    std::move(request), options);
}

absl::StatusOr<DownloadEGraphResult> Client::DownloadEGraph(std::string_view name,
                                                            const DownloadEGraphOptions& options) const {
  v1::DownloadEGraphRequest request;
  request.set_name(name);
  request.set_with_signatures(options.with_signatures);
  request.set_omit_names(options.omit_names);
  request.set_omit_rows(options.omit_rows);
  DownloadEGraphResult result;
  EGraph& egraph = result.egraph;
  std::vector<ColumnSink> sinks = RowSinks("egraph.rows", egraph.rows);
  sinks.push_back(SinkInto("egraph.roots", egraph.roots));
  sinks.push_back(SinkInto("egraph.classes.ids", egraph.classes.ids));
  v1::DownloadEGraphResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.EGraphService/DownloadEGraph", std::move(request), reply,
                                   options.call, sinks));
  wire::DecodeImageResult(reply, result);
  v1::EGraph& received = *reply.mutable_egraph();
  egraph.rows.names = wire::Take(received.mutable_rows()->mutable_names());
  egraph.op_names = wire::Take(received.mutable_op_names());
  egraph.classes.names = wire::Take(received.mutable_classes()->mutable_names());
  egraph.classes.data = wire::Take(received.mutable_classes()->mutable_data());
  return result;
}

absl::StatusOr<ImageResult> Client::AddRows(std::string_view name, const EGraphView& additions,
                                            const ChangeOptions& options) const {
  v1::AddRowsRequest request;
  wire::Encode(additions, request.mutable_additions());
  return wire::CallChange<v1::AddRowsResponse>(connection_, "/knaster.v1.EGraphService/AddRows", name,
                                               std::move(request), options);
}

absl::StatusOr<CanonicalizeResult> Client::Canonicalize(std::string_view name,
                                                        const CanonicalizeOptions& options) const {
  v1::CanonicalizeRequest request;
  request.set_name(name);
  wire::Encode(options.change, request.mutable_change());
  if (options.additions.has_value()) wire::Encode(*options.additions, request.mutable_additions());
  if (options.merges.left.size() + options.merges.right.size() > 0) {
    EncodePairs(options.merges, request.mutable_merges());
  }
  if (options.max_rounds.has_value()) request.set_max_rounds(*options.max_rounds);
  request.set_id_format(wire::IdFormat(options.as_names));
  request.set_omit_rewrites(options.omit_rewrites);
  CanonicalizeResult result;
  v1::CanonicalizeResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.EGraphService/Canonicalize", std::move(request), reply,
                                   options.call,
                                   {SinkInto("rewrites.eclass.packed", result.rewrites.eclass.ids),
                                    SinkInto("rewrites.representative.packed", result.rewrites.representative.ids)}));
  wire::DecodeImageResult(reply, result);
  TakeNames(reply.mutable_rewrites()->mutable_eclass(), result.rewrites.eclass);
  TakeNames(reply.mutable_rewrites()->mutable_representative(), result.rewrites.representative);
  result.rewrite_count = reply.rewrite_count();
  result.rounds = reply.rounds();
  result.converged = reply.converged();
  return result;
}

absl::StatusOr<FindEquivalencesResult> Client::FindEquivalences(std::string_view name,
                                                                const QueryOptions& options) const {
  v1::FindEquivalencesRequest request;
  request.set_name(name);
  request.set_id_format(wire::IdFormat(options.as_names));
  FindEquivalencesResult result;
  v1::FindEquivalencesResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.EGraphService/FindEquivalences", std::move(request), reply,
                                   options.call,
                                   {SinkInto("equivalences.left.packed", result.equivalences.left.ids),
                                    SinkInto("equivalences.right.packed", result.equivalences.right.ids)}));
  wire::DecodeImageResult(reply, result);
  TakeNames(reply.mutable_equivalences()->mutable_left(), result.equivalences.left);
  TakeNames(reply.mutable_equivalences()->mutable_right(), result.equivalences.right);
  return result;
}

absl::StatusOr<CompactUnionsResult> Client::CompactUnions(const ClassPairsView& pairs,
                                                          const CallOptions& options) const {
  v1::CompactUnionsRequest request;
  EncodePairs(pairs, request.mutable_pairs());
  CompactUnionsResult result;
  v1::CompactUnionsResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(
      connection_, "/knaster.v1.EGraphService/CompactUnions", std::move(request), reply, options,
      {SinkInto("pairs.left.packed", result.pairs.left.ids), SinkInto("pairs.right.packed", result.pairs.right.ids),
       SinkInto("affected.packed", result.affected.ids), SinkInto("rewrites.eclass.packed", result.rewrites.eclass.ids),
       SinkInto("rewrites.representative.packed", result.rewrites.representative.ids)}));
  result.self_pairs = reply.self_pairs();
  result.duplicate_pairs = reply.duplicate_pairs();
  result.statistics = wire::Decode(reply.statistics());
  return result;
}

absl::StatusOr<ImageResult> Client::ApplyRewrites(std::string_view name, const RewritesView& rewrites,
                                                  const ChangeOptions& options) const {
  v1::ApplyRewritesRequest request;
  wire::Encode(rewrites.eclass, request.mutable_rewrites()->mutable_eclass());
  wire::Encode(rewrites.representative, request.mutable_rewrites()->mutable_representative());
  return wire::CallChange<v1::ApplyRewritesResponse>(connection_, "/knaster.v1.EGraphService/ApplyRewrites", name,
                                                     std::move(request), options);
}

absl::StatusOr<FindRepresentativesResult> Client::FindRepresentatives(std::string_view name, const IdsView& classes,
                                                                      const QueryOptions& options) const {
  v1::FindRepresentativesRequest request;
  request.set_name(name);
  wire::Encode(classes, request.mutable_classes());
  request.set_id_format(wire::IdFormat(options.as_names));
  FindRepresentativesResult result;
  v1::FindRepresentativesResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.EGraphService/FindRepresentatives", std::move(request),
                                   reply, options.call,
                                   {SinkInto("representatives.packed", result.representatives.ids)}));
  wire::DecodeImageResult(reply, result);
  TakeNames(reply.mutable_representatives(), result.representatives);
  return result;
}

absl::StatusOr<TestEqualityResult> Client::TestEquality(std::string_view name, const ClassPairsView& pairs,
                                                        const CallOptions& options) const {
  v1::TestEqualityRequest request;
  request.set_name(name);
  EncodePairs(pairs, request.mutable_pairs());
  TestEqualityResult result;
  v1::TestEqualityResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.EGraphService/TestEquality", std::move(request), reply,
                                   options, {SinkInto("equal", result.equal)}));
  wire::DecodeImageResult(reply, result);
  return result;
}

absl::StatusOr<LookUpRowsResult> Client::LookUpRows(std::string_view name, const IdsView& ops,
                                                    absl::Span<const uint32_t> children_len, const IdsView& children,
                                                    const QueryOptions& options) const {
  v1::LookUpRowsRequest request;
  request.set_name(name);
  wire::Encode(ops, request.mutable_op());
  request.set_children_len(BorrowColumn(children_len));
  wire::Encode(children, request.mutable_children());
  request.set_id_format(wire::IdFormat(options.as_names));
  LookUpRowsResult result;
  v1::LookUpRowsResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.EGraphService/LookUpRows", std::move(request), reply,
                                   options.call,
                                   {SinkInto("found", result.found), SinkInto("classes.packed", result.classes.ids)}));
  wire::DecodeImageResult(reply, result);
  TakeNames(reply.mutable_classes(), result.classes);
  return result;
}

absl::StatusOr<ListClassesResult> Client::ListClasses(std::string_view name, const IdsView& classes,
                                                      const ListClassesOptions& options) const {
  v1::ListClassesRequest request;
  request.set_name(name);
  wire::Encode(classes, request.mutable_classes());
  request.set_with_signatures(options.with_signatures);
  ListClassesResult result;
  v1::ListClassesResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.EGraphService/ListClasses", std::move(request), reply,
                                   options.call, RowSinks("rows", result.rows)));
  wire::DecodeImageResult(reply, result);
  result.rows.names = wire::Take(reply.mutable_rows()->mutable_names());
  result.op_names = wire::Take(reply.mutable_op_names());
  return result;
}

}  // namespace knaster::client
