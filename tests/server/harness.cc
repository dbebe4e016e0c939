#include "tests/server/harness.h"

#include "absl/time/clock.h"
#include "tests/client/test_daemon.h"

namespace knaster::test {

bool OnCuda() { return TestBackend() == "cuda"; }

client::EGraph TwoChains(uint32_t depth) {
  client::EGraph egraph;
  for (uint32_t id = 0; id < 2 * depth + 2; ++id) {
    egraph.rows.eclass.push_back(id);
    egraph.rows.op.push_back(std::min(id, 2U));
    egraph.rows.children_len.push_back(id >= 2);
    if (id >= 2) egraph.rows.children.push_back(id - 2);
  }
  return egraph;
}

client::Graph Chain(uint32_t edges) {
  client::Graph graph;
  for (uint32_t node = 0; node < edges; ++node) {
    graph.sources.push_back(node);
    graph.targets.push_back(node + 1);
  }
  return graph;
}

void ServiceTest::Start(client::LocalDaemonOptions options) {
  daemon_ = Must(client::LocalDaemon::Start(TestDaemon::OnTestBackend(std::move(options))));
  client_ = Must(client::Client::Connect({.address = daemon_->address(), .attempts = 1}));
  EXPECT_EQ(Must(client_->GetInfo()).devices.at(0).backend, OnCuda() ? client::Backend::kCuda : client::Backend::kCpu);
}

void ServiceTest::TearDown() {
  client_.reset();
  if (daemon_ != nullptr) {
    EXPECT_EQ(daemon_->Stop(absl::Minutes(1)), absl::OkStatus());
  }
}

const client::Client& ServiceTest::knaster() {
  if (!client_.has_value()) Start();
  return *client_;  // NOLINT(bugprone-unchecked-optional-access): Start sets it.
}

Names ServiceTest::ImageNames() {
  Names names;
  for (const client::ImageInfo& image : Must(knaster().ListImages())) names.push_back(image.name);
  return names;
}

}  // namespace knaster::test
