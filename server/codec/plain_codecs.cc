// The kinds that are stored as they were uploaded: buffers, programs and regions.
#include "google/protobuf/wire_format_lite.h"
#include "server/codec/columns.h"
#include "server/codec/headers.pb.h"
#include "server/codec/kinds.h"
#include "server/codec/names.h"
#include "server/program/checked_program.h"
#include "server/program/structure.h"

namespace knaster::server {
namespace {

using storage::Malformed;

constexpr std::string_view kBufferHeader = "buffer.header";
constexpr std::string_view kBufferBytes = "buffer.bytes";
constexpr std::string_view kDefinition = "program.definition";
constexpr std::pair<std::string_view, Buffer<uint32_t> regions::Table::*> kRegionColumns[] = {
    {"regions.pattern", &regions::Table::pattern},
    {"regions.start", &regions::Table::start},
    {"regions.end", &regions::Table::end},
};
constexpr std::string_view kPatternNames = "names.patterns";

// An empty node is 2 bytes long, and about 150 once parsed, so those are counted first. All else grows less.
constexpr uint64_t kMostParts = 2 * kMostNodes;
constexpr uint64_t kParsedBytesPerByte = 16;

// The nodes, buffers and parameters of a serialized program.
uint64_t CountParts(std::string_view bytes) {
  using google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  uint64_t parts = 0;
  for (uint32_t tag = input.ReadTag(); tag != 0 && WireFormatLite::SkipField(&input, tag); tag = input.ReadTag()) {
    parts += WireFormatLite::GetTagFieldNumber(tag) <= v1::Program::kNodesFieldNumber;
  }
  return parts;
}

}  // namespace

absl::Status EncodeKind(AnyDevice& device, const BufferImage& image, storage::SectionWriter& writer) {
  stored::BufferHeader header;
  header.set_invalid(image.invalid);
  KNASTER_RETURN_IF_ERROR(storage::WriteMessage(writer, kBufferHeader, header));
  storage::WriteColumn(writer, kBufferBytes, device, *image.bytes);
  return absl::OkStatus();
}

absl::StatusOr<Image> DecodeBuffer(AnyDevice& device, const storage::SectionReader& reader) {
  stored::BufferHeader header;
  KNASTER_RETURN_IF_ERROR(storage::ReadMessage(reader, kBufferHeader, header));
  if (header.invalid() && reader.SizeOf(kBufferBytes) > 0) return Malformed("the buffer is invalid, but has bytes");
  KNASTER_ASSIGN_OR_RETURN(Buffer<uint8_t> bytes, storage::ReadColumn<uint8_t>(reader, kBufferBytes, device));
  return BufferImage{std::make_shared<const Buffer<uint8_t>>(std::move(bytes)), header.invalid()};
}

absl::Status EncodeKind(AnyDevice& /*device*/, const ProgramImage& image, storage::SectionWriter& writer) {
  return storage::WriteMessage(writer, kDefinition, image.program->definition);
}

absl::StatusOr<Image> DecodeProgram(MemoryBudget& host_budget, const storage::SectionReader& reader) {
  const uint64_t size = reader.SizeOf(kDefinition);
  if (size > INT32_MAX) return Malformed("section ", kDefinition, " is longer than any message");
  Reservation parsing(host_budget);
  KNASTER_RETURN_IF_ERROR(parsing.Add(size * kParsedBytesPerByte));
  KNASTER_ASSIGN_OR_RETURN(const std::string bytes, storage::ReadBytes(reader, kDefinition));
  v1::Program definition;
  if (CountParts(bytes) > kMostParts || !definition.ParseFromString(bytes)) {
    return Malformed("section ", kDefinition, " is no program");
  }
  absl::StatusOr<CheckedProgram> checked = CheckProgram(definition);
  if (!checked.ok()) return Malformed(checked.status().message());
  auto memory = std::make_shared<Reservation>(host_budget);
  KNASTER_RETURN_IF_ERROR(memory->Add(checked->size_bytes()));
  return ProgramImage{std::make_shared<const CheckedProgram>(*std::move(checked)), std::move(memory)};
}

absl::Status EncodeKind(AnyDevice& device, const RegionsImage& image, storage::SectionWriter& writer) {
  for (const auto& [name, column] : kRegionColumns) storage::WriteColumn(writer, name, device, (*image.table).*column);
  WriteNames(device, writer, kPatternNames, *image.pattern_names);
  return absl::OkStatus();
}

absl::StatusOr<Image> DecodeRegions(AnyDevice& device, MemoryBudget& host_budget,
                                    const storage::SectionReader& reader) {
  regions::Table table;
  for (const auto& [name, column] : kRegionColumns) {
    KNASTER_ASSIGN_OR_RETURN(table.*column, storage::ReadColumn<uint32_t>(reader, name, device));
    if ((table.*column).size() != table.pattern.size()) return Malformed("section ", name, " needs one entry a row");
  }
  const absl::StatusOr<regions::Widths> widths =
      On(device, [&](auto& own) { return regions::Check(own, table.rows(), "the regions"); });
  if (!widths.ok()) return Refusal(device, widths.status());
  RegionsImage image = NewRegionsImage(host_budget);
  image.table = std::make_shared<const regions::Table>(std::move(table));
  image.widths = *widths;
  KNASTER_RETURN_IF_ERROR(ReadNames(device, reader, kPatternNames, *image.pattern_names));
  return image;
}

}  // namespace knaster::server
