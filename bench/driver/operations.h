// Knaster's side of each workload. `seconds` is always what the client waits for, from the call to the whole result.
#pragma once

#include <cstdint>
#include <optional>

#include "bench/driver/run.h"

namespace knaster::bench {

// All merges in one Canonicalize that returns its rewrites, on a fresh upload each time.
void Rebuild(const Run& run);
// One Canonicalize for each merge, on an image that is already canonical. The workload sets the number of samples.
void Edit(const Run& run);

// A whole egglog program with a cold cache of rules, which leaves its e-graph resident.
void Saturate(const Run& run);
// One call for all problems, which gives the best term of each.
void SaturateBatch(const Run& run);
// The same as Saturate for a public program, whose answer is what `question.egg` then prints.
void RunProgram(const Run& run);
// The same for a program that inputs files, whose reading is timed too. `facts` is the sum of the sizes in its answer.
void RunOnFacts(const Run& run);
// Each call by itself, as a sample of its kind, and a GetInfo before each. `seconds` is the mean of a round's calls.
// The workload sets the number of samples.
void SmallCalls(const Run& run, bool durable);
// The best term of the root, from the e-graph that the workload's program leaves, or from that of its columns.
void ExtractSaturated(const Run& run);
void ExtractUploaded(const Run& run);

// A search from each source that returns the reached set and its depths.
void Reach(const Run& run);
// The reached set of every source as a bitset: from one call, or from a call for each.
void ReachInBatch(const Run& run, std::optional<uint32_t> max_depth);
void ReachSingly(const Run& run, std::optional<uint32_t> max_depth);
// The rows of all nodes, from a fresh upload each time. A second solve then finds the summaries of the first.
void Solve(const Run& run);
// With a cold cache, and the result kept as a graph image.
void Explode(const Run& run);

// In place, on resident buffers. The first call compiles, and the others find the program in the cache.
void Dispatch(const Run& run);
// A resident image, with the merged spans returned.
void MergeRegions(const Run& run);

void Upload(const Run& run);
// Each part is received and dropped.
void Download(const Run& run);
// GetInfo, in turns with gRPC's health check.
void EmptyCall(const Run& run);

// These read only a size. It is the seconds of the soak, the milliseconds of each phase of queries, or the image's MiB.
void Soak(const Run& run);
void QueryBesideLongJobs(const Run& run);
// Uploads a durable buffer and reads it back. The second only reads it, from a daemon that has been restarted.
void StoreLargeImage(const Run& run);
void FetchLargeImage(const Run& run);

}  // namespace knaster::bench
