// Takes the place of fsync, so as to know what a disk must still have after a loss of power, and what it only may.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "absl/strings/str_cat.h"
#include "tests/storage/catalog_fixture.h"
#include "tests/storage/text_file.h"

namespace knaster::test {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMemoryLimit = 64 << 20;
constexpr size_t kSector = 512;

// Returns fsync's result.
std::function<int(int descriptor)>& OnSync() {
  static std::function<int(int)> handler;
  return handler;
}

// One folder. Until it is synced, each name may stand for its old file or its new one. Until a file is, each of its
// sectors and its length may be old or new.
class Disk {
 public:
  explicit Disk(fs::path folder) : folder_(std::move(folder)) {}
  Disk(const Disk&) = delete;
  ~Disk() {
    for (const auto& [inode, file] : files_) close(file.descriptor);
  }

  void Sync(int descriptor) {
    struct stat status = {};
    CHECK_EQ(fstat(descriptor, &status), 0);
    const Names names = Look();
    if (fs::equivalent(absl::StrCat("/proc/self/fd/", descriptor), folder_)) {
      synced_names_ = names;
    } else if (const auto file = files_.find(status.st_ino); file != files_.end()) {
      file->second.synced = Current(file->second);
    }
  }

  void WriteOneOutcome(const fs::path& to, std::mt19937& random) {
    fs::create_directories(to);
    const uint32_t percent_new = std::array{0, 50, 50, 100}[random() % 4];
    const auto is_new = [&] { return random() % 100 < percent_new; };
    // A rename is atomic, so `x` and `x.new` share their fate.
    std::map<std::string, bool> fates;
    for (const bool current : {false, true}) {
      for (const auto& [name, inode] : current ? Look() : synced_names_) {
        if (fates.try_emplace(name.substr(0, name.find('.')), is_new()).first->second != current) continue;
        const std::string now = Current(files_.at(inode));
        std::string bytes = files_.at(inode).synced;
        if (is_new()) bytes.resize(now.size());
        for (size_t at = 0; at < std::min(bytes.size(), now.size()); at += kSector) {
          if (is_new()) now.copy(&bytes[at], std::min(kSector, bytes.size() - at), at);
        }
        std::ofstream(to / name, std::ios::binary) << bytes;
      }
    }
  }

 private:
  using Names = std::map<std::string, ino_t>;

  // It stays open, so that no other gets its number.
  struct File {
    int descriptor = -1;
    std::string synced;
  };

  Names Look() {
    Names names;
    for (const fs::path& path : fs::directory_iterator(folder_)) {
      struct stat status = {};
      CHECK_EQ(stat(path.c_str(), &status), 0);
      names[path.filename()] = status.st_ino;
      if (!files_.contains(status.st_ino)) files_[status.st_ino] = {open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    }
    return names;
  }

  static std::string Current(const File& file) {
    std::string bytes(lseek(file.descriptor, 0, SEEK_END), '\0');
    CHECK_EQ(pread(file.descriptor, bytes.data(), bytes.size(), 0), std::ssize(bytes));
    return bytes;
  }

  const fs::path folder_;
  std::map<ino_t, File> files_;
  Names synced_names_;
};

class PowerLossTest : public ::testing::Test {
 protected:
  using Images = std::map<std::string, std::pair<uint64_t, std::string>>;

  void TearDown() override {
    OnSync() = nullptr;
    fs::remove_all(folder_);
  }

  // Empty when the daemon would report damage.
  static std::optional<Images> Recover(const fs::path& data) {
    BufferCatalog catalog(data, kMemoryLimit);
    Images images;
    for (const v1::ImageInfo& info : catalog.catalog().List("w", "", "", 100)) {
      if (const auto image = catalog.Get(info.name()); image.ok()) images[info.name()] = *image;
    }
    return catalog.catalog().DescribeStorage().damaged_files() == 0 ? std::optional(images) : std::nullopt;
  }

  // Makes random changes, and cuts the power before each sync and after each answer. Returns how many outcomes were
  // neither the state before the change, while it was not yet answered, nor the state after it.
  int CountBadOutcomes(int changes, const std::function<bool(int descriptor)>& disk_obeys) {
    BufferCatalog catalog(folder_ / "data", kMemoryLimit);
    Disk disk(folder_ / "data/images");
    Images before;
    Images after;
    int bad = 0;
    const auto cut_power = [&] {
      auto handler = std::exchange(OnSync(), nullptr);
      for (int outcome = 0; outcome < 4; ++outcome) {
        disk.WriteOneOutcome(folder_ / "outcome/images", random_);
        const std::optional<Images> found = Recover(folder_ / "outcome");
        bad += found != before && found != after;
        fs::remove_all(folder_ / "outcome");
      }
      OnSync() = std::move(handler);
    };
    OnSync() = [&](int descriptor) {
      cut_power();
      if (disk_obeys(descriptor)) disk.Sync(descriptor);
      return 0;
    };
    for (int change = 0; change < changes; ++change) {
      Change(catalog, after);
      before = after;
      cut_power();
    }
    OnSync() = nullptr;
    return bad;
  }

  // `images` is brought up to date first.
  void Change(BufferCatalog& catalog, Images& images) {
    std::vector<std::string> names;
    for (const char* name : {"a", "b", "c"}) {
      if (random_() % 2 == 0) names.emplace_back(name);
    }
    if (names.size() == 1 && images.contains(names[0]) && random_() % 2 == 0) {
      images.erase(names[0]);
      ASSERT_EQ(catalog.Remove(names[0]), absl::OkStatus());
      return;
    }
    for (const std::string& name : names) {
      auto& [version, bytes] = images[name];
      version = ++last_versions_[name];
      // A few are so large that the next small one has the file written anew.
      bytes.resize(random_() % 16 == 0 ? 1'200'000 : 9000 + random_() % 20'000, static_cast<char>(version));
      ++bytes[random_() % bytes.size()];
    }
    ASSERT_EQ(catalog.Put(names, Durable(), [&](const std::string& name, uint64_t) { return images[name].second; }),
              absl::OkStatus());
  }

  static v1::Retention Durable() {
    v1::Retention retention;
    retention.set_durable(true);
    return retention;
  }

  static bool IsFolder(int descriptor) { return fs::is_directory(absl::StrCat("/proc/self/fd/", descriptor)); }

  std::map<std::string, uint64_t> last_versions_;
  const fs::path folder_ = ::testing::TempDir() + "/power";
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the run is to be repeatable.
};

TEST_F(PowerLossTest, AnAnsweredChangeLastsAndAnotherIsWholeOrAbsent) {
  EXPECT_EQ(CountBadOutcomes(50, [](int) { return true; }), 0);
}

// The first change writes the file anew, and the later ones append to it and keep its sections.
TEST_F(PowerLossTest, AFileOfFormat1IsRewrittenAndThenAppendedToWholeOrNotAtAll) {
  using storage::DataDirectory;
  const fs::path name = "default-97962bd19dbaf9633106e3a7da21b4cb.image";
  const auto open = [&](const char* folder) { return Must(storage::File::Open(folder_ / folder / name, O_RDONLY)); };
  fs::create_directories(folder_ / "data/images");
  std::ofstream(folder_ / "data/images" / name) << std::ifstream("tests/storage/format-1" / name).rdbuf();
  std::vector<DataDirectory::Found> found;
  const auto directory = Must(DataDirectory::Open(folder_ / "data", {}, found));
  auto& [summary, image] = found.at(0);
  ASSERT_EQ(image->Read([](const auto&, const auto&) { return absl::OkStatus(); }), absl::OkStatus());
  ASSERT_EQ(Must(storage::ReadLatest(*open("data/images"))).format_version, 1);

  Disk disk(folder_ / "data/images");
  for (const fs::path& path : {folder_ / "data/images" / name, folder_ / "data/images"}) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    disk.Sync(descriptor);
    close(descriptor);
  }
  storage::Sections before = Must(storage::SectionsOf(*open("data/images")));
  storage::Sections after = before;
  const auto cut_power = [&] {
    for (int outcome = 0; outcome < 8; ++outcome) {
      disk.WriteOneOutcome(folder_ / "outcome", random_);
      const auto left = storage::SectionsOf(*open("outcome"));
      EXPECT_TRUE(left.ok() && (*left == before || *left == after)) << left.status();
      fs::remove_all(folder_ / "outcome");
    }
  };
  int syncs = 0;
  OnSync() = [&](int descriptor) { return cut_power(), disk.Sync(descriptor), ++syncs, 0; };
  for (int change = 0; change < 10; ++change) {
    const std::string added = absl::StrCat("added.", change);
    after[added] = std::string(20'000, static_cast<char>(change));
    const auto write = [&](storage::SectionWriter& writer) {
      const bool kept = writer.KeepSections("");
      EXPECT_EQ(kept, change > 0);
      for (const auto& [section, bytes] : after) {
        if (!kept || section == added) writer.Begin(section), storage::AddPages(writer, bytes);
      }
      return writer.status();
    };
    const auto draft = Must(directory->Prepare(summary, image.get(), /*in_place=*/true, write));
    ASSERT_EQ(directory->Commit({&draft, 1}), absl::OkStatus());
    image = draft->TakeFile();
    EXPECT_EQ(std::exchange(syncs, 0), 2);
    EXPECT_EQ(Must(storage::ReadLatest(*open("data/images"))).format_version, storage::kFormatVersion);
    before = after;
    cut_power();
  }
}

TEST_F(PowerLossTest, ADiskThatIgnoresTheSyncsOfFoldersIsNoticed) {
  EXPECT_GT(CountBadOutcomes(5, std::not_fn(IsFolder)), 0);
}

TEST_F(PowerLossTest, ADiskThatIgnoresTheSyncsOfFilesIsNoticed) { EXPECT_GT(CountBadOutcomes(5, IsFolder), 0); }

TEST_F(PowerLossTest, ASyncThatFailsRefusesTheChangeOrEndsTheProcess) {
  const auto zeros = [](const std::string& /*name*/, uint64_t version) { return std::string(version + 1, '\0'); };
  const Images old = {{"a", {1, zeros("", 0)}}};
  const Images changed = {{"a", {2, zeros("", 1)}}, {"b", {1, zeros("", 0)}}};
  const fs::path data = folder_ / "data";
  const fs::path left_at_the_end = folder_ / "end";
  int refusals = 0;
  int faults = 0;
  for (int syncs_left = -1; syncs_left < 0;) {
    SCOPED_TRACE(refusals + faults);
    fs::remove_all(folder_);
    auto catalog = std::make_unique<BufferCatalog>(
        data, kMemoryLimit, [&](const absl::Status&) { fs::copy(data, left_at_the_end, fs::copy_options::recursive); });
    ASSERT_EQ(catalog->Put({"a"}, Durable(), zeros), absl::OkStatus());
    syncs_left = refusals + faults;
    OnSync() = [&](int) { return syncs_left-- == 0 ? (errno = EIO, -1) : 0; };
    const absl::Status status = catalog->Put({"a", "b"}, Durable(), zeros);
    OnSync() = nullptr;
    catalog.reset();
    if (fs::exists(left_at_the_end)) {
      ++faults;
      EXPECT_THAT(Recover(left_at_the_end), ::testing::AnyOf(old, changed));
    } else {
      ++refusals;
      EXPECT_EQ(status.ok(), syncs_left >= 0);
      EXPECT_EQ(Recover(data), status.ok() ? changed : old);
    }
  }
  EXPECT_GT(refusals, 1);
  EXPECT_GT(faults, 0);
}

}  // namespace
}  // namespace knaster::test

extern "C" int fsync(int fd) { return knaster::test::OnSync() ? knaster::test::OnSync()(fd) : 0; }
extern "C" int fdatasync(int fildes) { return fsync(fildes); }
extern "C" int syncfs(int /*fd*/) noexcept { return 0; }
