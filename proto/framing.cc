#include "proto/framing.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace knaster::framing {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

bool IsSubmessage(const FieldDescriptor& field) {
  return field.type() == FieldDescriptor::TYPE_MESSAGE && !field.is_repeated();
}

// The schema has no recursive message, so it bounds the depth.
void Walk(Message& message, const std::string& prefix, absl::FunctionRef<void(const std::string&, Field)> visit) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->is_repeated() || field->type() == FieldDescriptor::TYPE_BYTES) {
      visit(absl::StrCat(prefix, field->name()), {&message, field});
    } else if (IsSubmessage(*field) && field->name() != "framing") {
      Walk(*message.GetReflection()->MutableMessage(&message, field), absl::StrCat(prefix, field->name(), "."), visit);
    }
  }
}

}  // namespace

void ForEachBulkField(Message& message, absl::FunctionRef<void(const std::string&, Field)> visit) {
  Walk(message, "", visit);
}

Field FindField(Message& message, std::string_view path) {
  Field found{&message, nullptr};
  for (const std::string_view name : absl::StrSplit(path, '.')) {
    if (found.descriptor != nullptr) {
      if (!IsSubmessage(*found.descriptor)) return {&message, nullptr};
      found.holder = found.holder->GetReflection()->MutableMessage(found.holder, found.descriptor);
    }
    found.descriptor = found.holder->GetDescriptor()->FindFieldByName(name);
    if (found.descriptor == nullptr) break;
  }
  return found;
}

}  // namespace knaster::framing
