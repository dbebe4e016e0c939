// The codec of each kind of image. Their callers look at the device's and the writer's status afterwards.
#pragma once

#include "server/codec/codec.h"

namespace knaster::server {

absl::Status EncodeKind(AnyDevice& device, const EGraphImage& image, const egglog::Changes* changes,
                        storage::SectionWriter& writer);
absl::Status EncodeKind(AnyDevice& device, const GraphImage& image, storage::SectionWriter& writer);
absl::Status EncodeKind(AnyDevice& device, const BufferImage& image, storage::SectionWriter& writer);
absl::Status EncodeKind(AnyDevice& device, const ProgramImage& image, storage::SectionWriter& writer);
absl::Status EncodeKind(AnyDevice& device, const RegionsImage& image, storage::SectionWriter& writer);
absl::Status EncodeKind(AnyDevice& device, const DataflowImage& image, storage::SectionWriter& writer);

absl::StatusOr<Image> DecodeEGraph(AnyDevice& device, MemoryBudget& host_budget, const storage::SectionReader& reader);
absl::StatusOr<Image> DecodeGraph(AnyDevice& device, MemoryBudget& host_budget, const storage::SectionReader& reader);
absl::StatusOr<Image> DecodeBuffer(AnyDevice& device, const storage::SectionReader& reader);
absl::StatusOr<Image> DecodeProgram(MemoryBudget& host_budget, const storage::SectionReader& reader);
absl::StatusOr<Image> DecodeRegions(AnyDevice& device, MemoryBudget& host_budget, const storage::SectionReader& reader);
absl::StatusOr<Image> DecodeDataflow(AnyDevice& device, MemoryBudget& host_budget,
                                     const storage::SectionReader& reader);

}  // namespace knaster::server
