#include "server/codec/names.h"

#include <ranges>

#include "server/codec/columns.h"
#include "utf8_validity.h"

namespace knaster::server {
namespace {

using storage::Malformed;
using storage::SectionReader;
using storage::SectionWriter;

// The text follows.
struct StoredName {
  uint32_t id;
  uint32_t length;
};

std::string TailOf(std::string_view name) { return absl::StrCat(name, ".tail"); }

// Keeps all the pages that the previous version has, up to `most`, and says how many.
uint64_t KeepOldPages(SectionWriter& writer, uint64_t most) {
  uint64_t kept = 0;
  for (uint64_t count = std::bit_floor(most); count > 0; count /= 2) {
    if (kept + count <= most && writer.KeepPages(count)) kept += count;
  }
  return kept;
}

// Ends the current section with the entries from `first` to `end`, less their first `skipped` bytes.
void WriteEntries(AnyDevice& device, SectionWriter& writer, std::string_view name, size_t first, size_t end,
                  uint64_t skipped, absl::FunctionRef<NameTable::Entry(size_t)> entry_at) {
  constexpr size_t kEntriesPerPoll = 4096;
  PageCutter pages(writer);
  std::string bytes;
  for (size_t i = first; i < end && (i % kEntriesPerPoll != 0 || KeepWriting(device, writer)); ++i) {
    const NameTable::Entry entry = entry_at(i);
    const StoredName stored{entry.id, static_cast<uint32_t>(entry.name.size())};
    bytes.assign(BytesOf(std::span(&stored, 1))).append(entry.name);
    pages.Append(std::string_view(bytes).substr(std::exchange(skipped, 0)));
  }
  writer.Begin(TailOf(name));
  storage::AddPages(writer, pages.rest());
}

absl::Status ReadEntries(AnyDevice& device, const SectionReader& reader, std::string_view name,
                         absl::FunctionRef<absl::Status(uint32_t, std::string_view)> add) {
  std::string pending;
  const auto consume = [&](std::string_view piece) -> absl::Status {
    std::string_view rest = pending.append(piece);
    for (StoredName stored{}; rest.size() >= sizeof stored; rest.remove_prefix(sizeof stored + stored.length)) {
      std::memcpy(&stored, rest.data(), sizeof stored);
      const auto refuse = [&](std::string_view fault) {
        return Malformed("section ", name, ", at id ", stored.id, ": ", fault);
      };
      if (stored.length > NameTable::kLongestName) return refuse("the name is too long");
      if (rest.size() - sizeof stored < stored.length) break;
      const std::string_view text = rest.substr(sizeof stored, stored.length);
      if (!utf8_range::IsStructurallyValid(text)) return refuse("the name is not UTF-8");
      const absl::Status added = add(stored.id, text);
      KNASTER_RETURN_IF_ERROR(absl::IsInvalidArgument(added) ? refuse(added.message()) : added);
    }
    pending.erase(0, pending.size() - rest.size());
    device.Fail(device.PollStop());
    return device.status();
  };
  KNASTER_RETURN_IF_ERROR(reader.Read(name, consume));
  KNASTER_RETURN_IF_ERROR(reader.Read(TailOf(name), consume));
  return pending.empty() ? absl::OkStatus() : Malformed("section ", name, " ends within a name");
}

}  // namespace

void WriteNames(AnyDevice& device, SectionWriter& writer, std::string_view name, const NameTable& table,
                bool only_grew) {
  const size_t size = table.size();
  if (size == 0) return;
  const auto place_of = [&](size_t entry) { return entry * sizeof(StoredName) + table.TextBytes(entry); };
  writer.Begin(name);
  const uint64_t kept =
      only_grew ? KeepOldPages(writer, place_of(size) / storage::kPageBytes) * storage::kPageBytes : 0;
  const auto entries = std::views::iota(uint32_t{0}, static_cast<uint32_t>(size));
  const size_t first =
      std::ranges::partition_point(entries, [&](size_t entry) { return place_of(entry + 1) <= kept; }) -
      entries.begin();
  WriteEntries(device, writer, name, first, size, kept - place_of(first), [&](size_t i) { return table.At(i); });
}

void WriteNames(AnyDevice& device, SectionWriter& writer, std::string_view name, uint32_t count,
                absl::FunctionRef<std::string(uint32_t id)> name_of) {
  if (count == 0) return;
  writer.Begin(name);
  WriteEntries(device, writer, name, 0, count, 0, [&](uint32_t id) { return NameTable::Entry{id, name_of(id)}; });
}

absl::StatusOr<uint64_t> ReadNames(AnyDevice& device, const SectionReader& reader, std::string_view name,
                                   absl::FunctionRef<absl::Status(std::string_view)> add) {
  uint64_t count = 0;
  KNASTER_RETURN_IF_ERROR(ReadEntries(device, reader, name, [&](uint32_t id, std::string_view text) {
    return id == count++ ? add(text) : absl::InvalidArgumentError("the ids do not count from 0");
  }));
  return count;
}

absl::Status ReadNames(AnyDevice& device, const SectionReader& reader, std::string_view name, NameTable& table) {
  uint32_t id = 0;
  return ReadNames(device, reader, name, [&](std::string_view text) { return table.Add(id++, text); }).status();
}

absl::Status ReadSparseNames(AnyDevice& device, const SectionReader& reader, std::string_view name, uint64_t id_end,
                             NameTable& table) {
  return ReadEntries(device, reader, name, [&](uint32_t id, std::string_view text) {
    return id < id_end ? table.Add(id, text) : absl::InvalidArgumentError("nothing has that id");
  });
}

absl::Status CheckNoneOrAll(std::string_view name, uint64_t count, uint64_t expected) {
  if (count == 0 || count == expected) return absl::OkStatus();
  return Malformed("section ", name, " has ", count, " names, but needs none or ", expected);
}

}  // namespace knaster::server
