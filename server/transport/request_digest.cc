#include "server/transport/request_digest.h"

// For the layout of its state.
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <vector>

namespace knaster::server {

class RequestDigest::Hasher {
 public:
  using Message = google::protobuf::Message;
  using Field = google::protobuf::FieldDescriptor;

  Hasher() { XXH3_128bits_reset(&state_); }

  void AddBytes(std::string_view bytes) { XXH3_128bits_update(&state_, bytes.data(), bytes.size()); }

  // These three go through a buffer, since a request may have millions of short fields.
  void AddNumber(uint64_t number) {
    pending_.append(reinterpret_cast<const char*>(&number), sizeof number);
    if (pending_.size() < kPendingBytes) return;
    AddBytes(pending_);
    pending_.clear();
  }

  void AddText(std::string_view text) {
    AddNumber(text.size());
    pending_.append(text);
  }

  // No message of the API holds one of its own type, which bounds the depth.
  void AddMessage(const Message& message) {
    std::vector<const Field*> fields;
    message.GetReflection()->ListFields(message, &fields);
    AddNumber(fields.size());
    for (const Field* field : fields) {
      AddNumber(field->number());
      if (!field->is_repeated()) {
        AddValue(message, *field, kSingular);
        continue;
      }
      const int count = message.GetReflection()->FieldSize(message, field);
      AddNumber(count);
      if (field->is_map()) {
        AddMap(message, *field, count);
      } else {
        for (int index = 0; index < count; ++index) AddValue(message, *field, index);
      }
    }
  }

  std::string Finish() {
    AddBytes(pending_);
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(&state_));
    return {std::begin(digest.digest), std::end(digest.digest)};
  }

 private:
  static constexpr size_t kPendingBytes = 16 << 10;
  static constexpr int kSingular = -1;

  // In order of their keys, which are strings in every map of the API.
  void AddMap(const Message& message, const Field& field, int count) {
    std::map<std::string, const Message*> entries;
    for (int index = 0; index < count; ++index) {
      const Message& entry = message.GetReflection()->GetRepeatedMessage(message, &field, index);
      entries.emplace(entry.GetReflection()->GetString(entry, field.message_type()->map_key()), &entry);
    }
    for (const auto& [key, entry] : entries) {
      AddText(key);
      AddValue(*entry, *field.message_type()->map_value(), kSingular);
    }
  }

  void AddValue(const Message& message, const Field& field, int index) {
    using google::protobuf::Reflection;
    const Reflection& reflection = *message.GetReflection();
    const auto get = [&](auto singular, auto repeated) {
      return index == kSingular ? (reflection.*singular)(message, &field)
                                : (reflection.*repeated)(message, &field, index);
    };
    std::string copy;
    switch (field.cpp_type()) {
      case Field::CPPTYPE_INT32:
        return AddNumber(get(&Reflection::GetInt32, &Reflection::GetRepeatedInt32));
      case Field::CPPTYPE_INT64:
        return AddNumber(get(&Reflection::GetInt64, &Reflection::GetRepeatedInt64));
      case Field::CPPTYPE_UINT32:
        return AddNumber(get(&Reflection::GetUInt32, &Reflection::GetRepeatedUInt32));
      case Field::CPPTYPE_UINT64:
        return AddNumber(get(&Reflection::GetUInt64, &Reflection::GetRepeatedUInt64));
      case Field::CPPTYPE_BOOL:
        return AddNumber(get(&Reflection::GetBool, &Reflection::GetRepeatedBool) ? 1 : 0);
      case Field::CPPTYPE_ENUM:
        return AddNumber(get(&Reflection::GetEnumValue, &Reflection::GetRepeatedEnumValue));
      case Field::CPPTYPE_FLOAT:
        return AddNumber(std::bit_cast<uint32_t>(get(&Reflection::GetFloat, &Reflection::GetRepeatedFloat)));
      case Field::CPPTYPE_DOUBLE:
        return AddNumber(std::bit_cast<uint64_t>(get(&Reflection::GetDouble, &Reflection::GetRepeatedDouble)));
      case Field::CPPTYPE_STRING:
        return AddText(index == kSingular ? reflection.GetStringReference(message, &field, &copy)
                                          : reflection.GetRepeatedStringReference(message, &field, index, &copy));
      case Field::CPPTYPE_MESSAGE:
        return AddMessage(index == kSingular ? reflection.GetMessage(message, &field)
                                             : reflection.GetRepeatedMessage(message, &field, index));
    }
  }

  XXH3_state_t state_{};
  std::string pending_;
};

RequestDigest::RequestDigest() = default;
RequestDigest::~RequestDigest() = default;

void RequestDigest::AddToColumn(const std::string& path, const absl::Cord& bytes) {
  std::unique_ptr<Hasher>& hasher = columns_[path];
  if (hasher == nullptr) hasher = std::make_unique<Hasher>();
  for (const std::string_view fragment : bytes.Chunks()) hasher->AddBytes(fragment);
}

std::string RequestDigest::Finish(const google::protobuf::Message& rest) {
  Hasher whole;
  whole.AddText(rest.GetTypeName());
  whole.AddMessage(rest);
  for (const auto& [path, hasher] : columns_) {
    whole.AddText(path);
    whole.AddText(hasher->Finish());
  }
  return whole.Finish();
}

}  // namespace knaster::server
