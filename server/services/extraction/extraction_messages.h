// Between the messages of extraction.proto and the kernel.
#pragma once

#include <optional>
#include <string>

#include "kernels/egraph/egraph.h"
#include "knaster/v1/extraction.pb.h"
#include "server/egglog/run/overtime.h"
#include "server/runtime/call.h"

namespace knaster::server {

struct ExtractionSettings {
  const v1::ExtractionOptions& options;
  // Of the options, for messages.
  std::string field;
  v1::IdFormat id_format;
  egglog::Overtime overtime;
};

// What can be refused without the e-graph.
absl::Status CheckExtraction(const ExtractionSettings& settings);

// Extracts `roots`, or else the e-graph's own, into the reply's `extraction`.
absl::Status AddExtraction(Call& call, const EGraphImage& image, std::optional<egraph::ClassList> roots,
                           const ExtractionSettings& settings, v1::Extraction& extraction);

}  // namespace knaster::server
