#include "tests/faults/workload.h"

#include <algorithm>
#include <csignal>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tests/client/test_daemon.h"
#include "tests/faults/contents.h"

namespace knaster::faults {
namespace {

using test::Must;

constexpr int kClients = 4;
constexpr uint64_t kMemoryLimit = 3 << 20;
// That one daemon gets before it is killed.
constexpr uint64_t kFewestCalls = 20;
constexpr uint64_t kMostCalls = 140;
// Of a pair of images. So few that their ids are well within the last 256, which the daemon remembers of each name.
constexpr size_t kRecentChanges = 24;
// A call that takes this long has hung.
constexpr absl::Duration kPatience = absl::Minutes(1);

bool Chance(std::mt19937& random, uint32_t percent) { return random() % 100 < percent; }

}  // namespace

Workload::Workload(uint32_t seed, const std::string& data_dir)
    : random_(seed),
      options_(test::TestDaemon::OnTestBackend(
          {.flags = {"--data-dir", data_dir, "--memory-limit", absl::StrCat(kMemoryLimit)}})) {
  for (int i = 0; i < kClients; ++i) workers_.push_back({std::mt19937(random_())});
  for (size_t i = 0; i < kKinds.size(); ++i) histories_[i].kind = kKinds[i];
}

client::Client Workload::Start() {
  const absl::Time began = absl::Now();
  daemon_ = Must(client::LocalDaemon::Start(options_));
  start_time_ = absl::Now() - began;
  killed_ = false;
  client::Client client = Must(client::Client::Connect({.address = daemon_->address(), .attempts = 1}));
  const client::DaemonInfo info = Must(client.GetInfo());
  CHECK_EQ(client::BackendName(info.devices.at(0).backend), test::TestBackend());
  damaged_files_ += info.storage.damaged_files;
  return client;
}

void Workload::Kill() {
  killed_ = true;
  kill(daemon_->pid(), SIGKILL);
  EXPECT_THAT(daemon_->Stop(), test::FailsWith(absl::StatusCode::kInternal, "signal 9"));
}

Reply Workload::Record(const client::Client& client, Kind kind, const Request& request,
                       const client::CallOptions& call) {
  const uint64_t began = ++clock_;
  const Reply reply = Perform(client, kind, request, call);
  const uint64_t ended = ++clock_;
  EXPECT_TRUE(killed_ || !absl::IsUnavailable(reply.status)) << reply.status;
  const absl::MutexLock lock(mutex_);
  histories_[static_cast<size_t>(kind)].calls.push_back({request, reply, began, ended});
  const bool was_read = request.verb == Verb::kRead;
  if (reply.status.ok() ? !reply.replayed && request.verb != Verb::kTryRules
                        : was_read && absl::IsNotFound(reply.status)) {
    Knowledge& known = knowledge_[static_cast<size_t>(kind)];
    const uint64_t before = std::exchange(known.versions[request.image], reply.version);
    if (reply.version == 0 && before != 0) known.stale_versions[request.image] = before;
  }
  return reply;
}

void Workload::ReadAll(const client::Client& client) {
  for (const Kind kind : kKinds) {
    for (const int image : {0, 1}) {
      const absl::Status status = Record(client, kind, {.image = image}, {.timeout = kPatience}).status;
      EXPECT_TRUE(status.ok() || absl::IsNotFound(status)) << status;
    }
  }
}

Request Workload::Invent(std::mt19937& random, Kind kind) {
  Knowledge& known = knowledge_[static_cast<size_t>(kind)];
  const double rules = kind == Kind::kEgglog ? 12 : 0;
  // In the order of Verb.
  const auto verb = static_cast<Verb>(std::discrete_distribution<>({25, 20, 35, 7, 9, 6, rules, rules})(random));
  Request request{.verb = verb, .image = static_cast<int>(random() % 2)};
  if (!IsChange(verb)) return request;
  request.id = request.token = ++last_token_;
  // A fork replaces only the version that it names.
  if (verb == Verb::kFork || Chance(random, 25))
    request.expected_version = (Chance(random, 30) ? known.stale_versions : known.versions)[request.image];
  // With version 0, rules would ask for a new e-graph, which here only uploads do.
  if (kind == Kind::kEgglog && (verb == Verb::kEdit || verb == Verb::kRunRules) && request.expected_version == 0)
    request.expected_version.reset();
  const bool takes_retention = verb != Verb::kDelete && (verb != Verb::kEdit || kind != Kind::kBuffer);
  if (takes_retention && Chance(random, IsReplacement(verb) || verb == Verb::kSetRetention ? 40 : 5))
    request.durable = Chance(random, 50);
  if (takes_retention && (verb == Verb::kSetRetention || Chance(random, 10))) request.pinned = Chance(random, 20);
  known.recent.push_back(request);
  if (known.recent.size() > kRecentChanges) known.recent.pop_front();
  return request;
}

Request Workload::Choose(Worker& worker, Kind kind) {
  std::mt19937& random = worker.random;
  const absl::MutexLock lock(mutex_);
  const std::deque<Request>& recent = knowledge_[static_cast<size_t>(kind)].recent;
  if (std::exchange(worker.retries, false) && std::ranges::count(recent, worker.request.id, &Request::id) > 0)
    return worker.request;
  if (recent.empty() || Chance(random, 80)) return Invent(random, kind);
  // A late retry, of any client's change, or else a different request under that change's id.
  Request request = recent[random() % recent.size()];
  if (Chance(random, 50)) return request;
  if (SendsToken(request.verb) && Chance(random, 80)) {
    request.token = ++last_token_;
  } else {
    request.image = 1 - request.image;
  }
  return request;
}

void Workload::Work(const client::Client& client, Worker& worker) {
  std::mt19937& random = worker.random;
  while (!killed_) {
    if (!worker.retries && Chance(random, 4)) {
      const absl::MutexLock lock(squeezing_);
      const absl::Status status = Squeeze(client, kMemoryLimit - random() % (kMemoryLimit / 4));
      EXPECT_TRUE(status.ok() || absl::IsResourceExhausted(status) || killed_) << status;
      continue;
    }
    const Kind kind = worker.retries ? worker.kind : kKinds[random() % kKinds.size()];
    const Request request = Choose(worker, kind);
    client::Cancellation cancellation;
    client::CallOptions call;
    std::jthread canceller;
    // Each moment at which a cancelled fork might have read its source would be another case for the model, and a
    // dispatch in place that is cut short may spoil a buffer that is not durable.
    if (request.verb != Verb::kFork && !IsInPlace(kind, request) && Chance(random, 6)) {
      call.cancellation = &cancellation;
      canceller = std::jthread([&cancellation, delay = absl::Microseconds(random() % 3000)] {
        absl::SleepFor(delay);
        cancellation.Cancel();
      });
    }
    std::optional<absl::ReaderMutexLock> no_squeeze;
    if (IsInPlace(kind, request)) no_squeeze.emplace(squeezing_);
    const Reply reply = Record(client, kind, request, call);
    if (!IsChange(request.verb)) continue;
    worker.kind = kind;
    worker.request = request;
    worker.retries = Chance(random, IsUnanswered(reply) ? 70 : 5);
  }
}

void Workload::RunUntilKilled() {
  const client::Client client = Start();
  // Otherwise changes find their images on disk.
  if (Chance(random_, 50)) ReadAll(client);
  {
    std::vector<std::jthread> threads;
    threads.reserve(workers_.size());
    const uint64_t enough = clock_ + 2 * std::uniform_int_distribution(kFewestCalls, kMostCalls)(random_);
    for (Worker& worker : workers_) {
      // A client may also have lost the answer to a change that was acknowledged.
      if (worker.request.id != 0 && Chance(random_, 50)) worker.retries = true;
      threads.emplace_back([&] { Work(client, worker); });
    }
    for (const absl::Time end = absl::Now() + kPatience; clock_ < enough && absl::Now() < end;)
      absl::SleepFor(absl::Microseconds(500));
    EXPECT_GE(clock_, enough) << "the daemon hangs";
    const absl::StatusOr<client::DaemonInfo> info = client.GetInfo({.timeout = kPatience});
    EXPECT_EQ(info.status(), absl::OkStatus());
    if (info.ok()) evictions_ += info->storage.evictions;
    absl::SleepFor(absl::Microseconds(random_() % 2000));
    Kill();
  }
  for (History& history : histories_) history.crashes.push_back(++clock_);
}

bool Workload::KillWhileStarting() {
  client::LocalDaemonOptions hurried = options_;
  // Loading the program takes the first half.
  hurried.start_timeout = start_time_ * std::uniform_real_distribution(0.5, 1.0)(random_);
  absl::StatusOr<std::unique_ptr<client::LocalDaemon>> daemon = client::LocalDaemon::Start(hurried);
  if (!daemon.ok()) {
    EXPECT_THAT(daemon, test::FailsWith(absl::StatusCode::kDeadlineExceeded, "not ready"));
    return true;
  }
  daemon_ = *std::move(daemon);
  Kill();
  return false;
}

void Workload::Audit() {
  ReadAll(Start());
  Kill();
  for (History& history : histories_) history.crashes.push_back(++clock_);
}

}  // namespace knaster::faults
