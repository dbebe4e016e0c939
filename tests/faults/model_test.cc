// Random calls and kill -9 against a serial model. KNASTER_TEST_KILLS and KNASTER_TEST_SEED make a longer or another
// run.
#include <filesystem>
#include <iostream>

#include "tests/client/test_daemon.h"
#include "tests/faults/contents.h"
#include "tests/faults/serial_model.h"
#include "tests/faults/situations.h"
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

TEST_F(ModelTest, KillsLoseNothingThatWasAcknowledged) {
  const int kills = std::stoi(test::Setting("KNASTER_TEST_KILLS", "10"));
  // Each situation comes about within a few kills, so only a daemon that rules one out lets the run get this far.
  const int most_kills = kills + 500;
  const auto missing = [&] {
    std::vector<std::string> situations = MissingSituations(CountSituations(workload_.histories()));
    if (workload_.evictions() == 0) situations.emplace_back("evictions");
    return situations;
  };
  Counts counts;
  for (int kill = 0; kill < most_kills && !HasFailure() && (kill < kills || !missing().empty()); ++kill) {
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
  counts.merge(CountSituations(workload_.histories()));
  for (const auto& [what, count] : counts) std::cout << count << " " << what << "\n";
  EXPECT_THAT(missing(), ::testing::IsEmpty());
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

// Histories of two buffers that are written by hand. Each begins with an upload of both.
class SerialModelTest : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const int image : {0, 1}) Add({Verb::kUpload, image, 1U + image, 1U + image}, Durable(1));
  }

  static Reply Durable(uint64_t version) { return {.version = version, .durable = true}; }

  void Add(const Request& request, const Reply& reply) {
    history_.calls.push_back({request, reply, clock_, clock_ + 1});
    clock_ += 2;
  }
  void Crash() { history_.crashes.push_back(clock_++); }
  void Read(int image, const std::vector<uint32_t>& tokens) {
    Add({.image = image}, {.version = tokens.size(), .durable = true, .digest = DigestOf(Kind::kBuffer, tokens)});
  }
  absl::Status Check() const { return CheckAgainstSerialModel(history_); }

  // Adds the call with the reply that is right, once the model has refuted each wrong one in its place.
  void Demand(const Request& request, const Reply& right, const std::vector<Reply>& wrong) {
    for (const Reply& reply : wrong) {
      Add(request, reply);
      EXPECT_THAT(Check(), IsRefuted()) << reply.status << ", version " << reply.version;
      history_.calls.pop_back();
    }
    Add(request, right);
    EXPECT_EQ(Check(), absl::OkStatus());
  }

  const Request edit_{Verb::kEdit, 0, 3, 3};
  const Request delete_{Verb::kDelete, 0, 4, 4};
  const Request upload_{Verb::kUpload, 0, 5, 5};
  const Reply cut_off_{absl::UnavailableError("")};
  const Reply already_made_{absl::AlreadyExistsError("")};
  const Reply invalid_{absl::InvalidArgumentError("")};
  const Reply not_found_{absl::NotFoundError("")};
  History history_;
  uint64_t clock_ = 0;
};

TEST_F(SerialModelTest, RefutesHalfADispatch) {
  Add(edit_, cut_off_);
  Crash();
  Read(0, {1, 3});
  EXPECT_EQ(Check(), absl::OkStatus());
  Read(1, {2});
  EXPECT_THAT(Check(), IsRefuted());
}

TEST_F(SerialModelTest, RefutesARetryThatIsAppliedTwice) {
  Demand(edit_, Durable(2), {already_made_, invalid_});
  Demand(edit_, {.replayed = true, .version = 2}, {Durable(3), {.replayed = true, .version = 3}});
  Crash();
  Demand(edit_, already_made_, {Durable(3), invalid_});
}

TEST_F(SerialModelTest, RefutesARetryThatIsAppliedAgainAfterADelete) {
  Add(edit_, Durable(2));
  Add(delete_, {});
  Crash();
  Demand(edit_, already_made_, {not_found_});
  Add(upload_, Durable(3));
  Demand(delete_, already_made_, {Reply()});
}

TEST_F(SerialModelTest, RefutesADeleteThatIsConfirmedButNotMade) {
  Add(delete_, cut_off_);
  Crash();
  Add(delete_, already_made_);
  Demand({}, not_found_, {{.version = 1, .durable = true, .digest = DigestOf(Kind::kBuffer, {1})}});
}

TEST_F(SerialModelTest, RefutesAReusedIdThatIsNotRefused) {
  Add(edit_, Durable(2));
  for (int crashes = 0; crashes < 2; ++crashes) {
    for (const Request& other : {Request{Verb::kEdit, 0, edit_.id, 9}, Request{Verb::kEdit, 1, edit_.id, edit_.token}})
      Demand(other, invalid_, {Durable(3), {.replayed = true, .version = 2}, already_made_});
    Crash();
  }
  Demand({}, {.version = 2, .durable = true, .digest = DigestOf(Kind::kBuffer, {1, 3})},
         {{.version = 3, .durable = true, .digest = DigestOf(Kind::kBuffer, {1, 3, 9})}});
}

TEST_F(SerialModelTest, RefutesAVersionThatTheNameHasHad) {
  Add(edit_, Durable(2));
  Add(delete_, {});
  Crash();
  Demand(upload_, Durable(7), {Durable(1), Durable(2)});
  Demand({Verb::kEdit, 0, 6, 6}, Durable(8), {Durable(7), Durable(9)});
}

TEST_F(SerialModelTest, RefutesAStaleVersionThatMatchesAnImageNobodyHasSeen) {
  Add(delete_, {});
  Add(upload_, cut_off_);
  Crash();
  Demand({Verb::kEdit, 0, 6, 6, 1}, {absl::AbortedError("")}, {Durable(2), Durable(3)});
}

TEST_F(SerialModelTest, RefutesRulesThatRunOnADeletedName) {
  history_.kind = Kind::kEgglog;
  Add(delete_, {});
  Demand({Verb::kTryRules}, not_found_, {Reply()});
  Demand({Verb::kRunRules, 0, 6, 6}, not_found_, {Durable(1), Durable(2), invalid_});
}

TEST_F(SerialModelTest, RefutesAReplacementThatIsNotDurableByDefault) {
  Add({Verb::kSetRetention, 0, 3, 3, {}, false, true}, {.version = 2, .pinned = true});
  Demand(upload_, {.version = 3, .durable = true, .pinned = true}, {{.version = 3, .pinned = true}, Durable(3)});
}

TEST_F(SerialModelTest, RefutesWrongContentsAtTheRightVersion) {
  Read(0, {2});
  EXPECT_THAT(Check(), IsRefuted());
}

TEST_F(SerialModelTest, RefutesAnImageThatOutlivesACrashWithoutBeingDurable) {
  Add({Verb::kSetRetention, 0, 3, 3, {}, false}, {.version = 2});
  const Reply found{.version = 2, .digest = DigestOf(Kind::kBuffer, {1})};
  Add({}, found);
  EXPECT_EQ(Check(), absl::OkStatus());
  Crash();
  Demand({}, not_found_, {found});
  Demand(upload_, Durable(3), {Durable(2)});
}

}  // namespace
}  // namespace knaster::faults
