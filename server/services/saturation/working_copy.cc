#include "server/services/saturation/working_copy.h"

#include <algorithm>

#include "server/services/egraph/egraph_messages.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

constexpr uint64_t kMostUnnamedOps = uint64_t{1} << 20;

// The API lists the names of op 0, 1, 2 and so on, so the ops below a new one get their decimal spellings for names.
class DenseOpNames final : public egglog::OpNames {
 public:
  explicit DenseOpNames(NameTable& table) : table_(table) {}

  std::optional<uint32_t> OpOf(std::string_view name) const override { return table_.IdOf(name); }
  std::optional<std::string> NameOf(uint32_t op) const override { return table_.NameOf(op); }
  uint64_t Bound() const override { return table_.size(); }

  absl::Status Add(uint32_t op, std::string_view name) override {
    if (op > Bound() + kMostUnnamedOps) {
      return absl::FailedPreconditionError(absl::StrCat("the new op ", Quote(name), " would follow op ", op - 1,
                                                        " and more than ", kMostUnnamedOps,
                                                        " without names; give it by number"));
    }
    for (auto unnamed = static_cast<uint32_t>(Bound()); unnamed < op; ++unnamed) {
      std::string number = table_.FreeName(absl::StrCat(unnamed));
      if (number == name) number = table_.FreeName(absl::StrCat(number, "'"));
      KNASTER_RETURN_IF_ERROR(table_.Add(unnamed, number));
    }
    return table_.Add(op, name);
  }

 private:
  NameTable& table_;
};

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

absl::StatusOr<Lease> ExplainAbsence(absl::StatusOr<Lease> read) {
  if (!absl::IsNotFound(read.status())) return read;
  return absl::NotFoundError(absl::StrCat(read.status().message(), "; to start from an empty e-graph, ask for one: ",
                                          "set egraph, or change.expected_version to 0 (--keep)"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkingCopy>> WorkingCopy::Open(Call& call, const Origin& origin) {
  std::unique_ptr<WorkingCopy> copy(new WorkingCopy(call));
  KNASTER_RETURN_IF_ERROR(copy->Copy(origin));
  KNASTER_RETURN_IF_ERROR(copy->OpenSession());
  return copy;
}

absl::StatusOr<std::unique_ptr<WorkingCopy>> WorkingCopy::OpenScratch(Call& call, const Version* source) {
  std::unique_ptr<WorkingCopy> copy(new WorkingCopy(call));
  KNASTER_RETURN_IF_ERROR(copy->Copy(source, nullptr));
  KNASTER_RETURN_IF_ERROR(copy->OpenSession());
  return copy;
}

absl::StatusOr<std::optional<Lease>> WorkingCopy::FindImage(const Origin& origin) {
  // Otherwise a retry after the image was lost would succeed, with the result for an empty e-graph.
  const bool creates = origin.change.has_expected_version() && origin.change.expected_version() == 0;
  const bool starts_anew = origin.purpose != Purpose::kRead && (origin.egraph != nullptr || creates);
  if (origin.purpose == Purpose::kKeep && !origin.name.empty()) {
    const Intent intent = starts_anew ? Intent::kReplace : Intent::kEdit;
    KNASTER_ASSIGN_OR_RETURN(claim_, call_.Claim(origin.name, intent, origin.change));
    if (!starts_anew) return ExplainAbsence(call_.ReadAny(origin.name));
    KNASTER_RETURN_IF_ERROR(claim_->CheckKind(v1::ImageInfo::kEgraph));
    return std::nullopt;
  }
  std::optional<Lease> lease;
  if (!origin.name.empty()) {
    absl::StatusOr<Lease> read = call_.ReadAny(origin.name);
    if (read.ok()) {
      lease = *std::move(read);
    } else if (!starts_anew || !absl::IsNotFound(read.status())) {
      return origin.purpose == Purpose::kRead ? read.status() : ExplainAbsence(read.status()).status();
    }
  }
  if (origin.change.has_expected_version()) {
    KNASTER_RETURN_IF_ERROR(CheckVersion({call_.workspace(), origin.name},
                                         lease.has_value() ? lease->info.version() : 0,
                                         origin.change.expected_version()));
  }
  return lease;
}

absl::Status WorkingCopy::Copy(const Origin& origin) {
  KNASTER_ASSIGN_OR_RETURN(const std::optional<Lease> lease, FindImage(origin));
  return Copy(origin.egraph == nullptr && lease.has_value() ? &*lease : nullptr, origin.egraph);
}

absl::Status WorkingCopy::Copy(const Version* source, const v1::EGraph* packed) {
  if (source != nullptr) KNASTER_RETURN_IF_ERROR(source->As<EGraphImage>().status());
  KNASTER_RETURN_IF_ERROR(call_.TakeTurn());
  start_ = absl::Now();
  if (source == nullptr) {
    const v1::EGraph& given = packed != nullptr ? *packed : v1::EGraph::default_instance();
    KNASTER_ASSIGN_OR_RETURN(image_, TakeEGraph(call_, given, "egraph"));
    original_ = Describe(image_);
    return absl::OkStatus();
  }
  original_ = source->info;
  KNASTER_ASSIGN_OR_RETURN(Image copy, call_.Run([&](auto&) { return Fork(call_.device(), source->image); }));
  image_ = std::get<EGraphImage>(std::move(copy));
  return absl::OkStatus();
}

absl::Status WorkingCopy::OpenSession() {
  if (image_.egglog == nullptr) {
    image_.egglog = std::make_shared<egglog::State>(call_.state().host.budget());
    const std::vector<uint32_t> named_rows = image_.row_names->Ids();
    image_.egglog->database().pinned_rows = named_rows.empty() ? 0 : uint64_t{std::ranges::max(named_rows)} + 1;
  }
  op_names_ = std::make_unique<DenseOpNames>(*image_.op_names);
  rules_ = std::make_unique<WorkspaceRules>(call_);
  KNASTER_ASSIGN_OR_RETURN(
      session_, egglog::Session::Open(call_.device(), *image_.tables, *image_.egglog, *op_names_, rules_.get()));
  return absl::OkStatus();
}

absl::Status WorkingCopy::EndSession() {
  session_.reset();
  KNASTER_RETURN_IF_ERROR(call_.device().Wait());
  // Such an e-graph is as good as an uploaded one, and takes any edit.
  if (image_.egglog->plain() && !image_.egglog->database().counts.has_literals) image_.egglog = nullptr;
  return absl::OkStatus();
}

absl::StatusOr<v1::ImageInfo> WorkingCopy::Commit() {
  KNASTER_RETURN_IF_ERROR(call_.device().Wait());
  KNASTER_RETURN_IF_ERROR(call_.stop().Check());
  if (!claim_.has_value()) return Describe(image_);
  return claim_->Publish(image_);
}

}  // namespace knaster::server
