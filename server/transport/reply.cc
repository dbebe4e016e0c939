#include "server/transport/reply.h"

#include <bit>
#include <numeric>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "proto/framing.h"

namespace knaster::server {
namespace {

using google::protobuf::Message;

// What a repeated entry takes on the wire beside a name's text, at most.
constexpr int64_t kEntryBytes = 5;
constexpr int64_t kFloatBytes = sizeof(double);
constexpr uint64_t kIdsAtOnce = 1 << 16;

// On the CPU, gRPC sends straight from the buffer.
absl::Cord CordOf(AnyDevice& device, const SharedBytes& bytes, uint64_t at, uint64_t size) {
  if (device.traits().kind == BackendKind::kCpu) {
    return absl::MakeCordFromExternal({bytes.data() + at, size}, [keep_alive = bytes] {});
  }
  auto copy = std::make_unique_for_overwrite<char[]>(size);
  device.Read(bytes.data() + at, std::span(copy.get(), size));
  const std::string_view view(copy.get(), size);
  return absl::MakeCordFromExternal(view, [keep_alive = std::move(copy)] {});
}

// Null when the message has no such field.
template <typename Submessage>
Submessage* Mutable(Message& message, std::string_view name) {
  const auto [holder, field] = framing::FindField(message, name);
  return field == nullptr ? nullptr : static_cast<Submessage*>(holder->GetReflection()->MutableMessage(holder, field));
}

}  // namespace

std::string Spelling::NameOf(uint32_t id) const {
  std::optional<std::string> name = names != nullptr ? names->NameOf(id) : std::nullopt;
  if (name.has_value()) return *std::move(name);
  if (!first_number.has_value()) return "";
  std::string number = absl::StrCat(uint64_t{id} + *first_number);
  return names != nullptr ? names->FreeName(std::move(number)) : number;
}

void Reply::AddColumn(std::string path, SharedBytes bytes) {
  if (const uint64_t size = bytes.size(); size > 0)
    fields_.push_back({std::move(path), Form::kColumn, size, std::move(bytes)});
}

void Reply::AddValues(std::string path, SharedBytes ids) {
  const uint64_t count = ids.size() / sizeof(uint32_t);
  if (count > 0) fields_.push_back({std::move(path), Form::kValues, count, std::move(ids)});
}

void Reply::AddNames(std::string path, SharedBytes ids, Spelling spelling) {
  const uint64_t count = ids.size() / sizeof(uint32_t);
  if (count > 0) fields_.push_back({std::move(path), Form::kNames, count, std::move(ids), std::move(spelling)});
}

void Reply::AddAllNames(std::string path, std::shared_ptr<const NameTable> names) {
  const uint64_t count = names->size();
  if (count > 0) fields_.push_back({std::move(path), Form::kNames, count, {}, {std::move(names)}});
}

void Reply::AddFloats(std::string path, SharedBytes values) {
  const uint64_t count = values.size() / sizeof(double);
  if (count > 0) fields_.push_back({std::move(path), Form::kFloats, count, std::move(values)});
}

void Reply::AddTexts(std::string path, SharedBytes keys, Speller speller) {
  const uint64_t count = keys.size() / sizeof(uint64_t);
  if (count > 0) fields_.push_back({std::move(path), Form::kTexts, count, std::move(keys), {}, std::move(speller)});
}

void Reply::AddTexts(std::string path, uint64_t count, Speller speller) {
  if (count > 0) fields_.push_back({std::move(path), Form::kTexts, count, {}, {}, std::move(speller)});
}

void Reply::AddPairTexts(std::string path, SharedBytes high, SharedBytes low, Speller speller) {
  const uint64_t count = high.size() / sizeof(uint32_t);
  if (count == 0) return;
  fields_.push_back({std::move(path), Form::kTexts, count, std::move(high), {}, std::move(speller), std::move(low)});
}

absl::Status Reply::PostTranscript(Channel& channel) const {
  if (transcript_ == nullptr) return absl::OkStatus();
  for (const std::string& part : transcript_->parts) {
    KNASTER_RETURN_IF_ERROR(channel.Post(part, transcript_->memory.budget()));
  }
  return absl::OkStatus();
}

uint64_t Reply::held_bytes() const {
  uint64_t bytes = transcript_ != nullptr ? transcript_->memory.bytes() : 0;
  for (const Field& field : fields_) bytes += field.bytes.size() + field.low.size();
  return bytes;
}

std::vector<uint64_t> Reply::ReadKeys(AnyDevice& device, const Field& field, uint64_t at) {
  std::vector<uint64_t> keys(std::min(field.length - at, kIdsAtOnce));
  if (field.low.size() > 0) {
    std::vector<uint32_t> halves(keys.size());
    for (const SharedBytes* ids : {&field.bytes, &field.low}) {
      device.Read(reinterpret_cast<const uint32_t*>(ids->data()) + at, std::span(halves));
      for (size_t i = 0; i < keys.size(); ++i) keys[i] = keys[i] << 32 | halves[i];
    }
  } else if (field.bytes.size() > 0) {
    device.Read(reinterpret_cast<const uint64_t*>(field.bytes.data()) + at, std::span(keys));
  }
  return keys;
}

uint64_t Reply::Fill(AnyDevice& device, const Field& field, uint64_t at, int64_t& room, Message& part) {
  const auto [holder, descriptor] = framing::FindField(part, field.path);
  const google::protobuf::Reflection& reflection = *holder->GetReflection();
  if (field.form == Form::kColumn) {
    // Whole entries of any width, for clients that take each part as it comes.
    const uint64_t size = std::min<uint64_t>(field.length - at, (room + 7) / 8 * 8);
    absl::Cord column = reflection.GetCord(*holder, descriptor);
    column.Append(CordOf(device, field.bytes, at, size));
    reflection.SetString(holder, descriptor, column);
    room = at + size < field.length ? 0 : room - static_cast<int64_t>(size);
    return at + size;
  }
  if (field.form == Form::kFloats || field.form == Form::kTexts) {
    const std::vector<uint64_t> keys = ReadKeys(device, field, at);
    if (!device.ok()) return field.length;
    for (auto key = keys.begin(); key != keys.end() && room > 0; ++key, ++at) {
      if (field.form == Form::kFloats) {
        reflection.AddDouble(holder, descriptor, std::bit_cast<double>(*key));
        room -= kFloatBytes;
      } else {
        std::string text = field.speller(at, *key);
        room -= static_cast<int64_t>(text.size()) + kEntryBytes;
        if (descriptor->message_type() == nullptr) {
          reflection.AddString(holder, descriptor, std::move(text));
        } else if (!reflection.AddMessage(holder, descriptor)->ParseFromString(text)) {
          device.Fail(absl::InternalError(absl::StrCat("an entry of ", field.path, " is no message")));
        }
      }
    }
    return at;
  }
  std::vector<uint32_t> ids(std::min(field.length - at, kIdsAtOnce));
  if (field.bytes.size() == 0) {
    std::iota(ids.begin(), ids.end(), at);
  } else {
    device.Read(reinterpret_cast<const uint32_t*>(field.bytes.data()) + at, std::span(ids));
  }
  for (const uint32_t id : ids) {
    if (room <= 0) break;
    if (descriptor->enum_type() != nullptr) {
      reflection.AddEnumValue(holder, descriptor, static_cast<int>(id));
    } else if (field.form == Form::kValues) {
      reflection.AddUInt32(holder, descriptor, id);
    } else {
      std::string name = field.spelling.NameOf(id);
      room -= static_cast<int64_t>(name.size());
      reflection.AddString(holder, descriptor, std::move(name));
    }
    room -= kEntryBytes;
    ++at;
  }
  return at;
}

void Reply::FillWhole(AnyDevice& device, Message& message) const {
  for (const Field& field : fields_) {
    for (uint64_t at = 0; at < field.length && device.ok();) {
      int64_t room = framing::kPartBytes;
      at = Fill(device, field, at, room, message);
    }
  }
}

absl::Status Reply::Send(AnyDevice& device, Channel& channel, absl::FunctionRef<v1::Statistics()> statistics) {
  const std::unique_ptr<Message> part(head_->New());
  part->MergeFrom(*head_);
  KNASTER_RETURN_IF_ERROR(stream_.produce ? SendStream(device, channel, *part) : SendFields(device, channel, *part));
  if (auto* target = Mutable<v1::Statistics>(*part, "statistics")) *target = statistics();
  return channel.Write(*part, true);
}

absl::Status Reply::SendFields(AnyDevice& device, Channel& channel, Message& part) const {
  auto field = fields_.begin();
  uint64_t at = 0;
  for (bool first = true;; first = false) {
    for (int64_t room = framing::kPartBytes; room > 0 && field != fields_.end();) {
      at = Fill(device, *field, at, room, part);
      if (at == field->length) {
        ++field;
        at = 0;
      }
    }
    if (!device.ok() || field == fields_.end()) return device.status();
    v1::Framing& framing = *Mutable<v1::Framing>(part, "framing");
    framing.set_more(true);
    for (const Field& declared : fields_) {
      if (first && declared.form == Form::kColumn) (*framing.mutable_column_bytes())[declared.path] += declared.length;
    }
    KNASTER_RETURN_IF_ERROR(channel.Write(part, false));
    part.Clear();
  }
}

absl::Status Reply::SendStream(AnyDevice& device, Channel& channel, Message& part) {
  if (stream_.size > framing::kPartBytes) {
    (*Mutable<v1::Framing>(part, "framing")->mutable_column_bytes())[stream_.path] = stream_.size;
  }
  std::string pending;
  const auto put_pending = [&] {
    const auto [holder, descriptor] = framing::FindField(part, stream_.path);
    holder->GetReflection()->SetString(holder, descriptor, absl::Cord(std::exchange(pending, {})));
  };
  KNASTER_RETURN_IF_ERROR(stream_.produce(device, [&](std::string_view bytes) {
    while (!bytes.empty()) {
      if (pending.size() == framing::kPartBytes) {
        put_pending();
        Mutable<v1::Framing>(part, "framing")->set_more(true);
        KNASTER_RETURN_IF_ERROR(channel.Write(part, false));
        part.Clear();
      }
      pending.reserve(std::min<uint64_t>(framing::kPartBytes, stream_.size));
      const std::string_view taken = bytes.substr(0, framing::kPartBytes - pending.size());
      pending.append(taken);
      bytes.remove_prefix(taken.size());
    }
    return absl::OkStatus();
  }));
  put_pending();
  stream_ = {};
  return absl::OkStatus();
}

}  // namespace knaster::server
