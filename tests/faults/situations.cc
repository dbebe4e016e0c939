#include "tests/faults/situations.h"

#include <algorithm>

namespace knaster::faults {
namespace {

constexpr char kAcrossKill[] = ", across a kill";

std::string OutcomeOf(const Call& call) {
  const absl::Status& status = call.reply.status;
  if (call.reply.replayed) return "retries answered again";
  if (absl::IsAlreadyExists(status)) return "retries answered ALREADY_EXISTS";
  if (call.request.verb == Verb::kTryRules) return "dry runs";
  const std::string what = IsChange(call.request.verb) ? "changes" : "reads";
  if (status.ok() && call.request.verb == Verb::kDelete) return "deletes";
  if (status.ok()) return what + (call.reply.durable ? " of durable images" : " of other images");
  if (IsUnanswered(call.reply)) return what + (absl::IsCancelled(status) ? " cancelled" : " cut off by a kill");
  return what + (absl::IsResourceExhausted(status) ? " refused for memory" : " refused by their conditions");
}

// Takes the calls of one history as if each had happened when it ended.
class Census {
 public:
  Census(const History& history, Counts& counts) : history_(history), counts_(counts) {}

  void Add(const Call& call) {
    ++counts_[OutcomeOf(call)];
    if (IsChange(call.request.verb)) AddUseOfId(call);
    AddUseOfName(call);
  }

 private:
  struct Past {
    uint64_t version = 0;
    // The last delete, and the version that it removed.
    const Call* deletion = nullptr;
    uint64_t deleted_version = 0;
    bool made_again = false;
  };

  void Count(const std::string& what, const Call& earlier, const Call& call) {
    const auto crash = std::ranges::upper_bound(history_.crashes, earlier.began);
    ++counts_[crash != history_.crashes.end() && *crash < call.began ? what + kAcrossKill : what];
  }

  void AddUseOfId(const Call& call) {
    const auto& [request, reply, began, ended] = call;
    const Call*& earlier = attempts_[request.id];
    if (earlier != nullptr) {
      const bool same_image = earlier->request.image == request.image;
      const bool is_dispatch = history_.kind == Kind::kBuffer && request.verb == Verb::kEdit;
      if (same_image && earlier->request.token == request.token) {
        if (SaysRepeated(reply))
          Count(request.verb == Verb::kDelete ? "retried deletes confirmed" : "retries confirmed", *earlier, call);
        if (absl::IsUnavailable(earlier->reply.status) && (reply.status.ok() || SaysRepeated(reply)))
          ++counts_[SaysRepeated(reply) ? "changes made before their kill"
                                        : "changes made by a retry after their kill"];
      } else if (absl::IsInvalidArgument(reply.status) && !is_dispatch) {
        Count(same_image ? "ids refused for other contents of equal size" : "ids refused for another name", *earlier,
              call);
      }
    }
    const bool settled = earlier != nullptr && (earlier->reply.status.ok() || SaysRepeated(earlier->reply));
    if (!settled && (reply.status.ok() || SaysRepeated(reply) || IsUnanswered(reply))) earlier = &call;
  }

  void AddUseOfName(const Call& call) {
    const auto& [request, reply, began, ended] = call;
    Past& past = names_[request.image];
    const bool is_deleted = past.deletion != nullptr && !past.made_again;
    if (is_deleted && absl::IsNotFound(reply.status) &&
        (request.verb == Verb::kRunRules || request.verb == Verb::kTryRules))
      ++counts_["rules refused on a deleted name"];
    const uint64_t expected = request.expected_version.value_or(0);
    if (past.made_again && absl::IsAborted(reply.status) && expected > 0 && expected <= past.deleted_version)
      Count("versions from before a delete refused", *past.deletion, call);
    if (!reply.status.ok() || reply.replayed || !IsChange(request.verb)) return;
    if (request.verb == Verb::kDelete) {
      past = {.deletion = &call, .deleted_version = past.version};
      return;
    }
    past.version = reply.version;
    if (is_deleted && IsReplacement(request.verb)) Count("names made again after a delete", *past.deletion, call);
    past.made_again = past.deletion != nullptr;
  }

  const History& history_;
  Counts& counts_;
  // By id: the attempt that was confirmed, or else the last that may have been applied.
  std::map<uint32_t, const Call*> attempts_;
  std::array<Past, 2> names_;
};

}  // namespace

Counts CountSituations(std::span<const History> histories) {
  Counts counts;
  for (const History& history : histories) {
    Census census(history, counts);
    for (const Call& call : history.calls) census.Add(call);
  }
  return counts;
}

std::vector<std::string> MissingSituations(const Counts& counts) {
  std::vector<std::string> wanted = {"changes of durable images", "reads of durable images",
                                     "changes cut off by a kill", "changes made by a retry after their kill",
                                     "rules refused on a deleted name"};
  for (const std::string what :
       {"retries confirmed", "retried deletes confirmed", "ids refused for other contents of equal size",
        "ids refused for another name", "names made again after a delete", "versions from before a delete refused"}) {
    wanted.insert(wanted.end(), {what, what + kAcrossKill});
  }
  std::erase_if(wanted, [&](const std::string& what) { return counts.contains(what); });
  return wanted;
}

}  // namespace knaster::faults
