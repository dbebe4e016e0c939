#include "bench/driver/service_calls.h"

#include <cstring>

#include "absl/strings/str_cat.h"

namespace knaster::bench {
namespace {

constexpr std::string_view kSmallGraph = "tree";
constexpr uint32_t kTreeNodes = 1023;

}  // namespace

void UploadSmallGraph(const client::Client& client) {
  client::Graph tree;
  for (uint32_t node = 1; node < kTreeNodes; ++node) {
    tree.sources.push_back((node - 1) / 2);
    tree.targets.push_back(node);
  }
  OrExit(client.UploadGraph(kSmallGraph, tree, InMemory()));
}

void SmallQuery(const client::Client& client, Random& random) {
  const std::vector<uint32_t> source = {random.Below(kTreeNodes)};
  uint32_t subtree = kTreeNodes;
  for (uint32_t node = source[0]; node > 0; node = (node - 1) / 2) subtree /= 2;
  QCHECK_EQ(OrExit(client.Reach(kSmallGraph, {source})).node_count, subtree);
}

void SaturateSum(const client::Client& client, uint32_t variables, client::Cancellation* cancellation) {
  std::string sum = "(Var 0)";
  uint64_t power_of_three = 3;
  for (uint32_t variable = 1; variable < variables; ++variable, power_of_three *= 3) {
    sum = absl::StrCat("(Add (Var ", variable, ") ", sum, ")");
  }
  const std::string program = absl::StrCat(
      "(datatype Term (Var i64) (Add Term Term)) (rewrite (Add a b) (Add b a))"
      "(rewrite (Add a (Add b c)) (Add (Add a b) c))",
      sum, "(run-schedule (saturate (run))) (print-size Add)");
  const auto result = client.RunEgglog("", std::string_view(program), {.call = {.cancellation = cancellation}});
  if (cancellation != nullptr && absl::IsCancelled(result.status())) return;
  // One row for each ordered pair of disjoint sets of variables.
  QCHECK_EQ(OrExit(result).output, absl::StrCat(power_of_three - (uint64_t{2} << variables) + 1, "\n"));
}

std::vector<uint8_t> Noise(uint64_t seed, size_t size) {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  std::vector<uint8_t> bytes(size);
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    const uint64_t word = (seed + at) * kOdd;
    std::memcpy(&bytes[at], &word, sizeof(word));
  }
  return bytes;
}

}  // namespace knaster::bench
