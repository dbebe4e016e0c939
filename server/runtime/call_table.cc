#include "server/runtime/call_table.h"

#include <algorithm>

#include "absl/random/random.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

const char* PhaseOf(const Activity& call) {
  if (call.account.waiting()) return "waiting for memory";
  switch (call.phase.load()) {
    case Activity::Phase::kReceiving:
      return "receiving";
    case Activity::Phase::kQueued:
      return "queued";
    case Activity::Phase::kRunning:
      return "running";
    case Activity::Phase::kSending:
      break;
  }
  return "sending";
}

v1::CallInfo InfoOfCall(uint64_t id, const Activity& call) {
  v1::CallInfo info;
  info.set_id(absl::StrCat(absl::Hex(id, absl::kZeroPad16)));
  info.set_method(call.name.method);
  info.set_workspace(call.caller.workspace);
  info.set_age_seconds(absl::ToDoubleSeconds(absl::Now() - call.start));
  info.set_memory_bytes(call.account.bytes());
  info.set_phase(PhaseOf(call));
  info.set_received_bytes(call.channel.received_bytes());
  info.set_sent_bytes(call.channel.sent_bytes());
  info.set_iterations(call.iterations);
  info.set_rows(call.rows);
  info.set_request_id(call.name.request_id);
  info.set_token_name(call.name.token_name);
  return info;
}

}  // namespace

Hold CallTable::Add(Activity& activity) {
  thread_local absl::BitGen random;
  const Key key(absl::ToUnixNanos(activity.start), absl::Uniform<uint64_t>(random));
  const absl::MutexLock lock(mutex_);
  calls_.emplace(key, &activity);
  return Hold([this, key] {
    const absl::MutexLock lock(mutex_);
    calls_.erase(key);
  });
}

v1::ListCallsResponse CallTable::List(const Caller& viewer, const std::string& page_token, size_t limit) const {
  Key after;
  const std::pair<std::string_view, std::string_view> numbers = absl::StrSplit(page_token, '.');
  if (!absl::SimpleAtoi(numbers.first, &after.first) || !absl::SimpleAtoi(numbers.second, &after.second)) after = {};
  v1::ListCallsResponse page;
  const absl::MutexLock lock(mutex_);
  for (auto at = calls_.upper_bound(after); at != calls_.end(); ++at) {
    if (viewer.right_to(at->second->caller.workspace) == Right::kNone) continue;
    if (static_cast<size_t>(page.calls_size()) == limit) {
      page.set_next_page_token(absl::StrCat(after.first, ".", after.second));
      break;
    }
    *page.add_calls() = InfoOfCall(at->first.second, *at->second);
    after = at->first;
  }
  return page;
}

absl::Status CallTable::Cancel(const Caller& asker, const std::string& id) {
  uint64_t number = 0;
  const bool is_id = absl::SimpleHexAtoi(id, &number);
  const absl::MutexLock lock(mutex_);
  const auto found = std::ranges::find(calls_, number, [](const auto& call) { return call.first.second; });
  const Right right = is_id && found != calls_.end() ? asker.right_to(found->second->caller.workspace) : Right::kNone;
  if (right == Right::kNone) return absl::NotFoundError(absl::StrCat("no call in progress has the id ", Quote(id)));
  const Activity& call = *found->second;
  if (right != Right::kWrite && asker.token_hash != call.caller.token_hash) {
    return absl::PermissionDeniedError(absl::StrCat("the token may only read workspace ", call.caller.workspace,
                                                    ", and so may cancel only the calls that it made"));
  }
  call.channel.stop().CancelForOperator();
  return absl::OkStatus();
}

}  // namespace knaster::server
