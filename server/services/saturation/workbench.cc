#include "server/services/saturation/workbench.h"

#include <algorithm>

#include "server/services/egraph/egraph_messages.h"
#include "server/services/egraph/op_names.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

class WorkspaceRules final : public egglog::RuleCache {
 public:
  explicit WorkspaceRules(Call& call) : call_(call) {}

  std::shared_ptr<const egglog::CompiledRule> Find(const std::string& digest) override {
    auto rule = call_.state().rules.Find(call_.workspace(), digest);
    if (rule != nullptr) call_.CountCacheHit();
    return rule;
  }

  void Insert(const std::string& digest, std::shared_ptr<const egglog::CompiledRule> rule, uint64_t bytes) override {
    call_.state().rules.Insert(call_.workspace(), digest, std::move(rule), bytes);
  }

 private:
  Call& call_;
};

absl::Status ExplainAbsence(const absl::Status& status) {
  if (!absl::IsNotFound(status)) return status;
  return absl::NotFoundError(absl::StrCat(status.message(), "; to start from an empty e-graph, ask for one: ",
                                          "set egraph, or change.expected_version to 0 (--keep)"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Workbench>> Workbench::Open(Call& call, const Origin& origin) {
  std::unique_ptr<Workbench> bench(new Workbench(call));
  KNASTER_RETURN_IF_ERROR(bench->Find(origin));
  KNASTER_RETURN_IF_ERROR(bench->OpenSession());
  return bench;
}

absl::StatusOr<std::unique_ptr<Workbench>> Workbench::OpenScratch(Call& call, const Version* source) {
  std::unique_ptr<Workbench> bench(new Workbench(call));
  KNASTER_RETURN_IF_ERROR(source != nullptr ? bench->Copy(*source) : bench->Make(nullptr, std::nullopt));
  KNASTER_RETURN_IF_ERROR(bench->OpenSession());
  return bench;
}

// An image that is absent is not made unasked. Otherwise a retry after it was lost would succeed, with the result for
// an empty e-graph.
absl::Status Workbench::Find(const Origin& origin) {
  const bool starts_anew = origin.StartsAnew();
  const auto check_version = [&](uint64_t version) {
    if (!origin.change.has_expected_version()) return absl::OkStatus();
    return CheckVersion({call_.workspace(), origin.name}, version, origin.change.expected_version());
  };
  if (origin.name.empty()) {
    KNASTER_RETURN_IF_ERROR(check_version(0));
    return Make(origin.egraph, std::nullopt);
  }
  if (origin.purpose == Purpose::kKeep) {
    KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim,
                             call_.Claim(origin.name, starts_anew ? Intent::kReplace : Intent::kEdit, origin.change));
    if (!starts_anew) return ExplainAbsence(ChangeInPlace(std::move(claim), /*keeps=*/true));
    KNASTER_RETURN_IF_ERROR(claim.CheckKind(v1::ImageInfo::kEgraph));
    return Make(origin.egraph, std::move(claim));
  }
  if (origin.purpose == Purpose::kDryRun && !starts_anew) {
    if (std::optional<Catalog::Claim> claim = call_.TryBorrow(origin.name)) {
      KNASTER_RETURN_IF_ERROR(check_version(claim->current().version()));
      return ChangeInPlace(*std::move(claim), /*keeps=*/false);
    }
  }
  absl::StatusOr<Lease> lease = call_.ReadAny(origin.name);
  if (!lease.ok() && !(starts_anew && absl::IsNotFound(lease.status()))) {
    return origin.purpose == Purpose::kRead ? lease.status() : ExplainAbsence(lease.status());
  }
  KNASTER_RETURN_IF_ERROR(check_version(lease.ok() ? lease->info.version() : 0));
  if (starts_anew) return Make(origin.egraph, std::nullopt);
  const bool reads = origin.purpose == Purpose::kRead && lease->info.egraph().canonical();
  return reads ? Read(*std::move(lease)) : Copy(*lease);
}

absl::Status Workbench::ChangeInPlace(Catalog::Claim claim, bool keeps) {
  original_ = claim.current();
  KNASTER_ASSIGN_OR_RETURN(transaction_,
                           Transaction::InPlace(call_, std::move(claim), Transaction::Work::kRules, keeps));
  start_ = absl::Now();
  return absl::OkStatus();
}

absl::Status Workbench::Read(Lease lease) {
  KNASTER_ASSIGN_OR_RETURN(leased_, lease.As<EGraphImage>());
  original_ = std::move(lease.info);
  lease_ = std::move(lease.hold);
  KNASTER_RETURN_IF_ERROR(call_.TakeTurn());
  start_ = absl::Now();
  return absl::OkStatus();
}

absl::Status Workbench::Copy(const Version& source) {
  KNASTER_RETURN_IF_ERROR(source.As<EGraphImage>().status());
  KNASTER_RETURN_IF_ERROR(call_.TakeTurn());
  start_ = absl::Now();
  original_ = source.info;
  KNASTER_ASSIGN_OR_RETURN(Image copy, call_.Run([&](auto&) { return Fork(call_.device(), source.image); }));
  transaction_ = Transaction::OnOwn(call_, std::get<EGraphImage>(std::move(copy)), std::nullopt);
  return absl::OkStatus();
}

absl::Status Workbench::Make(const v1::EGraph* packed, std::optional<Catalog::Claim> claim) {
  KNASTER_RETURN_IF_ERROR(call_.TakeTurn());
  start_ = absl::Now();
  KNASTER_ASSIGN_OR_RETURN(EGraphImage image,
                           TakeEGraph(call_, packed != nullptr ? *packed : v1::EGraph::default_instance(), "egraph"));
  original_ = Describe(image);
  transaction_ = Transaction::OnOwn(call_, std::move(image), std::move(claim));
  return absl::OkStatus();
}

absl::Status Workbench::OpenSession() {
  if (transaction_ == nullptr) {
    op_names_ = std::make_unique<DenseOpNames>(*leased_.op_names);
    const egglog::State& state =
        leased_.egglog != nullptr ? *leased_.egglog : plain_state_.emplace(call_.state().host.budget());
    session_ = egglog::Session::OpenToRead(call_.device(), *leased_.arrays, state, *op_names_);
    return absl::OkStatus();
  }
  op_names_ = std::make_unique<DenseOpNames>(*transaction_->image().op_names);
  rules_ = std::make_unique<WorkspaceRules>(call_);
  KNASTER_ASSIGN_OR_RETURN(session_,
                           egglog::Session::Open(call_.device(), transaction_->history(), *op_names_, rules_.get()));
  return absl::OkStatus();
}

absl::StatusOr<AnyDevice*> Workbench::MoveIfOutgrown(uint64_t rows) {
  if (transaction_ == nullptr || !call_.HasOutgrown(rows)) return nullptr;
  // The image stays where it is.
  KNASTER_ASSIGN_OR_RETURN(const bool is_own, transaction_->history().Close(call_.device()));
  return is_own ? call_.MoveIfOutgrown(rows) : nullptr;
}

absl::Status Workbench::EndSession() {
  session_.reset();
  if (is_kept()) KNASTER_RETURN_IF_ERROR(transaction_->history().Consolidate(call_.device()));
  return call_.device().Wait();
}

}  // namespace knaster::server
