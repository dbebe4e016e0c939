// A section that is a list of records, each of numbers and texts. It has no length in front, so that a record that is
// added at the end changes only the last page, and neither side holds more than a record and a page at a time.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "kernels/device/device.h"
#include "kernels/device/memory_budget.h"
#include "server/storage/sections.h"

namespace knaster::egglog {

class RecordWriter {
 public:
  // Begins the section.
  RecordWriter(storage::SectionWriter& writer, std::string_view name) : writer_(writer) { writer.Begin(name); }
  RecordWriter(const RecordWriter&) = delete;
  RecordWriter& operator=(const RecordWriter&) = delete;
  // Ends it.
  ~RecordWriter();

  template <typename... Fields>
  void Add(const Fields&... fields) {
    (AddField(fields), ...);
    EndRecord();
  }

 private:
  void AddField(uint64_t number);
  void AddField(std::string_view text);
  void AddField(std::span<const uint32_t> numbers) {
    for (const uint32_t number : numbers) AddField(number);
  }
  void EndRecord();

  storage::SectionWriter& writer_;
  std::string record_;
  std::string unwritten_;
};

// A long list is cut into the sections `name`, `name`.1, `name`.2 and so on, and ends at the first that is empty. The
// writer's previous version has the first `kept` records, whose sections are then not written again.
void WriteList(storage::SectionWriter& writer, std::string_view name, uint64_t kept, uint64_t size,
               absl::FunctionRef<void(RecordWriter&, uint64_t index)> add);

class Record {
 public:
  explicit Record(std::string_view bytes) : rest_(bytes) {}

  // False unless the next fields are there, each number fits its type, and each text is UTF-8.
  template <typename... Fields>
  bool Take(Fields&... fields) {
    return (TakeField(fields) && ...);
  }

  // The same for all the fields that are left, with DATA_LOSS for false.
  template <typename... Fields>
  absl::Status TakeRest(Fields&... fields) {
    return Take(fields...) && rest_.empty() ? absl::OkStatus() : absl::DataLossError("a record has the wrong fields");
  }

 private:
  template <typename Number>
  bool TakeField(Number& field) {
    uint64_t number = 0;
    if (!TakeField(number) || number > static_cast<uint64_t>(std::numeric_limits<Number>::max())) return false;
    field = static_cast<Number>(number);
    return true;
  }

  bool TakeField(uint64_t& number);
  bool TakeField(std::string_view& text);

  std::string_view rest_;
};

// Where records come from.
struct RecordSource {
  // A record's texts last until `visit` returns. DATA_LOSS gets the name of the section.
  absl::Status ForEach(std::string_view name, absl::FunctionRef<absl::Status(Record)> visit) const;

  absl::Status ForEachInList(std::string_view name, absl::FunctionRef<absl::Status(Record)> visit) const;

  // For a section that must have exactly one.
  absl::Status ReadOne(std::string_view name, absl::FunctionRef<absl::Status(Record)> visit) const;

  const storage::SectionReader& reader;
  AnyDevice& device;
  MemoryBudget& budget;
};

}  // namespace knaster::egglog
