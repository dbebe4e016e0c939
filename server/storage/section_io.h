// Columns and messages as sections.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "google/protobuf/message_lite.h"
#include "kernels/device/device.h"
#include "server/storage/sections.h"

namespace knaster::storage {

// What is read does not follow the format.
template <typename... Pieces>
absl::Status Malformed(const Pieces&... cause) {
  return absl::DataLossError(absl::StrCat(cause...));
}

// These add pages of kPageBytes, and a shorter last one, to the current section.
void AddPages(SectionWriter& writer, std::string_view bytes);
void AddDevicePages(SectionWriter& writer, AnyDevice& device, const void* data, uint64_t bytes);

template <typename T>
void WriteColumn(SectionWriter& writer, std::string_view name, AnyDevice& device, const T* items, uint64_t count) {
  writer.Begin(name);
  AddDevicePages(writer, device, items, count * sizeof(T));
}

template <typename T>
void WriteColumn(SectionWriter& writer, std::string_view name, AnyDevice& device, const Buffer<T>& column) {
  WriteColumn(writer, name, device, column.data(), column.size());
}

// Deterministically, so that an equal message gives equal pages.
absl::Status WriteMessage(SectionWriter& writer, std::string_view name, const google::protobuf::MessageLite& message);

// The number of entries in a section.
absl::StatusOr<uint64_t> CountEntries(const SectionReader& reader, std::string_view name, size_t entry_bytes);

absl::StatusOr<Buffer<uint8_t>> ReadDeviceBytes(const SectionReader& reader, std::string_view name, AnyDevice& device,
                                                size_t item_bytes);

template <typename T>
absl::StatusOr<Buffer<T>> ReadColumn(const SectionReader& reader, std::string_view name, AnyDevice& device) {
  KNASTER_ASSIGN_OR_RETURN(Buffer<uint8_t> bytes, ReadDeviceBytes(reader, name, device, sizeof(T)));
  return std::move(bytes).template As<T>();
}

absl::StatusOr<std::string> ReadBytes(const SectionReader& reader, std::string_view name);
absl::Status ReadMessage(const SectionReader& reader, std::string_view name, google::protobuf::MessageLite& message);

}  // namespace knaster::storage
