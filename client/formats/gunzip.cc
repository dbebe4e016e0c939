#include "client/formats/gunzip.h"

#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "base/huge_pages.h"
#include "base/status_macros.h"

namespace knaster::formats {
namespace {

constexpr unsigned kInflateBytes = 1 << 18;

// Tables and JSON shrink by 3 to 30 times, and gzip can reach 1,000.
constexpr uint64_t kMostUnpackRatio = 100;
constexpr uint64_t kAlwaysUnpackedBytes = uint64_t{512} << 20;

// What unpacks to more than both of these is only measured at first, and unpacked again if it is within the limit.
constexpr uint64_t kUsualUnpackRatio = 20;
constexpr uint64_t kUsualUnpackedBytes = uint64_t{64} << 20;

uint64_t UnpackLimit(uint64_t packed_bytes) {
  const uint64_t memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return std::min(std::max(kAlwaysUnpackedBytes, kMostUnpackRatio * packed_bytes), memory / 2);
}

// Not by gzread, which takes a member that is damaged near its start for the end of the file.
absl::Status Inflate(std::string_view packed, const std::string& name, const InputOptions& options,
                     absl::FunctionRef<absl::Status(std::string_view)> consume) {
  constexpr int kOnlyGzip = 16;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kOnlyGzip) != Z_OK) return absl::ErrnoToStatus(ENOMEM, name);
  const absl::Cleanup end_stream = [&] { inflateEnd(&stream); };
  std::vector<char> block(kInflateBytes);
  for (std::string_view rest = packed;;) {
    const auto offered = static_cast<uInt>(std::min<size_t>(rest.size(), kInflateBytes));
    stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = kInflateBytes;
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      return absl::InvalidArgumentError(
          absl::StrCat(name, ": the gzip data is ", result == Z_BUF_ERROR ? "truncated" : "corrupt"));
    }
    KNASTER_RETURN_IF_ERROR(consume({block.data(), kInflateBytes - stream.avail_out}));
    rest.remove_prefix(offered - stream.avail_in);
    if (options.on_progress) options.on_progress(packed.size() - rest.size(), packed.size());
    if (result != Z_STREAM_END) continue;
    // Another member may follow, or the zeros that fill a tape's block.
    if (rest.find_first_not_of('\0') == std::string_view::npos) return absl::OkStatus();
    inflateReset(&stream);
  }
}

}  // namespace

absl::StatusOr<std::string> Gunzip(std::string_view packed, const std::string& name, const InputOptions& options) {
  const uint64_t limit = UnpackLimit(packed.size());
  const uint64_t usual = std::max(kUsualUnpackedBytes, std::min(kUsualUnpackRatio * packed.size(), limit / 4));
  std::string bytes;
  uint64_t size = 0;
  KNASTER_RETURN_IF_ERROR(Inflate(packed, name, options, [&](std::string_view piece) {
    size += piece.size();
    if (size <= usual) bytes += piece;
    if (size <= limit) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrCat(name, ": the gzip data unpacks to more than its limit of ",
                                                     limit >> 20, " MiB; if that is meant, unpack it first"));
  }));
  if (size <= usual) return bytes;

  std::string().swap(bytes);
  ReserveHugePages(bytes, size + Input::kPaddingBytes);
  KNASTER_RETURN_IF_ERROR(Inflate(packed, name, options, [&](std::string_view piece) {
    bytes += piece;
    return absl::OkStatus();
  }));
  return bytes;
}

}  // namespace knaster::formats
