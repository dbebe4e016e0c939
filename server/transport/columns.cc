#include "server/transport/columns.h"

#include <memory>

#include "base/status_macros.h"
#include "knaster/v1/common.pb.h"
#include "proto/framing.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// A request this small is not charged, so that a daemon at its memory limit can still be told to delete.
constexpr uint64_t kUnchargedBytes = 16 << 10;

bool IsColumn(const FieldDescriptor* field) { return field != nullptr && field->type() == FieldDescriptor::TYPE_BYTES; }

v1::Framing TakeFraming(Message& part) {
  v1::Framing taken;
  if (const auto [holder, field] = framing::FindField(part, "framing"); field != nullptr) {
    taken.MergeFrom(holder->GetReflection()->GetMessage(*holder, field));
    holder->GetReflection()->ClearField(holder, field);
  }
  return taken;
}

}  // namespace

absl::Status Columns::Receive(RequestParts& parts, Message& part, Message& request, RequestDigest* digest) {
  uint64_t other_bytes = 0;
  for (bool first = true, more = true; more; first = false) {
    if (!first) {
      KNASTER_RETURN_IF_ERROR(parts.ReadRequired(part, "the stream was cut off: its last part set framing.more"));
    }
    const v1::Framing framing = TakeFraming(part);
    more = framing.more();
    offers_receipt_ = framing.receipt();
    if (!first && !framing.column_bytes().empty()) {
      return absl::InvalidArgumentError("framing.column_bytes belongs in the first part");
    }
    uint64_t declared = 0;
    for (const auto& [path, size] : framing.column_bytes()) {
      KNASTER_RETURN_IF_ERROR(Declare(request, path, size));
      parts.Expect(declared += size);
    }
    framing::ForEachBulkField(part, [&](const std::string& path, framing::Field field) {
      if (!IsColumn(field.descriptor) || !device_->ok()) return;
      const absl::Cord bytes = field.holder->GetReflection()->GetCord(*field.holder, field.descriptor);
      if (digest != nullptr) digest->AddToColumn(path, bytes);
      device_->Fail(Append(path, bytes, first && !more));
      field.holder->GetReflection()->ClearField(field.holder, field.descriptor);
    });
    KNASTER_RETURN_IF_ERROR(device_->status());

    const uint64_t size = part.SpaceUsedLong();
    other_bytes += size;
    if (other_bytes > kUnchargedBytes) KNASTER_RETURN_IF_ERROR(other_bytes_.Add(size));
    if (other_bytes > kMostOtherBytes) {
      return absl::ResourceExhaustedError(absl::StrCat("a request's names and values take at most ", kMostOtherBytes,
                                                       " bytes of memory; send ids as packed columns"));
    }
    request.MergeFrom(part);
  }
  if (!offers_receipt_) {
    KNASTER_ASSIGN_OR_RETURN(const bool surplus, parts.HasSurplus(part));
    if (surplus) return absl::InvalidArgumentError("a part followed one that did not set framing.more");
  }
  return Complete();
}

absl::Status Columns::Declare(const Message& request, const std::string& path, uint64_t size) {
  if (const std::unique_ptr<Message> blank(request.New()); !IsColumn(framing::FindField(*blank, path).descriptor)) {
    return absl::InvalidArgumentError(
        absl::StrCat("framing.column_bytes names ", Quote(path), ", which is no column of ", request.GetTypeName()));
  }
  Column& column = columns_[path];
  column.declared = size;
  if (spool_ != nullptr) return spool_->Expect(size);
  column.bytes = device_->Allocate<uint8_t>(size);
  return device_->status();
}

absl::Status Columns::Append(const std::string& path, const absl::Cord& bytes, bool is_only_part) {
  Column& column = columns_[path];
  const uint64_t size = column.size + bytes.size();
  if (size > column.declared.value_or(size)) {
    return absl::InvalidArgumentError(absl::StrCat(path, " is longer than the ", column.declared.value_or(0),
                                                   " bytes that framing.column_bytes declares"));
  }
  storage::Medium* medium = spool_.get();
  if (medium == nullptr && !column.declared.has_value() && !is_only_part) {
    if (column.gathered == nullptr) column.gathered = std::make_unique<storage::HostMemory>(host_);
    medium = column.gathered.get();
  }
  if (medium == nullptr) device_->Grow(column.bytes, column.size, size);
  KNASTER_RETURN_IF_ERROR(device_->status());
  for (const std::string_view fragment : bytes.Chunks()) {
    if (medium != nullptr) {
      KNASTER_RETURN_IF_ERROR(medium->Write(column.size, fragment));
    } else {
      device_->Write(std::span(fragment), reinterpret_cast<char*>(column.bytes.data()) + column.size);
    }
    column.size += fragment.size();
  }
  total_bytes_ += bytes.size();
  return absl::OkStatus();
}

absl::Status Columns::Complete() {
  for (auto& [path, column] : columns_) {
    if (column.gathered != nullptr) {
      column.bytes = std::move(*column.gathered).Release();
      if (&device_->backend() != &host_) device_->TakeOver(column.bytes);
    }
    if (const uint64_t declared = column.declared.value_or(0); column.size < declared) {
      return absl::InvalidArgumentError(absl::StrCat("the stream was cut off: ", path, " has ", column.size, " of the ",
                                                     declared, " bytes that framing.column_bytes declares"));
    }
  }
  return device_->status();
}

void Columns::MoveTo(AnyDevice& device) {
  device_ = &device;
  for (auto& [path, column] : columns_) device.TakeOver(column.bytes);
}

Buffer<uint8_t> Columns::TakeBytes(const std::string& path, size_t item_bytes) {
  auto node = columns_.extract(path);
  if (node.empty()) return {};
  Column& column = node.mapped();
  if (column.size % item_bytes != 0) {
    device_->Fail(absl::InvalidArgumentError(absl::StrCat(
        path, " has ", column.size, " bytes, which is not a whole number of ", item_bytes, "-byte entries")));
  }
  if (column.size == 0) return {};
  // A column that grew as it came has slack, which an image would keep for good.
  const bool has_slack = column.bytes.allocated_bytes() > column.size + column.size / 16;
  return has_slack ? device_->Clone(column.bytes) : std::move(column.bytes);
}

}  // namespace knaster::server
