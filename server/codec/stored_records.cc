#include "server/codec/stored_records.h"

#include "google/protobuf/io/coded_stream.h"
#include "kernels/device/portable.h"
#include "server/egglog/syntax/characters.h"
#include "server/storage/section_io.h"

namespace knaster::egglog {
namespace {

using storage::Malformed;

constexpr size_t kLongestNumber = 10;

void AppendNumber(uint64_t number, std::string& bytes) {
  uint8_t digits[kLongestNumber];
  bytes.append(digits, google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(number, digits));
}

bool TakeNumber(std::string_view& bytes, uint64_t& number) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(std::min(bytes.size(), kLongestNumber)));
  if (!input.ReadVarint64(&number)) return false;
  bytes.remove_prefix(input.CurrentPosition());
  return true;
}

// A length, and so many bytes. It takes nothing unless all are there.
bool TakeBytes(std::string_view& bytes, std::string_view& taken) {
  std::string_view rest = bytes;
  uint64_t length = 0;
  if (!TakeNumber(rest, length) || length > rest.size()) return false;
  taken = rest.substr(0, length);
  bytes = rest.substr(length);
  return true;
}

std::string NameOfPart(std::string_view list, uint64_t part) {
  return part == 0 ? std::string(list) : absl::StrCat(list, ".", part);
}

}  // namespace

void WriteList(storage::SectionWriter& writer, std::string_view name, uint64_t kept, uint64_t size,
               absl::FunctionRef<void(RecordWriter&, uint64_t)> add) {
  constexpr uint64_t kRecordsPerPart = 256;
  const uint64_t first = kept >= kRecordsPerPart && writer.KeepSections(name) ? kept / kRecordsPerPart : 0;
  // Kept sections may have parts that are left from a longer list.
  const uint64_t end = DivideUp(size, kRecordsPerPart) + (first > 0);
  for (uint64_t part = first; part < end && writer.status().ok(); ++part) {
    RecordWriter records(writer, NameOfPart(name, part));
    for (uint64_t i = part * kRecordsPerPart; i < std::min((part + 1) * kRecordsPerPart, size); ++i) add(records, i);
  }
}

absl::Status RecordSource::ForEachInList(std::string_view name, absl::FunctionRef<absl::Status(Record)> visit) const {
  for (uint64_t part = 0; reader.SizeOf(NameOfPart(name, part)) > 0; ++part) {
    KNASTER_RETURN_IF_ERROR(ForEach(NameOfPart(name, part), visit));
  }
  return absl::OkStatus();
}

RecordWriter::~RecordWriter() { storage::AddPages(writer_, unwritten_); }

void RecordWriter::AddField(uint64_t number) { AppendNumber(number, record_); }

void RecordWriter::AddField(std::string_view text) {
  AppendNumber(text.size(), record_);
  record_ += text;
}

void RecordWriter::EndRecord() {
  AppendNumber(record_.size(), unwritten_);
  unwritten_ += record_;
  record_.clear();
  const size_t whole_pages = unwritten_.size() / storage::kPageBytes * storage::kPageBytes;
  storage::AddPages(writer_, std::string_view(unwritten_).substr(0, whole_pages));
  unwritten_.erase(0, whole_pages);
}

bool Record::TakeField(uint64_t& number) { return TakeNumber(rest_, number); }

bool Record::TakeField(std::string_view& text) { return TakeBytes(rest_, text) && ValidLength(text) == text.size(); }

absl::Status RecordSource::ForEach(std::string_view name, absl::FunctionRef<absl::Status(Record)> visit) const {
  std::string unread;
  Reservation memory(budget);
  absl::Status status = reader.Read(name, [&](std::string_view piece) {
    KNASTER_RETURN_IF_ERROR(device.PollStop());
    if (unread.size() > memory.bytes()) KNASTER_RETURN_IF_ERROR(memory.Add(unread.size() - memory.bytes()));
    std::string_view rest = unread.append(piece);
    for (std::string_view record; TakeBytes(rest, record);) KNASTER_RETURN_IF_ERROR(visit(Record(record)));
    unread.erase(0, unread.size() - rest.size());
    return absl::OkStatus();
  });
  if (status.ok() && !unread.empty()) status = Malformed("it ends within a record");
  return absl::IsDataLoss(status) ? Malformed("section ", name, ": ", status.message()) : status;
}

absl::Status RecordSource::ReadOne(std::string_view name, absl::FunctionRef<absl::Status(Record)> visit) const {
  uint64_t count = 0;
  KNASTER_RETURN_IF_ERROR(
      ForEach(name, [&](Record record) { return ++count == 1 ? visit(record) : absl::OkStatus(); }));
  return count == 1 ? absl::OkStatus() : Malformed("section ", name, " has ", count, " records instead of one");
}

}  // namespace knaster::egglog
