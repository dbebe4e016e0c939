// Uploads a graph to a private daemon and searches it. Run it with: ./dev bazel run //examples:reach_example
#include <iostream>

#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/local_daemon.h"

namespace {

using knaster::client::Client;
using knaster::client::Graph;
using knaster::client::LocalDaemon;

absl::Status Run() {
  KNASTER_ASSIGN_OR_RETURN(const auto daemon, LocalDaemon::Start());
  KNASTER_ASSIGN_OR_RETURN(const Client client, Client::Connect({.address = daemon->address()}));

  const Graph graph = {.sources = {0, 1, 1}, .targets = {1, 2, 3}};
  KNASTER_RETURN_IF_ERROR(client.UploadGraph("tree", graph).status());
  KNASTER_ASSIGN_OR_RETURN(const auto reached, client.Reach("tree", {.ids = {0}}, {.with_depths = true}));
  for (size_t i = 0; i < reached.node_count; ++i) {
    std::cout << "node " << reached.nodes.ids[i] << " has depth " << reached.depths[i] << "\n";
  }
  return absl::OkStatus();
}

}  // namespace

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
