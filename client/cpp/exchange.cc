#include "client/cpp/exchange.h"

#include <memory>

#include "base/status_macros.h"
#include "client/cpp/parts.h"
#include "client/cpp/retries.h"
#include "google/protobuf/message.h"

namespace knaster::client {
namespace {

using google::protobuf::Message;

absl::Status Receive(Stream& stream, const Message& reply, ReplyJoiner& joiner, const PartHook& on_part, bool& hooked) {
  const std::unique_ptr<Message> part(reply.New());
  while (stream.Read(*part)) {
    if (on_part) {
      hooked = true;
      KNASTER_RETURN_IF_ERROR(on_part(*part));
    }
    KNASTER_RETURN_IF_ERROR(joiner.Add(*part));
    // An empty part is the same bytes in every message type.
    if (joiner.receipt_due()) stream.WriteLast(*std::unique_ptr<Message>(reply.New()));
  }
  KNASTER_RETURN_IF_ERROR(stream.Finish());
  return joiner.Complete();
}

}  // namespace

absl::Status Exchange(const Connection& connection, std::string_view method, Message&& request, Message& reply,
                      const CallOptions& options, absl::Span<const ColumnSink> sinks, const PartHook& on_part) {
  if (connection.attempts() > 1) GiveRequestId(request);
  RequestParts parts(request);
  Retries retries(connection.attempts(), method, options);
  while (true) {
    ReplyJoiner joiner(reply, sinks, options);
    bool hooked = false;
    absl::Status status;
    {
      Stream stream = connection.Prepare(method, retries.OptionsOfAttempt());
      parts.Send(stream, options);
      status = Receive(stream, reply, joiner, on_part, hooked);
    }
    if (status.ok() || hooked || joiner.handed_over()) return status;
    KNASTER_RETURN_IF_ERROR(retries.WaitAfter(status));
  }
}

}  // namespace knaster::client
