// The C++ client's agent. tests/conformance/README.md says what it reads and writes.
#include <iostream>
#include <thread>

#include "absl/synchronization/notification.h"
#include "tests/conformance/agents/cpp/calls.h"

namespace knaster::client::agent {
namespace {

Raw Describe(const absl::Status& status) {
  Out error;
  error("code", absl::StatusCodeToString(status.code()))("message", status.message());
  error("request_id", RequestIdOf(status));
  if (const auto delay = RetryDelayOf(status); delay.has_value()) error("retry_after_ms", ToInt64Milliseconds(*delay));
  return error.Close();
}

absl::StatusOr<Client> Connect(In& in) {
  ConnectOptions options;
  in("address", options.address);
  in("workspace", options.workspace);
  in("device", options.device);
  in("token", options.token);
  in("token_file", options.token_file);
  in("attempts", options.attempts);
  if (in.Has("ca_file")) {
    options.tls = {in.Get<std::string>("ca_file"), in.Get<std::string>("cert_file"), in.Get<std::string>("key_file"),
                   in.Get<std::string>("server_name")};
  }
  return Client::Connect(options);
}

void Answer(Client client, In& line, Out& answer) {
  if (line.Has("workspace")) client = client.InWorkspace(line.Get<std::string>("workspace")).value();
  if (line.Has("device")) client = client.OnDevice(line.Get<std::string>("device")).value();
  uint64_t sent = 0;
  uint64_t received = 0;
  CallOptions call{.on_progress = [&](const Progress& progress) {
    (progress.direction == Progress::Direction::kSending ? sent : received) = progress.bytes_done;
  }};
  if (line.Has("timeout_ms")) call.timeout = absl::Milliseconds(line.Get<int64_t>("timeout_ms"));
  Cancellation cancellation;
  absl::Notification ended;
  std::jthread canceller;
  if (line.Has("cancel_after_ms")) {
    call.cancellation = &cancellation;
    canceller = std::jthread([&, delay = absl::Milliseconds(line.Get<int64_t>("cancel_after_ms"))] {
      if (!ended.WaitForNotificationWithTimeout(delay)) cancellation.Cancel();
    });
  }
  line.Within("request", [&](In& request) {
    Out reply;
    std::string output;
    const absl::Status status = MakeCall(client, line.Get<std::string>("rpc"), request, call, reply, output);
    if (status.ok()) {
      answer("reply", reply.Close())("sent", sent)("received", received);
    } else {
      answer("error", Describe(status))("output", output);
    }
  });
  ended.Notify();
}

void Serve() {
  absl::StatusOr<Client> client;
  simdjson::dom::parser parser;
  for (std::string text; std::getline(std::cin, text);) {
    In::Arena arena;
    In line(parser.parse(text).value(), arena);
    Out answer;
    line.Within("connect", [&](In& settings) { client = Connect(settings); });
    if (!client.ok()) {
      answer("error", Describe(client.status()));
    } else if (line.Has("rpc")) {
      Answer(*client, line, answer);
    }
    std::cout << answer.Close().json << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace knaster::client::agent

int main() {  // NOLINT(bugprone-exception-escape): bad JSON is to end the agent.
  std::ios::sync_with_stdio(false);
  knaster::client::agent::Serve();
}
