// Random calls and kill -9 against a serial model. KNASTER_TEST_KILLS and KNASTER_TEST_SEED make a longer or another
// run.
#include <filesystem>
#include <iostream>
#include <map>

#include "tests/client/test_daemon.h"
#include "tests/faults/contents.h"
#include "tests/faults/serial_model.h"
#include "tests/faults/workload.h"

namespace knaster::faults {
namespace {

namespace fs = std::filesystem;

class ModelTest : public ::testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  absl::Status Check() const {
    absl::Status status;
    for (const History& history : workload_.histories()) status.Update(CheckAgainstSerialModel(history));
    return status;
  }

  const fs::path folder_ = ::testing::TempDir() + "/model";
  const fs::path data_ = folder_ / "data";
  Workload workload_{static_cast<uint32_t>(std::stoul(test::Setting("KNASTER_TEST_SEED", "1"))), data_};
};

auto IsRefuted() { return test::FailsWith(absl::StatusCode::kFailedPrecondition, "no serial order explains"); }

std::string OutcomeOf(const Call& call) {
  const absl::Status& status = call.reply.status;
  if (call.reply.replayed) return "retries answered again";
  if (absl::IsAlreadyExists(status)) return "retries known from a file";
  const std::string what = call.request.verb == Verb::kRead ? "reads" : "changes";
  if (status.ok()) return what + (call.reply.durable ? " of durable images" : " of other images");
  if (IsUnanswered(call.reply)) return what + (absl::IsCancelled(status) ? " cancelled" : " cut off by a kill");
  return what + (absl::IsResourceExhausted(status) ? " refused for memory" : " refused by their conditions");
}

TEST_F(ModelTest, KillsLoseNothingThatWasAcknowledged) {
  const int kills = std::stoi(test::Setting("KNASTER_TEST_KILLS", "10"));
  std::map<std::string, uint64_t> counts;
  for (int kill = 0; kill < kills && !HasFailure(); ++kill) {
    workload_.RunUntilKilled();
    ++counts["kills under load"];
    if (kill % 3 == 0)
      ++counts[workload_.KillWhileStarting() ? "kills during the start" : "kills just after the start"];
  }
  workload_.Audit();
  const absl::Status verdict = Check();
  EXPECT_TRUE(verdict.ok()) << verdict.message();
  EXPECT_EQ(workload_.damaged_files(), 0);

  counts["evictions"] = workload_.evictions();
  for (const History& history : workload_.histories()) {
    for (const Call& call : history.calls) ++counts[OutcomeOf(call)];
  }
  for (const auto& [what, count] : counts) std::cout << count << " " << what << "\n";
  // A run without these would have shown little.
  for (const char* what :
       {"evictions", "changes of durable images", "reads of durable images", "changes cut off by a kill"}) {
    EXPECT_GT(counts[what], 0) << what;
  }
  EXPECT_LT(counts["changes refused for memory"], counts["changes of durable images"]);
}

TEST_F(ModelTest, OlderFilesThatAreRestoredAreNoticed) {
  workload_.RunUntilKilled();
  fs::copy(data_, folder_ / "older", fs::copy_options::recursive);
  for (int kill = 0; kill < 2; ++kill) workload_.RunUntilKilled();
  workload_.Audit();
  ASSERT_EQ(Check(), absl::OkStatus());
  fs::remove_all(data_);
  fs::rename(folder_ / "older", data_);
  workload_.Audit();
  EXPECT_THAT(Check(), IsRefuted());
}

// Histories of two buffers that are written by hand. Each begins with a durable upload of both.
class SerialModelTest : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const int image : {0, 1}) Add({Verb::kUpload, image, 1U + image, {}, true}, {.version = 1, .durable = true});
  }

  void Add(const Request& request, const Reply& reply) {
    history_.calls.push_back({request, reply, clock_, clock_ + 1});
    clock_ += 2;
  }
  void Crash() { history_.crashes.push_back(clock_++); }
  void Read(int image, const std::vector<uint32_t>& tokens) {
    Add({.image = image}, {.version = tokens.size(), .durable = true, .digest = DigestOf(Kind::kBuffer, tokens)});
  }
  absl::Status Check() const { return CheckAgainstSerialModel(history_); }

  const Request edit_{Verb::kEdit, 0, 3};
  History history_;
  uint64_t clock_ = 0;
};

TEST_F(SerialModelTest, RefutesHalfADispatch) {
  Add(edit_, {absl::UnavailableError("")});
  Crash();
  Read(0, {1, 3});
  EXPECT_EQ(Check(), absl::OkStatus());
  Read(1, {2});
  EXPECT_THAT(Check(), IsRefuted());
}

TEST_F(SerialModelTest, RefutesARetryThatIsAppliedTwice) {
  Add(edit_, {.version = 2, .durable = true});
  Crash();
  Add(edit_, {absl::AlreadyExistsError("")});
  EXPECT_EQ(Check(), absl::OkStatus());
  Add(edit_, {.version = 3, .durable = true});
  EXPECT_THAT(Check(), IsRefuted());
}

TEST_F(SerialModelTest, RefutesWrongContentsAtTheRightVersion) {
  Read(0, {2});
  EXPECT_THAT(Check(), IsRefuted());
}

TEST_F(SerialModelTest, RefutesAnImageThatOutlivesACrashWithoutBeingDurable) {
  Add({Verb::kSetRetention, 0, 3, {}, false}, {.version = 2});
  const Reply found{.version = 2, .digest = DigestOf(Kind::kBuffer, {1})};
  Add({}, found);
  EXPECT_EQ(Check(), absl::OkStatus());
  Crash();
  Add({}, found);
  EXPECT_THAT(Check(), IsRefuted());
}

}  // namespace
}  // namespace knaster::faults
