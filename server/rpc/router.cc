#include "server/rpc/router.h"

#include <algorithm>
#include <deque>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "grpcpp/impl/server_callback_handlers.h"
#include "proto/framing.h"
#include "server/rpc/reactor.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using google::protobuf::Message;
using grpc::ByteBuffer;

constexpr size_t kLongestWorkspace = 63;

absl::StatusOr<std::string> WorkspaceOf(const grpc::CallbackServerContext& context) {
  const auto [first, end] = context.client_metadata().equal_range(framing::kWorkspaceHeader);
  if (first == end) return "default";
  if (std::next(first) != end)
    return absl::InvalidArgumentError("the knaster-workspace header is given more than once");
  std::string name(first->second.data(), first->second.size());
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; };
  if (!name.empty() && name.size() <= kLongestWorkspace && absl::ascii_isalnum(name[0]) &&
      std::ranges::all_of(name, allowed)) {
    return name;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(name), " cannot name a workspace: use 1 to ", kLongestWorkspace,
                   " letters, digits, '-', '_' and '.', beginning with a letter or digit"));
}

absl::Status AnswerInstantly(State& state, const Method& method, const grpc::CallbackServerContext& context,
                             ByteBuffer input, ByteBuffer& output) {
  KNASTER_ASSIGN_OR_RETURN(const std::string workspace, WorkspaceOf(context));
  const std::unique_ptr<Message> request(method.request->New());
  const std::unique_ptr<Message> response(method.response->New());
  KNASTER_RETURN_IF_ERROR(Parse(input, *request));
  KNASTER_RETURN_IF_ERROR(method.answer_instantly(state, workspace, *request, *response));
  return Serialize(*response, output);
}

// Memory that the budgets do not count, such as protobuf's, can still run out. That fails one call, not the daemon.
absl::Status ServeOrRefuse(State& state, const Method& method, const std::string& workspace, Channel& channel) {
  try {
    return Serve(state, method, workspace, channel);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the host ran out of memory");
  }
}

Reactor* StartCall(const Router& router, const Method& method, grpc::CallbackServerContext& context) {
  const std::shared_ptr<Reactor> reactor = Reactor::Start(context, router.idle_time);
  const absl::StatusOr<std::string> workspace = WorkspaceOf(context);
  const absl::Status started = !workspace.ok()
                                   ? workspace.status()
                                   : router.workers.Start([&state = router.state, &method, reactor, name = *workspace] {
                                       reactor->End(ServeOrRefuse(state, method, name, *reactor));
                                     });
  if (!started.ok()) reactor->End(started);
  return reactor.get();
}

// Registers methods as generated code does. On the wire a unary call is a stream of one message each way.
class RoutedService final : public grpc::Service {
 public:
  RoutedService(const Router& router, const std::vector<Method>& methods) : router_(router), methods_(methods) {
    const google::protobuf::ServiceDescriptor& service = *methods.front().request->GetDescriptor()->file()->service(0);
    CHECK_EQ(methods.size(), static_cast<size_t>(service.method_count())) << service.full_name();
    for (int i = 0; i < service.method_count(); ++i) {
      const auto method = std::ranges::find(methods_, service.method(i)->input_type(),
                                            [](const Method& candidate) { return candidate.request->GetDescriptor(); });
      CHECK(method != methods_.end()) << service.method(i)->full_name();
      Add(i, paths_.emplace_back(absl::StrCat("/", service.full_name(), "/", service.method(i)->name())), *method);
    }
  }

 private:
  void Add(int index, const std::string& path, const Method& method) {
    using grpc::internal::RpcMethod;
    const RpcMethod::RpcType type = method.answer_instantly ? RpcMethod::NORMAL_RPC : RpcMethod::BIDI_STREAMING;
    AddMethod(new grpc::internal::RpcServiceMethod(path.c_str(), type, nullptr));
    if (method.answer_instantly) {
      MarkMethodRawCallback(
          index,
          new grpc::internal::CallbackUnaryHandler<ByteBuffer, ByteBuffer>(
              [this, &method](grpc::CallbackServerContext* context, const ByteBuffer* input, ByteBuffer* output) {
                grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
                reactor->Finish(ToGrpc(AnswerInstantly(router_.state, method, *context, *input, *output)));
                return reactor;
              }));
    } else {
      MarkMethodRawCallback(index, new grpc::internal::CallbackBidiHandler<ByteBuffer, ByteBuffer>(
                                       [this, &method](grpc::CallbackServerContext* context) {
                                         return StartCall(router_, method, *context);
                                       }));
    }
  }

  const Router router_;
  const std::vector<Method> methods_;
  // gRPC keeps pointers into these.
  std::deque<std::string> paths_;
};

}  // namespace

std::unique_ptr<grpc::Service> Router::MakeService(const std::vector<Method>& methods) const {
  return std::make_unique<RoutedService>(*this, methods);
}

}  // namespace knaster::server
