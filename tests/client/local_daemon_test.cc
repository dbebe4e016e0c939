#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>

#include "tests/client/test_daemon.h"

namespace knaster::client {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using test::FailsWith;

fs::path FolderOf(const LocalDaemon& daemon) {
  return fs::path(daemon.address().substr(std::string_view("unix:").size())).parent_path();
}

std::string Script(const std::string& body) {
  std::string path = ::testing::TempDir() + "script";
  std::ofstream(path) << "#!/bin/sh\n" << body << "\n";
  fs::permissions(path, fs::perms::owner_all);
  return path;
}

TEST(LocalDaemon, HasAPrivateFolderAndLeavesNothing) {
  std::optional<test::TestDaemon> daemon(std::in_place);
  const fs::path folder = FolderOf(*daemon->process);
  const pid_t pid = daemon->process->pid();
  EXPECT_EQ(fs::status(folder).permissions() & fs::perms::all, fs::perms::owner_all);
  daemon.reset();
  EXPECT_FALSE(fs::exists(folder));
  EXPECT_EQ(kill(pid, 0), -1);
}

// gRPC can take no comma, so the client goes through a descriptor, which must follow the socket.
TEST(SocketPath, WithACommaOutlastsARestart) {
  std::optional<test::TestDaemon> daemon(std::in_place);
  const std::string link = ::testing::TempDir() + "a,b #?%41";
  const Client client = test::Must(Client::Connect({.address = "unix:" + link}));
  for (int start = 0; start < 2; ++start) {
    fs::create_symlink(FolderOf(*daemon->process) / "socket", link);
    EXPECT_TRUE(test::Eventually([&] { return client.CheckHealth().ok(); }));
    fs::remove(link);
    daemon.emplace();
  }
}

TEST(LocalDaemon, SaysWhyItDidNotStart) {
  EXPECT_THAT(LocalDaemon::Start({.path = "/nowhere/knasterd"}), FailsWith(StatusCode::kNotFound, "/nowhere/knasterd"));
  EXPECT_THAT(LocalDaemon::Start({.path = Script("echo \"$REASON\" >&2; exit 3"),
                                  .environment = {{"REASON", "no device"}},
                                  .stderr_path = ::testing::TempDir() + "log"}),
              FailsWith(StatusCode::kUnavailable, "status 3: no device"));
  EXPECT_THAT(LocalDaemon::Start({.path = Script("exec sleep 60"), .start_timeout = absl::Milliseconds(50)}),
              FailsWith(StatusCode::kDeadlineExceeded, "not ready"));
}

TEST(LocalDaemon, KillsADaemonThatDoesNotStop) {
  const test::TestDaemon daemon;
  ASSERT_EQ(kill(daemon.process->pid(), SIGSTOP), 0);
  EXPECT_THAT(daemon.process->Stop(absl::Milliseconds(50)), FailsWith(StatusCode::kInternal, "signal 9"));
}

}  // namespace
}  // namespace knaster::client
