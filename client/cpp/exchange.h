// The middle layer of the client: one logical protobuf request out and one logical reply back, whatever their size.
// Use it for a method or field that client.h does not offer.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/types/span.h"
#include "client/cpp/call.h"
#include "client/cpp/connection.h"

namespace google::protobuf {
class Message;
}

namespace knaster::client {

// Takes one column of a reply as it arrives. An error from either function cancels the call and becomes its status.
struct ColumnSink {
  // Dotted, as in "graph.targets".
  std::string path;
  // Optional. Runs before the first piece, if the daemon announces the column's size in bytes.
  std::function<absl::Status(uint64_t)> expect;
  // Pieces come in order. They may be misaligned and may end within a value.
  std::function<absl::Status(std::string_view)> append;
  // Optional. Forgets the pieces so far, before each attempt. Without it, no attempt follows one that gave a piece.
  std::function<void()> restart;
};

// Sees each part of a reply as it arrives, and may take fields out of it. An error ends the call as a sink's does.
// No attempt follows one that showed it a part.
using PartHook = std::function<absl::Status(google::protobuf::Message&)>;

// Calls `method`, such as "/knaster.v1.GraphService/Reach". A large `request` is cut into parts, and failed
// attempts are repeated where that is safe. The reply's parts are joined in `reply`, except for the columns that have a
// sink. If `request` has `framing.receipt`, the receipt is given once `on_part` and the sinks have taken all before it.
absl::Status Exchange(const Connection& connection, std::string_view method, google::protobuf::Message&& request,
                      google::protobuf::Message& reply, const CallOptions& options = {},
                      absl::Span<const ColumnSink> sinks = {}, const PartHook& on_part = nullptr);

// A column that points at `values`, which must stay unchanged until the call that sends it has returned.
template <typename T>
absl::Cord BorrowColumn(absl::Span<const T> values) {
  return absl::MakeCordFromExternal({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}, [] {});
}

}  // namespace knaster::client
