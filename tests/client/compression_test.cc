#include <archive.h>
#include <archive_entry.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "tests/client/files.h"

namespace knaster::formats {
namespace {

using test::Must;
namespace fs = std::filesystem;

std::string PackedAs(const std::string& suffix, const std::string& text) {
  EXPECT_EQ(Written([&](Output& output) { output.Write(text); }, "packed" + suffix), text);
  return std::string(Must(Input::Read(TemporaryPath("packed" + suffix), {.verbatim = true})).bytes());
}

// Under a name that does not tell the compression.
absl::StatusOr<Input> Unpacking(const std::string& bytes) {
  std::ofstream(TemporaryPath("data"), std::ios::binary) << bytes;
  return Input::Read(TemporaryPath("data"));
}

std::string Archive(int (*set_format)(archive*), std::initializer_list<std::string_view> names) {
  std::string bytes(1 << 16, '\0');
  size_t size = 0;
  archive* writer = archive_write_new();
  set_format(writer);
  archive_write_set_bytes_in_last_block(writer, 1);
  archive_write_open_memory(writer, bytes.data(), bytes.size(), &size);
  for (const std::string_view name : names) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, std::string(name).c_str());
    archive_entry_set_mode(entry, name.ends_with('/') ? AE_IFDIR | 0755 : AE_IFREG | 0644);
    archive_entry_set_size(entry, name.ends_with('/') ? 0 : 4);
    archive_write_header(writer, entry);
    archive_write_data(writer, "a b\n", 4);
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes.substr(0, size);
}

class EachCompression : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Files, EachCompression, ::testing::Values(".gz", ".bz2", ".xz", ".zst", ".ZIP"));

TEST_P(EachCompression, RoundTripsAndIsToldByItsContent) {
  const std::string text(1'000'000, 'x');
  const std::string packed = PackedAs(GetParam(), text);
  EXPECT_LT(packed.size(), text.size() / 100);
  EXPECT_TRUE(Must(Unpacking(packed)).bytes() == text);
  EXPECT_EQ(Must(Unpacking(PackedAs(GetParam(), ""))).bytes(), "");
}

// Damage to the first bytes leaves something that is not taken for packed, and that no reader of text accepts.
TEST_P(EachCompression, NoDamagePassesForOtherText) {
  std::string text;
  for (int row = 0; row < 40; ++row) absl::StrAppend(&text, row * row, " ", row, "\n");
  const std::string packed = PackedAs(GetParam(), text);
  size_t refused = 0;
  for (size_t at = 0; at < packed.size(); ++at) {
    std::string flipped = packed;
    flipped[at] ^= 4;
    for (const std::string& bytes : {flipped, packed.substr(0, at)}) {
      const absl::StatusOr<Input> read = Unpacking(bytes);
      if (read.ok()) {
        EXPECT_TRUE(read->bytes() == text || (read->bytes() == bytes && at < 16)) << at << " of " << bytes.size();
      } else {
        EXPECT_THAT(read.status(), Refused("data: the "));
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, packed.size());
}

TEST(Files, StreamsMayFollowEachOtherAndNoDamagedOnePassesForTheEnd) {
  for (const char* suffix : {".gz", ".bz2", ".xz", ".zst"}) {
    const std::string stream = PackedAs(suffix, "line\n");
    EXPECT_EQ(Must(Unpacking(stream + stream)).bytes(), "line\nline\n") << suffix;
    for (const std::string& more : {"?" + stream.substr(1), stream.substr(0, 3), std::string("text")}) {
      EXPECT_THAT(Unpacking(stream + more).status(), Refused("data: the ")) << suffix << more.size();
    }
  }
  EXPECT_EQ(Must(Unpacking(PackedAs(".gz", "line\n") + std::string(9, '\0'))).bytes(), "line\n");
}

TEST(Files, AZipHoldsOneFileWhoseNameTellsTheFormat) {
  const Input input = Must(Unpacking(Archive(archive_write_set_format_zip, {"d/", "d/größe.GRAPH", "__MACOSX/d/._g"})));
  EXPECT_EQ(input.bytes(), "a b\n");
  EXPECT_EQ(input.extension(), ".graph");
  Written([](Output& output) { output.Write("x"); }, "größe.csv.zip");
  fs::rename(TemporaryPath("größe.csv.zip"), TemporaryPath("data"));
  EXPECT_EQ(Must(Input::Read(TemporaryPath("data"))).extension(), ".csv");
  EXPECT_THAT(Unpacking(Archive(archive_write_set_format_zip, {"a", "b"})).status(),
              Refused("several files, such as \"a\" and \"b\""));
  EXPECT_THAT(Unpacking(Archive(archive_write_set_format_zip, {"d/"})).status(), Refused("holds no file"));
  EXPECT_THAT(Unpacking(Archive(archive_write_set_format_ustar, {"a"})).status(), Refused("tar archive"));
}

TEST(Files, TextThatBeginsLikeAMagicNumberIsText) {
  for (const char* text : {"BZh9 b\n", "PK a\n", ""}) EXPECT_EQ(Must(Unpacking(text)).bytes(), text);
  EXPECT_THAT(Input::Read(TemporaryPath("none")), test::FailsWith(absl::StatusCode::kNotFound, "none"));
  EXPECT_FALSE(Input::Read(::testing::TempDir()).ok());
}

}  // namespace
}  // namespace knaster::formats
