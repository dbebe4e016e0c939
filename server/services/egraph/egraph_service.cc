#include "kernels/egraph/edit/refresh.h"
#include "kernels/egraph/egraph.h"
#include "knaster/v1/egraph.pb.h"
#include "server/egglog/run/typed_edit.h"
#include "server/runtime/transaction.h"
#include "server/services/egraph/class_table.h"
#include "server/services/egraph/egraph_messages.h"
#include "server/services/egraph/op_names.h"
#include "server/services/egraph/plain_rows.h"
#include "server/services/services.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using egraph::ClassId;

// Names cannot be taken back, so what they name must outlast every pop.
absl::Status CheckNamesLast(const EGraphImage& image, const v1::EGraph& additions) {
  const bool has_names =
      !additions.rows().names().empty() || !additions.classes().names().empty() || !additions.classes().data().empty();
  if (!has_names || !image.egglog->has_pushes()) return absl::OkStatus();
  return absl::FailedPreconditionError("additions cannot bring names or data while a program has pushed a level");
}

// The fields of a request that has rows and merges.
struct EditFields {
  const v1::EGraph& additions;
  const char* merges;
};

// Runs `change` on the request's e-graph, and publishes the next version. The check that it gets is empty for a plain
// e-graph. Any other is made congruent again, as after a program's actions.
template <typename Request, typename Response>
absl::Status Edit(Call& call, const Request& request, Response& response, EditFields fields,
                  absl::FunctionRef<absl::Status(EGraphImage&, const egraph::RowCheck&)> change) {
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kEdit, request.change()));
  const bool is_typed = claim.current().egraph().has_egglog_state();
  KNASTER_ASSIGN_OR_RETURN(const auto transaction,
                           Transaction::InPlace(call, std::move(claim), Transaction::Work::kEdit, /*keeps=*/true));
  EGraphImage& image = transaction->image();
  AnyDevice& device = call.device();
  KNASTER_RETURN_IF_ERROR(CheckNamesLast(image, fields.additions));
  // Garbage of this edit stays until the next, so that a large one pays for no copy.
  KNASTER_RETURN_IF_ERROR(transaction->history().Tidy(device));
  KNASTER_RETURN_IF_ERROR(change(
      image, is_typed ? TypeCheckOf(device, *image.arrays, *image.egglog, "additions.rows", fields.merges) : nullptr));
  if (is_typed) {
    DenseOpNames op_names(*image.op_names);
    KNASTER_RETURN_IF_ERROR(egglog::Session::Open(device, transaction->history(), op_names, nullptr).status());
  }
  On(device, [&](auto& own) {
    Refresh(own, *image.arrays);
    Consolidate(own, *image.arrays);
  });
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), transaction->Commit());
  return absl::OkStatus();
}

template <typename Request, typename Response>
absl::StatusOr<Leased<EGraphImage>> Read(Call& call, const Request& request, Response& response) {
  KNASTER_ASSIGN_OR_RETURN(auto image, call.Read<EGraphImage>(request.name()));
  *response.mutable_image() = image.info;
  return image;
}

absl::Status UploadEGraph(Call& call, const v1::UploadEGraphRequest& request, v1::UploadEGraphResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kReplace, request.change()));
  KNASTER_ASSIGN_OR_RETURN(EGraphImage image, TakeEGraph(call, request.egraph(), "egraph"));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Publish(std::move(image)));
  return absl::OkStatus();
}

absl::Status DownloadEGraph(Call& call, const v1::DownloadEGraphRequest& request,
                            v1::DownloadEGraphResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const auto leased, Read(call, request, response));
  KNASTER_ASSIGN_OR_RETURN(const EGraphImage image, WithFactsAsRows(call, leased));
  std::shared_ptr<const NameTable> op_names = image.op_names;
  KNASTER_ASSIGN_OR_RETURN(egraph::ExportedClasses classes,
                           call.Run([&](auto& device) { return egraph::ExportClasses(device, *image.arrays); }));
  std::shared_ptr<const egglog::ClassData> declared;
  if (!request.omit_rows()) {
    KNASTER_ASSIGN_OR_RETURN(egraph::ExportedRows rows, call.Run([&](auto& device) {
      return egraph::ExportRows(device, *image.arrays, std::nullopt, request.with_signatures());
    }));
    if (image.egglog != nullptr && !request.omit_names()) {
      declared = std::make_shared<egglog::ClassData>(call.device(), *image.egglog, rows,
                                                     call.device().Download(classes.roots));
    }
    KNASTER_ASSIGN_OR_RETURN(op_names, MakeRowsPlain(call.device(), image, rows));
    AddRowColumns(call, "egraph.rows", std::move(rows), request.omit_names() ? nullptr : image.row_names);
  }
  call.reply().AddColumn("egraph.roots", std::move(classes.roots));
  if (!request.omit_names()) call.reply().AddAllNames("egraph.op_names", op_names);
  return AddClassTable(call, image, classes.unmentioned, !request.omit_names(), std::move(declared));
}

absl::Status AddRows(Call& call, const v1::AddRowsRequest& request, v1::AddRowsResponse& response) {
  return Edit(call, request, response, {request.additions(), ""},
              [&](EGraphImage& image, const egraph::RowCheck& check) -> absl::Status {
                KNASTER_ASSIGN_OR_RETURN(egraph::Additions additions,
                                         TakeAdditions(call, request.additions(), "additions", image));
                return call.Run(
                    [&](auto& device) { return egraph::AddRows(device, *image.arrays, std::move(additions), check); });
              });
}

absl::Status Canonicalize(Call& call, const v1::CanonicalizeRequest& request, v1::CanonicalizeResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.id_format()));
  const auto canonicalize = [&](EGraphImage& image, const egraph::RowCheck& check) -> absl::Status {
    KNASTER_ASSIGN_OR_RETURN(egraph::Additions additions, TakeAdditions(call, request.additions(), "additions", image));
    KNASTER_ASSIGN_OR_RETURN(egraph::ClassPairs merges,
                             TakePairs(call, request.merges(), "merges", ClassNaming(call, image)));
    const auto max_rounds = request.has_max_rounds() && !check ? std::optional(request.max_rounds()) : std::nullopt;
    KNASTER_ASSIGN_OR_RETURN(egraph::Canonicalized result, call.Run([&](auto& device) {
      return egraph::Canonicalize(device, *image.arrays, std::move(additions), std::move(merges), max_rounds, check);
    }));
    response.set_rewrite_count(result.rewrites.left.ids.size());
    response.set_rounds(result.rounds);
    response.set_converged(result.converged);
    if (!request.omit_rewrites())
      AddRewrites(call, std::move(result.rewrites), request.id_format(), {image.class_names});
    return absl::OkStatus();
  };
  return Edit(call, request, response, {request.additions(), "merges.left"}, canonicalize);
}

absl::Status ApplyRewrites(Call& call, const v1::ApplyRewritesRequest& request, v1::ApplyRewritesResponse& response) {
  return Edit(call, request, response, {v1::EGraph::default_instance(), "rewrites.eclass"},
              [&](EGraphImage& image, const egraph::RowCheck& check) -> absl::Status {
                const v1::Rewrites& given = request.rewrites();
                egraph::ClassPairs rewrites;
                KNASTER_ASSIGN_OR_RETURN(
                    rewrites.left, TakeClasses(call, given.eclass(), "rewrites.eclass", ClassNaming(call, image)));
                KNASTER_ASSIGN_OR_RETURN(
                    rewrites.right,
                    TakeClasses(call, given.representative(), "rewrites.representative", ClassNaming(call, image)));
                return call.Run([&](auto& device) {
                  return egraph::ApplyRewrites(device, *image.arrays, std::move(rewrites), check);
                });
              });
}

absl::Status FindEquivalences(Call& call, const v1::FindEquivalencesRequest& request,
                              v1::FindEquivalencesResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.id_format()));
  KNASTER_ASSIGN_OR_RETURN(const auto image, Read(call, request, response));
  KNASTER_ASSIGN_OR_RETURN(egraph::ClassPairs pairs,
                           call.Run([&](auto& device) { return egraph::FindEquivalences(device, *image.arrays); }));
  AddPairs(call, "equivalences", std::move(pairs), request.id_format(), {image.class_names});
  return absl::OkStatus();
}

absl::Status CompactUnions(Call& call, const v1::CompactUnionsRequest& request, v1::CompactUnionsResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.id_format()));
  KNASTER_ASSIGN_OR_RETURN(egraph::ClassPairs pairs, TakePairs(call, request.pairs(), "pairs", {"class"}));
  KNASTER_ASSIGN_OR_RETURN(egraph::CompactedUnions result,
                           call.Run([&](auto& device) { return egraph::CompactUnions(device, std::move(pairs)); }));
  response.set_self_pairs(result.self_pairs);
  response.set_duplicate_pairs(result.duplicate_pairs);
  AddPairs(call, "pairs", std::move(result.pairs), request.id_format(), {});
  AddIds(call, "affected", std::move(result.affected), request.id_format(), {});
  AddRewrites(call, std::move(result.rewrites), request.id_format(), {});
  return absl::OkStatus();
}

absl::Status FindRepresentatives(Call& call, const v1::FindRepresentativesRequest& request,
                                 v1::FindRepresentativesResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.id_format()));
  KNASTER_ASSIGN_OR_RETURN(const auto image, Read(call, request, response));
  KNASTER_ASSIGN_OR_RETURN(egraph::ClassList classes,
                           TakeClasses(call, request.classes(), "classes", ClassNaming(call, image)));
  KNASTER_ASSIGN_OR_RETURN(Buffer<ClassId> representatives, call.Run([&](auto& device) {
    return egraph::FindRepresentatives(device, *image.arrays, std::move(classes));
  }));
  AddIds(call, "representatives", std::move(representatives), request.id_format(), {image.class_names});
  return absl::OkStatus();
}

absl::Status TestEquality(Call& call, const v1::TestEqualityRequest& request, v1::TestEqualityResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const auto image, Read(call, request, response));
  KNASTER_ASSIGN_OR_RETURN(egraph::ClassPairs pairs,
                           TakePairs(call, request.pairs(), "pairs", ClassNaming(call, image)));
  KNASTER_ASSIGN_OR_RETURN(Buffer<uint8_t> equal, call.Run([&](auto& device) {
    return egraph::TestEquality(device, *image.arrays, std::move(pairs));
  }));
  call.reply().AddColumn("equal", std::move(equal));
  return absl::OkStatus();
}

absl::Status LookUpRows(Call& call, const v1::LookUpRowsRequest& request, v1::LookUpRowsResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.id_format()));
  KNASTER_ASSIGN_OR_RETURN(const auto image, Read(call, request, response));
  egraph::RowKeys keys{.children_len = call.columns().Take<uint32_t>("children_len")};
  KNASTER_ASSIGN_OR_RETURN(keys.op, TakeIds(call, request.op(), "op", {"op", {image.op_names}}));
  KNASTER_ASSIGN_OR_RETURN(keys.children, TakeClasses(call, request.children(), "children", ClassNaming(call, image)));
  if (keys.op.size() == 1 && keys.children_len.empty()) {
    keys.children_len = call.device().UploadOne(static_cast<uint32_t>(keys.children.ids.size()));
  }
  const egraph::FactStore& facts = image.arrays->facts;
  const bool asks_for_facts = facts.live > 0 && std::ranges::any_of(call.device().Download(keys.op), [&](uint32_t op) {
                                return facts.Find(op) != nullptr;
                              });
  KNASTER_ASSIGN_OR_RETURN(const EGraphImage searched,
                           asks_for_facts ? WithFactsAsRows(call, image) : absl::StatusOr<EGraphImage>(image));
  KNASTER_ASSIGN_OR_RETURN(egraph::FoundRows rows, call.Run([&](auto& device) {
    return egraph::LookUpRows(device, *searched.arrays, std::move(keys));
  }));
  call.reply().AddColumn("found", std::move(rows.found));
  AddIds(call, "classes", std::move(rows.classes), request.id_format(), {image.class_names});
  return absl::OkStatus();
}

absl::Status ListClasses(Call& call, const v1::ListClassesRequest& request, v1::ListClassesResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const auto image, Read(call, request, response));
  KNASTER_ASSIGN_OR_RETURN(egraph::ClassList classes,
                           TakeClasses(call, request.classes(), "classes", ClassNaming(call, image)));
  KNASTER_ASSIGN_OR_RETURN(egraph::ExportedRows rows, call.Run([&](auto& device) {
    return egraph::ExportRows(device, *image.arrays, std::move(classes), request.with_signatures());
  }));
  KNASTER_ASSIGN_OR_RETURN(const auto op_names, MakeRowsPlain(call.device(), image, rows));
  if (op_names != image.op_names) call.reply().AddAllNames("op_names", op_names);
  AddRowColumns(call, "rows", std::move(rows), image.row_names);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> EGraphMethods() {
  return {MethodOf(UploadEGraph, Method::Style::kUpload),
          MethodOf(DownloadEGraph),
          MethodOf(AddRows),
          MethodOf(Canonicalize),
          MethodOf(ApplyRewrites),
          MethodOf(FindEquivalences),
          MethodOf(CompactUnions),
          MethodOf(FindRepresentatives),
          MethodOf(TestEquality),
          MethodOf(LookUpRows),
          MethodOf(ListClasses)};
}

}  // namespace knaster::server
