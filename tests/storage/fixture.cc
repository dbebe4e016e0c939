#include "tests/storage/fixture.h"

#include <csignal>
#include <fstream>
#include <random>

namespace knaster::test {

namespace fs = std::filesystem;

Bytes Noise(uint32_t seed, size_t size) {
  std::mt19937 random(seed);
  Bytes bytes(size);
  for (uint8_t& byte : bytes) byte = random();
  return bytes;
}

void Flip(const fs::path& path, uint64_t place) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const char byte = static_cast<char>(file.seekg(static_cast<int64_t>(place)).get() ^ 1);
  ASSERT_TRUE(file.seekp(static_cast<int64_t>(place)).put(byte).flush());
}

void FlipLater(const fs::path& path, uint64_t place) {
  absl::SleepFor(absl::Milliseconds(20));
  Flip(path, place);
}

void StorageTest::LimitFiles(rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  ASSERT_EQ(prlimit(daemon_->pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
}

void StorageTest::TearDown() {
  ServiceTest::TearDown();
  fs::remove_all(folder_);
}

void StorageTest::Restart(std::vector<std::string> flags) {
  Kill();
  fs::create_directories(folder_);
  fs::remove(folder_ / "log");
  flags.insert(flags.end(), {"--data-dir", data_, "--log-level", "info"});
  Start({.flags = std::move(flags), .stderr_path = folder_ / "log"});
}

void StorageTest::Kill() {
  if (daemon_ == nullptr) return;
  kill(daemon_->pid(), SIGKILL);
  EXPECT_THAT(std::exchange(daemon_, nullptr)->Stop(), FailsWith(Code::kInternal, "signal 9"));
}

std::vector<fs::path> StorageTest::Files(const char* folder) const {
  std::vector<fs::path> files(fs::directory_iterator(data_ / folder), {});
  std::ranges::sort(files);
  return files;
}

std::string StorageTest::Log() const {
  std::ifstream file(folder_ / "log");
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace knaster::test
