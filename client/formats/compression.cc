#include "client/formats/compression.h"

#include <archive.h>
#include <archive_entry.h>
#include <isa-l/igzip_lib.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/huge_pages.h"
#include "base/status_macros.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

struct Compression {
  std::string_view suffix;
  // Null for a zip, which compresses each of its files itself.
  int (*add_filter)(archive*);
};

constexpr Compression kCompressions[] = {{".gz", archive_write_add_filter_gzip},
                                         {".bgz", archive_write_add_filter_gzip},
                                         {".bz2", archive_write_add_filter_bzip2},
                                         {".xz", archive_write_add_filter_xz},
                                         {".zst", archive_write_add_filter_zstd},
                                         {".zstd", archive_write_add_filter_zstd},
                                         {".zip", nullptr}};

constexpr std::string_view kGzipMagic = "\x1F\x8B";
constexpr unsigned kInflateBytes = 1 << 18;

// Tables and JSON shrink by 3 to 30 times. gzip can reach 1,000, and the others far more.
constexpr uint64_t kMostUnpackRatio = 100;
constexpr uint64_t kAlwaysUnpackedBytes = uint64_t{512} << 20;

// What unpacks to more than both of these is only measured at first, and unpacked again if it is within the limit.
constexpr uint64_t kUsualUnpackRatio = 20;
constexpr uint64_t kUsualUnpackedBytes = uint64_t{64} << 20;

const Compression* CompressionOf(std::string_view path) {
  const auto* found = std::ranges::find_if(kCompressions, [&](const Compression& compression) {
    return absl::EndsWithIgnoreCase(path, compression.suffix);
  });
  return found == std::end(kCompressions) ? nullptr : found;
}

uint64_t UnpackLimit(uint64_t packed_bytes) {
  const uint64_t memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return std::min(std::max(kAlwaysUnpackedBytes, kMostUnpackRatio * packed_bytes), memory / 2);
}

// libarchive converts the names in a zip to and from the thread's locale, and loses those that it cannot spell.
auto UseUtf8Locale() {
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return absl::Cleanup([previous = uselocale(kUtf8)] { uselocale(previous); });
}

// One pass over packed data.
class Unpacker {
 public:
  using Consume = absl::FunctionRef<absl::Status(std::string_view)>;

  Unpacker(std::string_view packed, const std::string& name, const InputOptions& options)
      : packed_(packed), name_(name), options_(options) {}

  // False, with nothing consumed, when the data is not packed.
  absl::StatusOr<bool> Run(Consume consume) {
    if (!packed_.starts_with(kGzipMagic)) return Extract(consume);
    KNASTER_RETURN_IF_ERROR(Inflate(consume));
    return true;
  }

  const std::string& method() const { return method_; }
  const std::string& member() const { return member_; }

 private:
  absl::Status Refuse(std::string_view cause) const {
    return absl::InvalidArgumentError(absl::StrCat(name_, ": the ", method_, " data ", cause));
  }

  absl::Status Damaged(archive* reader) const {
    const char* cause = archive_error_string(reader);
    return Refuse(absl::StrCat("is truncated, corrupt or of a kind that cannot be read (",
                               Abridged(cause != nullptr ? cause : ""), ")"));
  }

  void Report(uint64_t done) const {
    if (options_.on_progress) options_.on_progress(std::min<uint64_t>(done, packed_.size()), packed_.size());
  }

  // Not by libarchive, which checks no CRC of gzip's and so would pass damaged text. ISA-L is also twice as fast.
  absl::Status Inflate(Consume consume) {
    method_ = "gzip";
    const auto stream = std::make_unique<inflate_state>();
    std::vector<char> block(kInflateBytes);
    // Another member may follow each, or the zeros that fill a tape's block.
    for (std::string_view rest = packed_; rest.find_first_not_of('\0') != std::string_view::npos;) {
      if (!rest.starts_with(kGzipMagic)) return Refuse("is corrupt");
      isal_inflate_init(stream.get());
      stream->crc_flag = ISAL_GZIP;
      while (stream->block_state != ISAL_BLOCK_FINISH) {
        const auto offered = static_cast<uint32_t>(std::min<size_t>(rest.size(), INT32_MAX));
        stream->next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(rest.data()));
        stream->avail_in = offered;
        stream->next_out = reinterpret_cast<uint8_t*>(block.data());
        stream->avail_out = kInflateBytes;
        if (isal_inflate(stream.get()) != ISAL_DECOMP_OK) return Refuse("is corrupt");
        const bool stalled = stream->avail_in == offered && stream->avail_out == kInflateBytes;
        if (stalled && stream->block_state != ISAL_BLOCK_FINISH) return Refuse("is truncated");
        KNASTER_RETURN_IF_ERROR(consume({block.data(), kInflateBytes - stream->avail_out}));
        rest.remove_prefix(offered - stream->avail_in);
        Report(packed_.size() - rest.size());
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Extract(Consume consume) {
    const bool is_zip = packed_.starts_with("PK\3\4") || packed_.starts_with("PK\5\6");
    const std::unique_ptr<archive, decltype(&archive_read_free)> owner(archive_read_new(), archive_read_free);
    archive* reader = owner.get();
    if (is_zip) {
      method_ = "zip";
      archive_read_support_format_zip_seekable(reader);
    } else {
      archive_read_support_filter_bzip2(reader);
      archive_read_support_filter_xz(reader);
      archive_read_support_filter_zstd(reader);
      archive_read_support_format_raw(reader);
      archive_read_support_format_empty(reader);
    }
    if (archive_read_open_memory(reader, packed_.data(), packed_.size()) != ARCHIVE_OK) return Damaged(reader);
    if (is_zip) {
      KNASTER_RETURN_IF_ERROR(ExtractOnlyFile(reader, consume));
      return true;
    }
    if (archive_filter_code(reader, 0) == ARCHIVE_FILTER_NONE) return false;
    method_ = archive_filter_name(reader, 0);
    archive_entry* entry = nullptr;
    const int result = archive_read_next_header(reader, &entry);
    if (result != ARCHIVE_OK && result != ARCHIVE_EOF) return Damaged(reader);
    if (result == ARCHIVE_OK) KNASTER_RETURN_IF_ERROR(ExtractEntry(reader, consume));
    // libarchive takes a stream whose first bytes are damaged for the end of the file.
    if (packed_.find_first_not_of('\0', archive_filter_bytes(reader, -1)) != std::string_view::npos) {
      return Refuse("is corrupt");
    }
    return true;
  }

  absl::Status ExtractOnlyFile(archive* reader, Consume consume) {
    const auto restore_locale = UseUtf8Locale();
    bool found = false;
    archive_entry* entry = nullptr;
    for (int result = 0; (result = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
      if (result < ARCHIVE_WARN) return Damaged(reader);
      const std::string_view path = absl::NullSafeStringView(archive_entry_pathname(entry));
      // macOS adds files of its own to every zip.
      if (archive_entry_filetype(entry) != AE_IFREG || path.starts_with("__MACOSX/") || path.ends_with(".DS_Store")) {
        continue;
      }
      if (std::exchange(found, true)) {
        return Refuse(absl::StrCat("holds several files, such as ", Quoted(member_), " and ", Quoted(path),
                                   "; unpack the one that is meant, or save a spreadsheet as CSV"));
      }
      member_ = path;
      KNASTER_RETURN_IF_ERROR(ExtractEntry(reader, consume));
    }
    return found ? absl::OkStatus() : Refuse("holds no file");
  }

  absl::Status ExtractEntry(archive* reader, Consume consume) {
    const void* block = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    for (int result = 0; (result = archive_read_data_block(reader, &block, &size, &offset)) != ARCHIVE_EOF;) {
      // A wrong CRC is only a warning to libarchive.
      if (result != ARCHIVE_OK) return Damaged(reader);
      KNASTER_RETURN_IF_ERROR(consume({static_cast<const char*>(block), size}));
      Report(archive_filter_bytes(reader, -1));
    }
    return absl::OkStatus();
  }

  const std::string_view packed_;
  const std::string& name_;
  const InputOptions& options_;
  std::string method_ = "packed";
  std::string member_;
};

}  // namespace

std::string_view WithoutCompressionSuffix(std::string_view path) {
  const Compression* compression = CompressionOf(path);
  return path.substr(0, path.size() - (compression != nullptr ? compression->suffix.size() : 0));
}

absl::StatusOr<std::optional<Unpacked>> Unpack(std::string_view bytes, const std::string& name,
                                               const InputOptions& options) {
  const uint64_t limit = UnpackLimit(bytes.size());
  const uint64_t likely = std::min(kUsualUnpackRatio * bytes.size(), limit / 4);
  const uint64_t usual = std::max(kUsualUnpackedBytes, likely);
  Unpacker unpacker(bytes, name, options);
  std::string text;
  uint64_t size = 0;
  KNASTER_ASSIGN_OR_RETURN(const bool is_packed, unpacker.Run([&](std::string_view piece) {
    // Pages that stay untouched cost nothing.
    if (size == 0) ReserveHugePages(text, likely + Input::kPaddingBytes);
    size += piece.size();
    if (size <= usual) text += piece;
    if (size <= limit) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrCat(name, ": the ", unpacker.method(),
                                                     " data unpacks to more than its limit of ", limit >> 20,
                                                     " MiB; if that is meant, unpack it first"));
  }));
  if (!is_packed) return std::nullopt;
  if (size > usual) {
    std::string().swap(text);
    ReserveHugePages(text, size + Input::kPaddingBytes);
    const auto keep = [&](std::string_view piece) {
      text += piece;
      return absl::OkStatus();
    };
    KNASTER_RETURN_IF_ERROR(unpacker.Run(keep).status());
  }
  return Unpacked{std::move(text), unpacker.member()};
}

Packer::Packer() : archive_(archive_write_new()) {}

Packer::~Packer() { archive_write_free(archive_); }

std::unique_ptr<Packer> Packer::Open(int descriptor, std::string_view path) {
  const auto restore_locale = UseUtf8Locale();
  std::unique_ptr<Packer> packer(new Packer);
  archive* writer = packer->archive_;
  if (const auto add_filter = CompressionOf(path)->add_filter) {
    add_filter(writer);
    archive_write_set_format_raw(writer);
    // Level 6 would take three times as long, and without a time equal results give equal files.
    archive_write_set_filter_option(writer, "gzip", "compression-level", "3");
    archive_write_set_filter_option(writer, "gzip", "timestamp", nullptr);
  } else {
    archive_write_set_format_zip(writer);
  }
  // Otherwise what goes to a device is padded as for a tape.
  archive_write_set_bytes_in_last_block(writer, 1);
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), archive_entry_free);
  archive_entry_set_pathname(entry.get(), std::filesystem::path(WithoutCompressionSuffix(path)).filename().c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  const bool ok = archive_write_open_fd(writer, descriptor) == ARCHIVE_OK &&
                  archive_write_header(writer, entry.get()) >= ARCHIVE_WARN;
  return packer->Check(ok) ? std::move(packer) : nullptr;
}

bool Packer::Write(std::string_view bytes) {
  // One call takes less than 2 GiB.
  while (!bytes.empty()) {
    const la_ssize_t count = archive_write_data(archive_, bytes.data(), bytes.size());
    if (count <= 0) return Check(false);
    bytes.remove_prefix(count);
  }
  return true;
}

bool Packer::Finish() { return Check(archive_write_close(archive_) == ARCHIVE_OK); }

bool Packer::Check(bool ok) {
  if (!ok) errno = archive_errno(archive_) > 0 ? archive_errno(archive_) : EIO;
  return ok;
}

}  // namespace knaster::formats
