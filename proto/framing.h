// What clients and the daemon must agree on to cut a logical message into parts. See common.proto.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "google/protobuf/message.h"

namespace knaster::framing {

inline constexpr char kWorkspaceHeader[] = "knaster-workspace";
inline constexpr char kDefaultAddress[] = "127.0.0.1:7470";

// The payload of one part. A multiple of every element size, and well under gRPC's default limit of 4 MiB.
inline constexpr size_t kPartBytes = size_t{1} << 20;

// The daemon accepts keepalive pings this often, so clients must not send them more often.
inline constexpr int kKeepaliveMilliseconds = 30'000;

// A field and the message that holds it.
struct Field {
  google::protobuf::Message* holder;
  const google::protobuf::FieldDescriptor* descriptor;
};

// Visits each non-empty column and repeated field of `message`, at any depth, with its dotted path. These are the
// fields that may be spread over parts. `framing` is left out. The visitor may clear the field.
void ForEachBulkField(google::protobuf::Message& message, absl::FunctionRef<void(const std::string&, Field)> visit);

// The field at a dotted path, making the messages on the way. `descriptor` is null when there is none.
Field FindField(google::protobuf::Message& message, std::string_view path);

}  // namespace knaster::framing
