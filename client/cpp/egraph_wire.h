// Conversions for the messages that the services on e-graphs share. Internal.
#pragma once

#include <variant>
#include <vector>

#include "client/cpp/wire.h"
#include "knaster/v1/egraph.pb.h"
#include "knaster/v1/extraction.pb.h"

namespace knaster::client::wire {

void Encode(const EGraphView& egraph, v1::EGraph* out);
void Encode(const ExtractionOptions& options, v1::ExtractionOptions* out);

template <typename Request>
void EncodeSource(const EGraphSource& source, Request& request) {
  if (const auto* image = std::get_if<Resident>(&source)) request.set_name(image->name);
  if (const auto* egraph = std::get_if<EGraphView>(&source)) Encode(*egraph, request.mutable_egraph());
}

// The sinks take the columns of a reply's field `extraction`, and TakeExtraction then takes the rest.
std::vector<ColumnSink> ExtractionSinks(Extraction& extraction);
void TakeExtraction(v1::Extraction* from, Extraction& to);

}  // namespace knaster::client::wire
