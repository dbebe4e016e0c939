#include "server/transport/router.h"

#include <algorithm>
#include <deque>

#include "absl/log/check.h"
#include "absl/random/random.h"
#include "grpcpp/impl/server_callback_handlers.h"
#include "proto/call_headers.h"
#include "server/access/admission.h"
#include "server/observe/profiler_range.h"
#include "server/runtime/serve.h"
#include "server/transport/reactor.h"

namespace knaster::server {
namespace {

using google::protobuf::Message;
using grpc::ByteBuffer;

// The hint is spread, so that calls that were refused together do not come back together.
constexpr int kLeastRetryMilliseconds = 100;
constexpr int kMostRetryMilliseconds = 500;

// A call from its headers to its status.
class Visit {
 public:
  Visit(const Router& router, std::string_view method, grpc::CallbackServerContext& context)
      : router_(router), record_{.method = method, .start = absl::Now()} {
    const Headers& headers = context.client_metadata();
    const auto offered = headers.find(call_headers::kRequestId);
    record_.request_id =
        RequestIdFor(offered == headers.end() ? "" : std::string_view(offered->second.data(), offered->second.size()));
    context.AddTrailingMetadata(call_headers::kRequestId, record_.request_id);
    if (router.log.Wants(LogLevel::kError)) record_.peer = context.peer();
    admission_ = Admit(headers, router.tokens);
    record_.workspace = admission_.caller.workspace;
    record_.token_name = admission_.token_name;
    if (router.metrics != nullptr) router.metrics->CallBegan();
  }

  const Admission& admission() const { return admission_; }
  CallRecord& record() { return record_; }
  // The profiler's name for the call, by which it can be found in the log.
  std::string Title() const { return absl::StrCat(record_.method, " ", record_.request_id); }

  absl::Status End(absl::Status status) {
    record_.status = status;
    record_.duration = absl::Now() - record_.start;
    LogCall(router_.log, record_);
    if (router_.metrics != nullptr) router_.metrics->CallEnded(record_);
    return status;
  }

 private:
  const Router& router_;
  CallRecord record_;
  Admission admission_;
};

absl::Status AnswerInstantly(State& state, const Method& method, const Visit& visit, ByteBuffer input,
                             ByteBuffer& output) {
  KNASTER_RETURN_IF_ERROR(visit.admission().status);
  const ProfilerRange range(visit.Title().c_str());
  const std::unique_ptr<Message> request(method.request->New());
  const std::unique_ptr<Message> response(method.response->New());
  KNASTER_RETURN_IF_ERROR(Parse(input, *request));
  KNASTER_RETURN_IF_ERROR(method.answer_instantly(state, visit.admission().caller, *request, *response));
  return Serialize(*response, output);
}

absl::Status ServeOrRefuse(State& state, const Method& method, Visit& visit, Channel& channel) {
  return UnlessOutOfMemory([&] {
    const ProfilerRange range(visit.Title().c_str());
    CallRecord& record = visit.record();
    return Serve(state, method, {record.method, record.request_id, record.token_name}, visit.admission().caller,
                 channel, record.statistics);
  });
}

Reactor* StartCall(const Router& router, const Method& method, std::string_view name,
                   grpc::CallbackServerContext& context) {
  const auto visit = std::make_shared<Visit>(router, name, context);
  const std::shared_ptr<Reactor> reactor = Reactor::Start(context, router.idle_time, router.longest_call_time);
  if (const absl::Status& refusal = visit->admission().status; !refusal.ok()) {
    reactor->End(visit->End(refusal));
    return reactor.get();
  }
  const absl::Status started = router.workers.Start([&router, &method, visit, reactor] {
    const absl::Status status = visit->End(ServeOrRefuse(router.state, method, *visit, *reactor));
    if (!status.ok()) router.after_failure();
    reactor->End(status);
  });
  if (!started.ok()) {
    const int wait = absl::Uniform(absl::InsecureBitGen(), kLeastRetryMilliseconds, kMostRetryMilliseconds);
    context.AddTrailingMetadata(call_headers::kRetryMilliseconds, absl::StrCat(wait));
    visit->record().shed = true;
    reactor->End(visit->End(started));
  }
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
      Add(i, texts_.emplace_back(absl::StrCat("/", service.full_name(), "/", service.method(i)->name())), *method);
    }
  }

 private:
  void Add(int index, const std::string& path, const Method& method) {
    using grpc::internal::RpcMethod;
    const std::string& name = texts_.emplace_back(NameOf(method));
    const RpcMethod::RpcType type = method.answer_instantly ? RpcMethod::NORMAL_RPC : RpcMethod::BIDI_STREAMING;
    AddMethod(new grpc::internal::RpcServiceMethod(path.c_str(), type, nullptr));
    if (method.answer_instantly) {
      MarkMethodRawCallback(
          index,
          new grpc::internal::CallbackUnaryHandler<ByteBuffer, ByteBuffer>(
              [this, &method, &name](grpc::CallbackServerContext* context, const ByteBuffer* input,
                                     ByteBuffer* output) {
                grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
                Visit visit(router_, name, *context);
                reactor->Finish(ToGrpc(visit.End(AnswerInstantly(router_.state, method, visit, *input, *output))));
                return reactor;
              }));
    } else {
      MarkMethodRawCallback(index, new grpc::internal::CallbackBidiHandler<ByteBuffer, ByteBuffer>(
                                       [this, &method, &name](grpc::CallbackServerContext* context) {
                                         return StartCall(router_, method, name, *context);
                                       }));
    }
  }

  const Router router_;
  const std::vector<Method> methods_;
  // gRPC and the records of calls keep pointers into these.
  std::deque<std::string> texts_;
};

}  // namespace

std::string NameOf(const Method& method) {
  const google::protobuf::ServiceDescriptor& service = *method.request->GetDescriptor()->file()->service(0);
  int i = 0;
  while (service.method(i)->input_type() != method.request->GetDescriptor()) CHECK_LT(++i, service.method_count());
  return absl::StrCat(service.name(), "/", service.method(i)->name());
}

std::unique_ptr<grpc::Service> Router::MakeService(const std::vector<Method>& methods) const {
  return std::make_unique<RoutedService>(*this, methods);
}

}  // namespace knaster::server
