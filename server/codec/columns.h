// Columns that are converted on the host, a bounded piece at a time, on their way between a device and a section.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "kernels/device/portable.h"
#include "server/storage/section_io.h"

namespace knaster::server {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie in memory");

template <typename T>
std::string_view BytesOf(std::span<T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

// Also polls for a stop.
inline bool KeepWriting(AnyDevice& device, const storage::SectionWriter& writer) {
  device.Fail(device.PollStop());
  return device.ok() && writer.status().ok();
}

// For the error of a check that uploads pass too: the content is at fault, unless the device is.
inline absl::Status Refusal(const AnyDevice& device, const absl::Status& error) {
  return device.ok() ? storage::Malformed(error.message()) : device.status();
}

// Reads entries of a device's array in blocks, for a caller who mostly asks for neighbours.
template <typename T>
class Window {
 public:
  Window(AnyDevice& device, const T* array, uint64_t size, uint64_t block)
      : device_(device), array_(array), size_(size), block_(block) {}

  // Valid until the next call. Garbage once the device has failed.
  std::span<const T> Get(uint64_t first, uint64_t count) {
    if (first < begin_ || first + count > begin_ + held_.size()) {
      begin_ = first - first % block_;
      held_.resize(std::min(DivideUp(first + count, block_) * block_, size_) - begin_);
      device_.Read(array_ + begin_, std::span(held_));
    }
    return std::span(held_).subspan(first - begin_, count);
  }

  const T& operator[](uint64_t index) { return Get(index, 1)[0]; }

 private:
  AnyDevice& device_;
  const T* array_;
  uint64_t size_;
  uint64_t block_;
  uint64_t begin_ = 0;
  std::vector<T> held_;
};

// Cuts what it is given into full pages of the current section.
class PageCutter {
 public:
  explicit PageCutter(storage::SectionWriter& writer) : writer_(writer) {}

  void Append(std::string_view bytes);
  // Less than a page, which is not yet written.
  std::string_view rest() const { return rest_; }

 private:
  storage::SectionWriter& writer_;
  std::string rest_;
};

// How a column differs from the writer's previous version. By default it is wholly new.
struct Difference {
  uint64_t old_size = 0;
  // Entries below `old_size`, in any order.
  std::vector<uint32_t> changed;
  // The previous version has more entries after those, which are gone.
  bool was_longer = false;
};

// Writes a section of `size` entries, as many to a page as fit, and keeps the pages that did not change. `bytes_of`
// gives `count` entries from `first` on, and is called in ascending order.
void WriteChangedPages(AnyDevice& device, storage::SectionWriter& writer, std::string_view name, size_t entry_bytes,
                       uint64_t size, Difference difference,
                       absl::FunctionRef<std::string_view(uint64_t first, uint64_t count)> bytes_of);

// The same for a device's array, of whose entries `convert(index, entry)` gives the stored form.
template <typename T, typename Convert>
void WriteConverted(AnyDevice& device, storage::SectionWriter& writer, std::string_view name, const T* array,
                    uint64_t size, Difference difference, Convert convert) {
  using Stored = std::invoke_result_t<Convert, uint64_t, const T&>;
  Window<T> window(device, array, size, 1);
  std::vector<Stored> stored;
  WriteChangedPages(device, writer, name, sizeof(Stored), size, std::move(difference),
                    [&](uint64_t first, uint64_t count) {
                      const std::span<const T> entries = window.Get(first, count);
                      stored.resize(count);
                      for (uint64_t i = 0; i < count; ++i) stored[i] = convert(first + i, entries[i]);
                      return BytesOf(std::span(stored));
                    });
}

template <typename T>
void WriteAsItIs(AnyDevice& device, storage::SectionWriter& writer, std::string_view name, const T* array,
                 uint64_t size, Difference difference) {
  WriteConverted(device, writer, name, array, size, std::move(difference),
                 [](uint64_t /*index*/, const T& entry) { return entry; });
}

// Fills `array`, which has room for the whole section. `convert(index, stored, entry)` returns what is wrong with an
// entry, or null.
template <typename Stored, typename T, typename Convert>
absl::Status ReadConverted(AnyDevice& device, const storage::SectionReader& reader, std::string_view name, T* array,
                           Convert convert) {
  std::string pending;
  std::vector<T> entries;
  uint64_t first = 0;
  return reader.Read(name, [&](std::string_view piece) {
    pending.append(piece);
    entries.resize(pending.size() / sizeof(Stored));
    for (size_t i = 0; i < entries.size(); ++i) {
      Stored stored;
      std::memcpy(&stored, pending.data() + i * sizeof stored, sizeof stored);
      if (const char* fault = convert(first + i, stored, entries[i])) {
        return storage::Malformed("entry ", first + i, " of section ", name, " ", fault);
      }
    }
    pending.erase(0, entries.size() * sizeof(Stored));
    device.Fail(device.PollStop());
    device.Write(std::span<const T>(entries), array + first);
    first += entries.size();
    return device.status();
  });
}

}  // namespace knaster::server
