#include "tests/fuzz/messages.h"

#include <cstring>
#include <limits>

#include "knaster/v1/common.pb.h"
#include "proto/framing.h"

namespace knaster::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kOddReals[] = {0,     -0.0, -1,        0.5,        1e-300,
                                1e300, 1e18, kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()};

// A field, and for a repeated one an index. Past the end, that stands for a new element.
struct Place {
  Message* holder;
  const FieldDescriptor* field;
  int index = 0;
};

void ListPlaces(Message& message, std::vector<Place>& set, std::vector<Place>& unset) {
  const Reflection& reflection = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    const int count =
        field->is_repeated() ? reflection.FieldSize(message, field) : (reflection.HasField(message, field) ? 1 : 0);
    if (field->is_repeated() || count == 0) unset.push_back({&message, field, count});
    for (int index = 0; index < count; ++index) {
      set.push_back({&message, field, index});
      if (field->message_type() == nullptr) continue;
      ListPlaces(field->is_repeated() ? *reflection.MutableRepeatedMessage(&message, field, index)
                                      : *reflection.MutableMessage(&message, field),
                 set, unset);
    }
  }
}

void MutateColumn(Chance& chance, std::string& bytes) {
  if (chance.OneIn(5)) return chance.MutateBytes(bytes);
  const size_t width = chance.OneIn(5) ? 8 : 4;
  const size_t at = chance.Below(bytes.size() / width + 1) * width;
  if (at + width > bytes.size()) bytes.resize(at + width);
  uint64_t value = 0;
  memcpy(&value, &bytes[at], width);
  value = chance.Number(value);
  memcpy(&bytes[at], &value, width);
  if (chance.OneIn(8)) bytes.erase(at, width);
}

class Mutator {
 public:
  Mutator(Chance& chance, const std::vector<std::string>& words) : chance_(chance), words_(words) {}

  void Mutate(Message& message) {
    std::vector<Place> set;
    std::vector<Place> unset;
    ListPlaces(message, set, unset);
    if (set.empty() || (!unset.empty() && chance_.OneIn(3))) {
      if (!unset.empty()) Change(chance_.Pick(unset));
    } else if (const Place& place = chance_.Pick(set); place.field->message_type() != nullptr || chance_.OneIn(8)) {
      Rearrange(place);
    } else {
      Change(place);
    }
  }

 private:
  void Rearrange(const Place& place) {
    const auto [holder, field, index] = place;
    const Reflection& reflection = *holder->GetReflection();
    if (!field->is_repeated()) return reflection.ClearField(holder, field);
    if (field->message_type() != nullptr && chance_.OneIn(3)) {
      return reflection.AddMessage(holder, field)->CopyFrom(reflection.GetRepeatedMessage(*holder, field, index));
    }
    reflection.SwapElements(holder, field, index, reflection.FieldSize(*holder, field) - 1);
    if (chance_.OneIn(2)) reflection.RemoveLast(holder, field);
  }

  // For the types that reflection has references to repeated fields of.
  template <typename T, typename Get, typename Set, typename Edit>
  static void Update(const Place& place, Get get, Set set, Edit edit) {
    const auto [holder, field, index] = place;
    const Reflection& reflection = *holder->GetReflection();
    if (!field->is_repeated()) return (reflection.*set)(holder, field, edit((reflection.*get)(*holder, field)));
    const auto list = reflection.GetMutableRepeatedFieldRef<T>(holder, field);
    if (index == list.size()) list.Add(T());
    list.Set(index, edit(list.Get(index)));
  }

  template <typename T, typename Get, typename Set>
  void UpdateNumber(const Place& place, Get get, Set set) {
    Update<T>(place, get, set, [&](T old) {
      if constexpr (std::is_floating_point_v<T>) {
        return static_cast<T>(chance_.Pick(kOddReals));
      } else {
        return static_cast<T>(chance_.Number(old));
      }
    });
  }

  std::string NewText(const FieldDescriptor& field, std::string text) {
    if (field.type() == FieldDescriptor::TYPE_BYTES) {
      MutateColumn(chance_, text);
    } else if (text.find(' ') == std::string::npos && !chance_.OneIn(4)) {
      return chance_.Pick(words_);
    } else {
      chance_.MutateToken(text);
    }
    return text;
  }

  void Change(const Place& place) {
    Message* const holder = place.holder;
    const FieldDescriptor* const field = place.field;
    const Reflection& reflection = *holder->GetReflection();
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32:
        return UpdateNumber<int32_t>(place, &Reflection::GetInt32, &Reflection::SetInt32);
      case FieldDescriptor::CPPTYPE_INT64:
        return UpdateNumber<int64_t>(place, &Reflection::GetInt64, &Reflection::SetInt64);
      case FieldDescriptor::CPPTYPE_UINT32:
        return UpdateNumber<uint32_t>(place, &Reflection::GetUInt32, &Reflection::SetUInt32);
      case FieldDescriptor::CPPTYPE_UINT64:
        return UpdateNumber<uint64_t>(place, &Reflection::GetUInt64, &Reflection::SetUInt64);
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return UpdateNumber<double>(place, &Reflection::GetDouble, &Reflection::SetDouble);
      case FieldDescriptor::CPPTYPE_FLOAT:
        return UpdateNumber<float>(place, &Reflection::GetFloat, &Reflection::SetFloat);
      case FieldDescriptor::CPPTYPE_BOOL:
        return Update<bool>(place, &Reflection::GetBool, &Reflection::SetBool, [](bool old) { return !old; });
      case FieldDescriptor::CPPTYPE_ENUM:
        return Update<int32_t>(place, &Reflection::GetEnumValue, &Reflection::SetEnumValue, [&](int32_t) {
          return static_cast<int32_t>(chance_.Below(field->enum_type()->value_count() + 2)) - 1;
        });
      case FieldDescriptor::CPPTYPE_STRING: {
        void (Reflection::* const set)(Message*, const FieldDescriptor*, std::string) const = &Reflection::SetString;
        return Update<std::string>(place, &Reflection::GetString, set,
                                   [&](std::string old) { return NewText(*field, std::move(old)); });
      }
      case FieldDescriptor::CPPTYPE_MESSAGE: {
        Message& added =
            field->is_repeated() ? *reflection.AddMessage(holder, field) : *reflection.MutableMessage(holder, field);
        for (uint64_t left = chance_.Below(3); left > 0; --left) Mutate(added);
      }
    }
  }

  Chance& chance_;
  const std::vector<std::string>& words_;
};

v1::Framing& FramingOf(Message& part) {
  Message* framing = part.GetReflection()->MutableMessage(&part, part.GetDescriptor()->FindFieldByName("framing"));
  return google::protobuf::DownCastMessage<v1::Framing>(*framing);
}

}  // namespace

std::unique_ptr<Message> NewMessage(const google::protobuf::Descriptor& type) {
  return std::unique_ptr<Message>(google::protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New());
}

void MutateMessage(Chance& chance, const std::vector<std::string>& words, Message& message) {
  Mutator(chance, words).Mutate(message);
}

std::vector<std::unique_ptr<Message>> Frame(Chance& chance, const Message& request) {
  std::vector<std::unique_ptr<Message>> parts(2 + chance.Below(2));
  for (std::unique_ptr<Message>& part : parts) part = NewMessage(*request.GetDescriptor());
  parts[0]->CopyFrom(request);
  for (size_t i = 0; i + 1 < parts.size(); ++i) FramingOf(*parts[i]).set_more(true);
  framing::ForEachBulkField(*parts[0], [&](const std::string& path, framing::Field field) {
    const Reflection& reflection = *field.holder->GetReflection();
    const framing::Field later = framing::FindField(*parts[1 + chance.Below(parts.size() - 1)], path);
    if (field.descriptor->is_repeated()) {
      if (chance.OneIn(2)) reflection.SwapFields(field.holder, later.holder, {field.descriptor});
      return;
    }
    const std::string bytes = reflection.GetString(*field.holder, field.descriptor);
    const size_t cut = chance.Below(bytes.size() + 1);
    if (chance.OneIn(2)) (*FramingOf(*parts[0]).mutable_column_bytes())[path] = bytes.size();
    reflection.SetString(field.holder, field.descriptor, bytes.substr(0, cut));
    reflection.SetString(later.holder, later.descriptor, bytes.substr(cut));
  });
  return parts;
}

}  // namespace knaster::fuzz
