// Images to sections and back, as docs/stored-sections.md defines them. The sections do not depend on the device.
#pragma once

#include "absl/status/statusor.h"
#include "server/catalog/image.h"
#include "server/storage/sections.h"

namespace knaster::server {

// It runs when memory is short, so it charges no budget, and others may read the image meanwhile. With `changes`, the
// image is an e-graph that was changed in place since the writer's previous version, and the time follows the change.
absl::Status Encode(AnyDevice& device, const Image& image, const egglog::Changes* changes,
                    storage::SectionWriter& writer);

// DATA_LOSS for sections that are no valid image. Whatever it accepts is as safe to use as an upload.
absl::StatusOr<Image> Decode(AnyDevice& device, MemoryBudget& host_budget, v1::ImageInfo::KindCase kind,
                             const storage::SectionReader& reader);

}  // namespace knaster::server
