#include "server/services/saturation/outbox.h"

#include "proto/framing.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

constexpr uint64_t kBehindBytes = 4 * framing::kPartBytes;
constexpr size_t kLongestName = 1 << 10;
constexpr size_t kLongestFileName = 4 << 10;
// Keeps a report near a part's size, whatever the names.
constexpr int kRulesPerReport = 2000;

// Both replies are made of the same bytes.
static_assert(int{v1::RunEgglogResponse::kEventsFieldNumber} == int{v1::SaturateResponse::kEventsFieldNumber} &&
              int{v1::RunEgglogResponse::kFramingFieldNumber} == int{v1::SaturateResponse::kFramingFieldNumber});

void SetPlan(const egglog::RuleProgress& ran, v1::RuleProgress& rule) {
  constexpr size_t kMostSteps = 1024;
  static_assert(static_cast<int>(rules::StepReport::Way::kEmpty) + 1 == v1::PLAN_WAY_EMPTY, "they are in one order");
  rule.clear_plan();
  size_t steps = 0;
  for (const rules::PassReport& report : ran.report.plan) {
    v1::PlanPass& pass = *rule.add_plan();
    pass.set_list(report.list);
    pass.set_given_up(report.is_given_up);
    for (const auto& [text, counted] : SpellSteps(ran.rule, report)) {
      if (steps++ == kMostSteps) return;
      v1::PlanStep& step = *pass.add_steps();
      step.set_text(text);
      step.set_way(static_cast<v1::PlanWay>(static_cast<int>(counted.way) + 1));
      step.set_only_new(counted.is_new);
      step.set_candidates(counted.candidates);
      step.set_passed(counted.passed);
    }
  }
}

absl::Status OutputDiffers() {
  return absl::ResourceExhaustedError(
      "over the memory limit: the call began again for lack of memory, and then printed other output than it had sent");
}

}  // namespace

Outbox::Outbox(Call& call, bool for_retries) : call_(call) {
  if (!for_retries) return;
  transcript_ = std::make_shared<Transcript>(Transcript{.memory = Reservation(call.state().host.budget())});
  call.reply().SetTranscript(transcript_);
}

absl::Status Outbox::Add(const egglog::Output& output) {
  if (output.file.size() > kLongestFileName) {
    return absl::InvalidArgumentError(absl::StrCat("the file name ", Quote(output.file),
                                                   " is longer than the limit of ", kLongestFileName, " bytes"));
  }
  KNASTER_RETURN_IF_ERROR(FlushUnlessBehind());
  std::string_view rest = output.text;
  bool replace = output.replace;
  do {
    const std::string_view text = Prefix(rest, framing::kPartBytes);
    rest.remove_prefix(text.size());
    v1::SaturationEvent event;
    v1::ProgramOutput& piece = *event.mutable_output();
    piece.set_text(text);
    piece.set_file(output.file);
    piece.set_replace(std::exchange(replace, false));
    KNASTER_RETURN_IF_ERROR(Post(std::move(event)));
  } while (!rest.empty());
  return absl::OkStatus();
}

absl::Status Outbox::Add(const egglog::IterationReport& progress) {
  if (progress.iteration <= call_.delivery().iteration) return absl::OkStatus();
  call_.delivery().iteration = progress.iteration;
  const bool joins = held_.has_value();
  v1::IterationProgress& report = joins ? *held_ : held_.emplace();
  if (joins && place_of_rule_.empty()) {
    for (int i = 0; i < report.rules_size(); ++i) place_of_rule_.emplace(report.rules(i).name(), i);
  }
  report.set_iteration(progress.iteration);
  report.set_ruleset(Prefix(progress.ruleset, kLongestName));
  report.set_rows(progress.size.rows);
  report.set_classes(progress.size.classes);
  report.set_seconds(report.seconds() +
                     absl::ToDoubleSeconds(progress.match_time + progress.merge_time + progress.rebuild_time));
  report.set_match_seconds(report.match_seconds() + absl::ToDoubleSeconds(progress.match_time));
  report.set_rebuild_seconds(report.rebuild_seconds() + absl::ToDoubleSeconds(progress.rebuild_time));
  for (const egglog::RuleProgress& ran : progress.rules) {
    const std::string_view name = Prefix(ran.name, kLongestName);
    const int place = joins ? place_of_rule_.try_emplace(name, report.rules_size()).first->second : report.rules_size();
    if (place == report.rules_size()) report.add_rules()->set_name(name);
    v1::RuleProgress& rule = *report.mutable_rules(place);
    rule.set_matches(rule.matches() + ran.report.matches);
    rule.set_seconds(rule.seconds() + absl::ToDoubleSeconds(ran.report.time));
    rule.set_banned(ran.report.banned);
    if (!ran.report.plan.empty()) SetPlan(ran, rule);
  }
  return FlushUnlessBehind();
}

absl::Status Outbox::Close() {
  KNASTER_RETURN_IF_ERROR(Flush());
  return pieces_ < call_.delivery().output_pieces ? OutputDiffers() : absl::OkStatus();
}

absl::Status Outbox::AwaitDelivery(Call& call) {
  if (call.delivery().output_pieces == 0) return absl::OkStatus();
  // A client answers only once.
  call.activity().account.Finish();
  Channel& channel = call.channel();
  absl::Status status = channel.AwaitPosted();
  if (status.ok() && call.columns().offers_receipt()) {
    v1::RunEgglogResponse question;
    question.mutable_framing()->set_more(true);
    question.mutable_framing()->set_receipt(true);
    status = channel.Write(question, /*last=*/false);
    v1::Framing ignored;
    if (status.ok()) status = channel.ReadRequired(ignored, "the stream ended without a receipt", nullptr);
  }
  if (status.ok()) return status;
  return {status.code(), absl::StrCat("nothing was changed, since the output was not delivered: ", status.message())};
}

absl::Status Outbox::FlushUnlessBehind() {
  return held_.has_value() && call_.channel().queued_bytes() < kBehindBytes ? Flush() : absl::OkStatus();
}

absl::Status Outbox::Flush() {
  if (!held_.has_value()) return absl::OkStatus();
  v1::IterationProgress head = *std::move(held_);
  held_.reset();
  place_of_rule_.clear();
  google::protobuf::RepeatedPtrField<v1::RuleProgress> rules;
  rules.Swap(head.mutable_rules());
  int next = 0;
  do {
    v1::SaturationEvent event;
    v1::IterationProgress& report = *event.mutable_progress() = head;
    for (size_t bytes = 0; next < rules.size() && report.rules_size() < kRulesPerReport && bytes < framing::kPartBytes;
         ++next) {
      bytes += rules[next].ByteSizeLong();
      *report.add_rules() = std::move(rules[next]);
    }
    KNASTER_RETURN_IF_ERROR(Post(std::move(event)));
    head.clear_seconds();
    head.clear_match_seconds();
    head.clear_rebuild_seconds();
  } while (next < rules.size());
  return absl::OkStatus();
}

absl::Status Outbox::Post(v1::SaturationEvent event) {
  if (call_.channel().queued_bytes() > kMostQueuedBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the client has left more than ", kMostQueuedBytes, " bytes of output unread"));
  }
  const bool is_output = event.has_output();
  v1::RunEgglogResponse part;
  *part.add_events() = std::move(event);
  part.mutable_framing()->set_more(true);
  std::string bytes = part.SerializeAsString();
  const absl::crc32c_t checksum = is_output ? absl::ExtendCrc32c(checksum_, bytes) : checksum_;
  Delivery& delivery = call_.delivery();
  if (!is_output || pieces_ >= delivery.output_pieces) {
    KNASTER_RETURN_IF_ERROR(call_.channel().Post(bytes, call_.state().host.budget()));
    if (!is_output) return absl::OkStatus();
    delivery.output_pieces = pieces_ + 1;
    delivery.output_crc32c = static_cast<uint32_t>(checksum);
  }
  checksum_ = checksum;
  // Times that are printed differ, and so may the image, which another call may have changed in between.
  if (++pieces_ == delivery.output_pieces && delivery.output_crc32c != static_cast<uint32_t>(checksum)) {
    return OutputDiffers();
  }
  if (transcript_ != nullptr) {
    KNASTER_RETURN_IF_ERROR(transcript_->memory.Add(sizeof(std::string) + bytes.size()));
    transcript_->parts.push_back(std::move(bytes));
  }
  return absl::OkStatus();
}

}  // namespace knaster::server
