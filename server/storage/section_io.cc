#include "server/storage/section_io.h"

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"

namespace knaster::storage {

void AddPages(SectionWriter& writer, std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += kPageBytes) writer.AddPage(bytes.substr(at, kPageBytes));
}

void AddDevicePages(SectionWriter& writer, AnyDevice& device, const void* data, uint64_t bytes) {
  constexpr uint64_t kBatchBytes = 128 * kPageBytes;
  std::string batch;
  for (uint64_t at = 0; at < bytes && writer.status().ok(); at += kBatchBytes) {
    batch.resize(std::min(kBatchBytes, bytes - at));
    device.Fail(device.PollStop());
    device.Read(static_cast<const char*>(data) + at, std::span(batch));
    if (!device.ok()) return;
    AddPages(writer, batch);
  }
}

absl::Status WriteMessage(SectionWriter& writer, std::string_view name, const google::protobuf::MessageLite& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream output(&stream);
    output.SetSerializationDeterministic(true);
    if (!message.SerializeToCodedStream(&output)) {
      return absl::ResourceExhaustedError(absl::StrCat("section ", name, " would pass its limit of 2 GiB"));
    }
  }
  writer.Begin(name);
  AddPages(writer, bytes);
  return writer.status();
}

absl::StatusOr<uint64_t> CountEntries(const SectionReader& reader, std::string_view name, size_t entry_bytes) {
  const uint64_t bytes = reader.SizeOf(name);
  if (bytes % entry_bytes != 0) return Malformed("section ", name, " ends within an entry");
  return bytes / entry_bytes;
}

absl::StatusOr<Buffer<uint8_t>> ReadDeviceBytes(const SectionReader& reader, std::string_view name, AnyDevice& device,
                                                size_t item_bytes) {
  KNASTER_ASSIGN_OR_RETURN(const uint64_t count, CountEntries(reader, name, item_bytes));
  Buffer<uint8_t> bytes = device.Allocate<uint8_t>(count * item_bytes);
  KNASTER_RETURN_IF_ERROR(device.status());
  char* next = reinterpret_cast<char*>(bytes.data());
  KNASTER_RETURN_IF_ERROR(reader.Read(name, [&](std::string_view piece) {
    device.Fail(device.PollStop());
    device.Write(std::span(piece), next);
    next += piece.size();
    return device.status();
  }));
  return bytes;
}

absl::StatusOr<std::string> ReadBytes(const SectionReader& reader, std::string_view name) {
  std::string bytes;
  bytes.reserve(reader.SizeOf(name));
  KNASTER_RETURN_IF_ERROR(reader.Read(name, [&](std::string_view piece) {
    bytes.append(piece);
    return absl::OkStatus();
  }));
  return bytes;
}

absl::Status ReadMessage(const SectionReader& reader, std::string_view name, google::protobuf::MessageLite& message) {
  KNASTER_ASSIGN_OR_RETURN(const std::string bytes, ReadBytes(reader, name));
  if (!message.ParseFromString(bytes)) return Malformed("section ", name, " is no ", message.GetTypeName());
  return absl::OkStatus();
}

}  // namespace knaster::storage
