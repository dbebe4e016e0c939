#include "kernels/egraph/egraph.h"
#include "knaster/v1/egraph.pb.h"
#include "server/services/egraph/class_table.h"
#include "server/services/egraph/egraph_messages.h"
#include "server/services/egraph/plain_rows.h"
#include "server/services/services.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using egraph::ClassId;

// These two do not see columns.
bool IsEmpty(const v1::Ids& ids) { return ids.values().empty() && ids.names().empty(); }

bool IsEmpty(const v1::EGraph& egraph) {
  return egraph.op_names().empty() && egraph.rows().names().empty() && egraph.classes().names().empty() &&
         egraph.classes().data().empty();
}

absl::Status CheckEditable(const v1::ImageInfo& info) {
  if (!info.egraph().has_egglog_state()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("e-graph ", Quote(info.name()),
                   " has egglog's declarations, which this edit could break; change it with rules and "
                   "commands, or download it and upload that"));
}

// Runs `change` on the request's e-graph with no other call on it. Its last step is the approval, which publishes the
// next version. An e-graph with egglog's state is always congruent, and takes no other edit than one that leaves it
// alone.
template <typename Request, typename Response>
absl::Status Edit(Call& call, const Request& request, Response& response,
                  absl::FunctionRef<absl::Status(EGraphImage&, const egraph::Approval&)> change,
                  bool leaves_congruent_alone = false) {
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kEdit, request.change()));
  if (claim.current().egraph().has_egglog_state() && leaves_congruent_alone) {
    KNASTER_ASSIGN_OR_RETURN(const Lease same, call.ReadAny(request.name()));
    KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Publish(same.image));
    return absl::OkStatus();
  }
  KNASTER_RETURN_IF_ERROR(CheckEditable(claim.current()));
  KNASTER_ASSIGN_OR_RETURN(EGraphImage image, call.Exclude(claim));
  PendingNames names(image);
  return change(image, [&](const egraph::ListTouched& touched) {
    KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Publish(image, touched));
    names.Keep();
    return absl::OkStatus();
  });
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
  KNASTER_ASSIGN_OR_RETURN(const auto image, Read(call, request, response));
  std::shared_ptr<const NameTable> op_names = image.op_names;
  KNASTER_ASSIGN_OR_RETURN(egraph::ExportedClasses classes,
                           call.Run([&](auto& device) { return egraph::ExportClasses(device, *image.tables); }));
  std::shared_ptr<const egglog::ClassData> declared;
  if (!request.omit_rows()) {
    KNASTER_ASSIGN_OR_RETURN(egraph::ExportedRows rows, call.Run([&](auto& device) {
      return egraph::ExportRows(device, *image.tables, std::nullopt, request.with_signatures());
    }));
    if (image.egglog != nullptr && !request.omit_names()) {
      declared =
          std::make_shared<egglog::ClassData>(call.device(), image.egglog, rows, call.device().Download(classes.roots));
    }
    KNASTER_ASSIGN_OR_RETURN(op_names, MakeRowsPlain(call.device(), image, rows));
    AddRowColumns(call, "egraph.rows", std::move(rows), request.omit_names() ? nullptr : image.row_names);
  }
  call.reply().AddColumn("egraph.roots", std::move(classes.roots));
  if (!request.omit_names()) call.reply().AddAllNames("egraph.op_names", op_names);
  return AddClassTable(call, image, classes.unmentioned, !request.omit_names(), std::move(declared));
}

absl::Status AddRows(Call& call, const v1::AddRowsRequest& request, v1::AddRowsResponse& response) {
  return Edit(call, request, response, [&](EGraphImage& image, const egraph::Approval& approve) -> absl::Status {
    KNASTER_ASSIGN_OR_RETURN(egraph::Additions additions, TakeAdditions(call, request.additions(), "additions", image));
    return call.Run(
        [&](auto& device) { return egraph::AddRows(device, *image.tables, std::move(additions), approve); });
  });
}

absl::Status Canonicalize(Call& call, const v1::CanonicalizeRequest& request, v1::CanonicalizeResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.id_format()));
  const auto canonicalize = [&](EGraphImage& image, const egraph::Approval& approve) -> absl::Status {
    KNASTER_ASSIGN_OR_RETURN(egraph::Additions additions, TakeAdditions(call, request.additions(), "additions", image));
    KNASTER_ASSIGN_OR_RETURN(egraph::ClassPairs merges,
                             TakePairs(call, request.merges(), "merges", ClassNaming(call, image)));
    const auto max_rounds = request.has_max_rounds() ? std::optional(request.max_rounds()) : std::nullopt;
    KNASTER_ASSIGN_OR_RETURN(egraph::Canonicalized result, call.Run([&](auto& device) {
      return egraph::Canonicalize(device, *image.tables, std::move(additions), std::move(merges), max_rounds, approve);
    }));
    response.set_rewrite_count(result.rewrites.left.ids.size());
    response.set_rounds(result.rounds);
    response.set_converged(result.converged);
    if (!request.omit_rewrites())
      AddRewrites(call, std::move(result.rewrites), request.id_format(), {image.class_names});
    return absl::OkStatus();
  };
  const bool only_closes = call.columns().total_bytes() == 0 && IsEmpty(request.additions()) &&
                           IsEmpty(request.merges().left()) && IsEmpty(request.merges().right());
  response.set_converged(true);
  return Edit(call, request, response, canonicalize, only_closes);
}

absl::Status ApplyRewrites(Call& call, const v1::ApplyRewritesRequest& request, v1::ApplyRewritesResponse& response) {
  return Edit(call, request, response, [&](EGraphImage& image, const egraph::Approval& approve) -> absl::Status {
    const v1::Rewrites& given = request.rewrites();
    egraph::ClassPairs rewrites;
    KNASTER_ASSIGN_OR_RETURN(rewrites.left,
                             TakeClasses(call, given.eclass(), "rewrites.eclass", ClassNaming(call, image)));
    KNASTER_ASSIGN_OR_RETURN(
        rewrites.right, TakeClasses(call, given.representative(), "rewrites.representative", ClassNaming(call, image)));
    return call.Run(
        [&](auto& device) { return egraph::ApplyRewrites(device, *image.tables, std::move(rewrites), approve); });
  });
}

absl::Status FindEquivalences(Call& call, const v1::FindEquivalencesRequest& request,
                              v1::FindEquivalencesResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.id_format()));
  KNASTER_ASSIGN_OR_RETURN(const auto image, Read(call, request, response));
  KNASTER_ASSIGN_OR_RETURN(egraph::ClassPairs pairs,
                           call.Run([&](auto& device) { return egraph::FindEquivalences(device, *image.tables); }));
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
    return egraph::FindRepresentatives(device, *image.tables, std::move(classes));
  }));
  AddIds(call, "representatives", std::move(representatives), request.id_format(), {image.class_names});
  return absl::OkStatus();
}

absl::Status TestEquality(Call& call, const v1::TestEqualityRequest& request, v1::TestEqualityResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const auto image, Read(call, request, response));
  KNASTER_ASSIGN_OR_RETURN(egraph::ClassPairs pairs,
                           TakePairs(call, request.pairs(), "pairs", ClassNaming(call, image)));
  KNASTER_ASSIGN_OR_RETURN(Buffer<uint8_t> equal, call.Run([&](auto& device) {
    return egraph::TestEquality(device, *image.tables, std::move(pairs));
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
  KNASTER_ASSIGN_OR_RETURN(egraph::FoundRows rows, call.Run([&](auto& device) {
    return egraph::LookUpRows(device, *image.tables, std::move(keys));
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
    return egraph::ExportRows(device, *image.tables, std::move(classes), request.with_signatures());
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
