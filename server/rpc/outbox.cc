#include "server/rpc/outbox.h"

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

absl::Status Outbox::Add(const egglog::Progress& progress) {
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
  }
  return FlushUnlessBehind();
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
    for (; next < rules.size() && report.rules_size() < kRulesPerReport; ++next) {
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
  KNASTER_RETURN_IF_ERROR(call_.channel().Post(bytes, call_.state().host.budget()));
  if (is_output && transcript_ != nullptr) {
    KNASTER_RETURN_IF_ERROR(transcript_->memory.Add(sizeof(std::string) + bytes.size()));
    transcript_->parts.push_back(std::move(bytes));
  }
  return absl::OkStatus();
}

}  // namespace knaster::server
