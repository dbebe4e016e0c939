// Between the messages of saturation.proto and what a session takes and gives.
#pragma once

#include <string>

#include "kernels/egraph/egraph.h"
#include "knaster/v1/saturation.pb.h"
#include "server/egglog/run/overtime.h"
#include "server/egglog/run/session.h"
#include "server/runtime/call.h"

namespace knaster::server {

// The request's sources and files, with the text that its `data` holds.
absl::StatusOr<egglog::Program> TakeProgram(Call& call, const v1::RunEgglogRequest& request);

// The session checks what the nodes refer to. Messages name `field`.
absl::StatusOr<egglog::QueryForm> FormOf(const v1::Pattern& pattern, const std::string& field);
absl::StatusOr<egglog::RuleForm> FormOf(const v1::Rule& rule, const std::string& field);
absl::StatusOr<egglog::TermsForm> FormOf(const v1::Terms& terms, const std::string& field);

// Without a goal.
absl::StatusOr<egglog::Saturation> SaturationOf(const google::protobuf::RepeatedPtrField<v1::Rule>& rules,
                                                const google::protobuf::RepeatedPtrField<std::string>& rulesets);

// The classes of the roots of `terms`, which were the last to be added. Empty if there are none.
absl::StatusOr<std::optional<egraph::ClassList>> AddedRoots(Call& call, const EGraphImage& image,
                                                            const v1::Terms& terms);

absl::Status CheckLimits(const v1::SaturationLimits& limits);
rules::Limits LimitsOf(const v1::SaturationLimits& limits, absl::Time start);

// What checks and extractions get beyond the time limit.
absl::Duration AllowanceOf(const v1::SaturationLimits& limits);
// For an extraction, when the rules have just ended.
egglog::Overtime OvertimeOf(const v1::SaturationLimits& limits, absl::Time start);

// Empty for the simple scheduler.
absl::StatusOr<std::optional<rules::BackOff>> BackOffOf(const v1::Scheduler& scheduler);

v1::SaturationSummary SummaryOf(const egglog::Outcome& outcome);

// Fills the reply with the matches, of which `found` may have one more than the request allows.
absl::Status AddMatches(Call& call, const v1::SearchRequest& request, const EGraphImage& image, egglog::Found found,
                        v1::SearchResponse& response);

// It points into the request.
absl::StatusOr<egglog::FactColumns> TakeFacts(Call& call, const v1::UploadFactsRequest& request);
absl::Status AddFacts(Call& call, egglog::Found found, v1::DownloadFactsResponse& response);

}  // namespace knaster::server
