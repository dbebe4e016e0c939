#include "client/cpp/parts.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "knaster/v1/common.pb.h"
#include "proto/framing.h"

namespace knaster::client {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// The most that a tag and a varint add to an element of a repeated field.
constexpr size_t kElementOverheadBytes = 7;

// Several lists below this size still fit in one part.
constexpr size_t kLongListBytes = framing::kPartBytes / 4;

// Null for the messages of unary methods.
v1::Framing* MutableFraming(Message& message) {
  const FieldDescriptor* field = message.GetDescriptor()->FindFieldByName("framing");
  if (field == nullptr) return nullptr;
  return google::protobuf::DynamicCastMessage<v1::Framing>(message.GetReflection()->MutableMessage(&message, field));
}

bool OffersReceipt(Message& request) {
  const FieldDescriptor* field = request.GetDescriptor()->FindFieldByName("framing");
  return field != nullptr && request.GetReflection()->HasField(request, field) && MutableFraming(request)->receipt();
}

v1::Framing TakeFraming(Message& message) {
  v1::Framing taken;
  if (v1::Framing* framing = MutableFraming(message); framing != nullptr) {
    taken.Swap(framing);
    message.GetReflection()->ClearField(&message, message.GetDescriptor()->FindFieldByName("framing"));
  }
  return taken;
}

absl::Cord TakeColumn(framing::Field field) {
  absl::Cord column = field.holder->GetReflection()->GetCord(*field.holder, field.descriptor);
  field.holder->GetReflection()->ClearField(field.holder, field.descriptor);
  return column;
}

void Report(const CallOptions& options, Progress::Direction direction, uint64_t done, uint64_t total) {
  if (options.on_progress) options.on_progress({direction, done, total == 0 ? 0 : std::max(done, total)});
}

}  // namespace

// A column or repeated field, taken out of a request and handed out a part at a time.
class RequestParts::BulkField {
 public:
  static bool ShouldCut(framing::Field field) {
    const FieldDescriptor::CppType type = field.descriptor->cpp_type();
    if (type == FieldDescriptor::CPPTYPE_STRING || type == FieldDescriptor::CPPTYPE_UINT32) return true;
    if (type != FieldDescriptor::CPPTYPE_MESSAGE || field.descriptor->is_map()) return false;
    // A short list of messages may say what the columns are for, so it stays in the first part.
    size_t bytes = 0;
    const google::protobuf::Reflection& reflection = *field.holder->GetReflection();
    for (int i = reflection.FieldSize(*field.holder, field.descriptor); i-- > 0 && bytes <= kLongListBytes;) {
      bytes += kElementOverheadBytes + reflection.GetRepeatedMessage(*field.holder, field.descriptor, i).ByteSizeLong();
    }
    return bytes > kLongListBytes;
  }

  BulkField(std::string path, framing::Field field) : path_(std::move(path)) {
    if (!field.descriptor->is_repeated()) {
      column_ = TakeColumn(field);
      return;
    }
    elements_.reset(field.holder->New());
    element_count_ = field.holder->GetReflection()->FieldSize(*field.holder, field.descriptor);
    field.holder->GetReflection()->SwapFields(field.holder, elements_.get(), {field.descriptor});
  }

  void Announce(v1::Framing& framing) const {
    if (!column_.empty()) (*framing.mutable_column_bytes())[path_] = column_.size();
  }

  void Rewind() {
    unsent_ = column_;
    next_element_ = 0;
  }

  bool empty() const { return unsent_.empty() && next_element_ == element_count_; }

  void FillPart(Message& part) {
    const auto [holder, field] = framing::FindField(part, path_);
    const google::protobuf::Reflection& reflection = *holder->GetReflection();
    if (!field->is_repeated()) {
      const size_t size = std::min(unsent_.size(), framing::kPartBytes);
      reflection.SetString(holder, field, unsent_.Subcord(0, size));
      unsent_.RemovePrefix(size);
      return;
    }
    for (size_t bytes = 0; !empty() && bytes < framing::kPartBytes; ++next_element_) {
      const bool is_first = bytes == 0;
      bytes += kElementOverheadBytes;
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT32) {
        reflection.AddUInt32(holder, field, reflection.GetRepeatedUInt32(*elements_, field, next_element_));
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
        const Message& element = reflection.GetRepeatedMessage(*elements_, field, next_element_);
        bytes += element.ByteSizeLong();
        // A long one may need a whole part.
        if (!is_first && bytes > framing::kPartBytes) return;
        reflection.AddMessage(holder, field)->CopyFrom(element);
      } else {
        std::string text = reflection.GetRepeatedString(*elements_, field, next_element_);
        bytes += text.size();
        reflection.AddString(holder, field, std::move(text));
      }
    }
  }

 private:
  std::string path_;
  absl::Cord column_;
  absl::Cord unsent_;
  std::unique_ptr<Message> elements_;
  int element_count_ = 0;
  int next_element_ = 0;
};

RequestParts::RequestParts(Message& request)
    : first_part_(request), total_bytes_(request.ByteSizeLong()), with_receipt_(OffersReceipt(request)) {
  v1::Framing* framing = total_bytes_ > framing::kPartBytes ? MutableFraming(request) : nullptr;
  if (framing == nullptr) return;
  // The first part has no bulk, so that a refusal comes before much was sent.
  framing::ForEachBulkField(request, [&](const std::string& path, framing::Field field) {
    if (BulkField::ShouldCut(field)) fields_.emplace_back(path, field).Announce(*framing);
  });
  framing->set_more(!fields_.empty());
  framing->set_receipt(with_receipt_ && fields_.empty());
}

RequestParts::~RequestParts() = default;

void RequestParts::Send(Stream& stream, const CallOptions& options) {
  const auto write = [&](const Message& part, bool last) {
    return last && !with_receipt_ ? stream.WriteLast(part) : stream.Write(part);
  };
  if (!write(first_part_, fields_.empty()) || fields_.empty()) return;
  const std::unique_ptr<Message> part(first_part_.New());
  uint64_t sent = 0;
  for (BulkField& field : fields_) {
    for (field.Rewind(); !field.empty();) {
      part->Clear();
      field.FillPart(*part);
      const bool last = field.empty() && &field == &fields_.back();
      MutableFraming(*part)->set_more(!last);
      MutableFraming(*part)->set_receipt(last && with_receipt_);
      if (!write(*part, last)) return;
      sent += part->ByteSizeLong();
      Report(options, Progress::Direction::kSending, last ? total_bytes_ : std::min(sent, total_bytes_), total_bytes_);
    }
  }
}

ReplyJoiner::ReplyJoiner(Message& reply, absl::Span<const ColumnSink> sinks, const CallOptions& options)
    : reply_(reply), sinks_(sinks), options_(options) {
  reply_.Clear();
  for (const ColumnSink& sink : sinks_) {
    if (sink.restart) sink.restart();
  }
}

absl::Status ReplyJoiner::Add(Message& part) {
  const v1::Framing framing = TakeFraming(part);
  more_ = framing.more();
  receipt_due_ = framing.receipt();
  KNASTER_RETURN_IF_ERROR(Expect(framing));
  absl::Status status;
  framing::ForEachBulkField(part, [&](const std::string& path, framing::Field field) {
    if (status.ok() && !field.descriptor->is_repeated()) status = Append(path, TakeColumn(field));
  });
  KNASTER_RETURN_IF_ERROR(status);
  if (parts_++ == 0) {
    reply_.GetReflection()->Swap(&reply_, &part);
  } else {
    reply_.MergeFrom(part);
  }
  if (more_ || parts_ > 1) Report(options_, Progress::Direction::kReceiving, received_bytes_, expected_bytes_);
  return absl::OkStatus();
}

absl::Status ReplyJoiner::Complete() {
  if (more_) return absl::DataLossError("the reply was cut off");
  for (const auto& [path, column] : columns_) {
    if (column.expected_bytes.has_value() && *column.expected_bytes != column.received_bytes) {
      return absl::DataLossError(absl::StrCat("the reply announced ", *column.expected_bytes, " bytes of ", path,
                                              " but had ", column.received_bytes));
    }
    if (column.joined.empty()) continue;
    const auto [holder, field] = framing::FindField(reply_, path);
    holder->GetReflection()->SetString(holder, field, column.joined);
  }
  return absl::OkStatus();
}

const ColumnSink* ReplyJoiner::SinkFor(std::string_view path) const {
  const auto* sink = std::ranges::find(sinks_, path, &ColumnSink::path);
  return sink == sinks_.end() ? nullptr : sink;
}

absl::Status ReplyJoiner::Expect(const v1::Framing& framing) {
  for (const auto& [path, bytes] : framing.column_bytes()) {
    // A later release may send columns that this one does not know, and protobuf skips those.
    if (framing::FindField(*std::unique_ptr<Message>(reply_.New()), path).descriptor == nullptr) continue;
    columns_[path].expected_bytes = bytes;
    expected_bytes_ += bytes;
    const ColumnSink* sink = SinkFor(path);
    if (sink != nullptr && sink->expect) KNASTER_RETURN_IF_ERROR(sink->expect(bytes));
  }
  return absl::OkStatus();
}

absl::Status ReplyJoiner::Append(const std::string& path, absl::Cord bytes) {
  Column& column = columns_[path];
  column.received_bytes += bytes.size();
  received_bytes_ += bytes.size();
  if (const ColumnSink* sink = SinkFor(path); sink != nullptr) {
    handed_over_ = handed_over_ || sink->restart == nullptr;
    for (const std::string_view piece : bytes.Chunks()) KNASTER_RETURN_IF_ERROR(sink->append(piece));
  } else {
    column.joined.Append(std::move(bytes));
  }
  return absl::OkStatus();
}

}  // namespace knaster::client
