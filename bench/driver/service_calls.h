// The calls that the service's cases are made of. Each ends the driver unless its answer is right.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bench/driver/run.h"
#include "bench/workloads/random.h"

namespace knaster::bench {

// These daemons have a data directory, so an image is durable unless its upload says otherwise.
inline client::ChangeOptions InMemory() { return {.change = {.retention = {.durable = false}}}; }

// The graph that SmallQuery searches.
void UploadSmallGraph(const client::Client& client);
void SmallQuery(const client::Client& client, Random& random);

// Saturates a sum of so many variables by commutativity and associativity. Only a cancellation may stop it.
void SaturateSum(const client::Client& client, uint32_t variables, client::Cancellation* cancellation = nullptr);

// Bytes that depend on the seed and on their place. `size` is a multiple of 8.
std::vector<uint8_t> Noise(uint64_t seed, size_t size);

}  // namespace knaster::bench
