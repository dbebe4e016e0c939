// Between the messages of egraph.proto and what the e-graph kernels take and give.
#pragma once

#include "kernels/egraph/egraph.h"
#include "kernels/rules/strings.h"
#include "knaster/v1/egraph.pb.h"
#include "server/services/ids.h"

namespace knaster::server {

// It knows egglog's globals too, and takes a turn on the device to find them.
Naming ClassNaming(Call& call, const EGraphImage& image);

// The representatives of some of the e-graph's roots.
absl::StatusOr<Buffer<egraph::ClassId>> RootsOf(Call& call, const EGraphImage& image, uint64_t first, uint64_t count);

// Copies of the strings that a reply needs, since it is sent after the image may have changed.
class KeptStrings {
 public:
  KeptStrings(Call& call, const rules::Strings* all)
      : all_(all), kept_(std::make_shared<rules::Strings>(call.state().host.budget())) {}

  // From one of all the strings to one of the kept, which count up in order of appearance.
  absl::Status Renumber(uint64_t& number);
  std::shared_ptr<const rules::Strings> strings() const { return kept_; }

 private:
  const rules::Strings* all_;
  std::shared_ptr<rules::Strings> kept_;
  absl::flat_hash_map<uint64_t, uint64_t> numbers_;
};

// Adds the names of the `EGraph` at `path` to `image`, and returns the rest.
absl::StatusOr<egraph::Additions> TakeAdditions(Call& call, const v1::EGraph& message, const std::string& path,
                                                EGraphImage& image);

// A new image of the `EGraph` at `path`. It takes a turn on the device.
absl::StatusOr<EGraphImage> TakeEGraph(Call& call, const v1::EGraph& message, const std::string& path);

// INVALID_ARGUMENT unless a request has just one of the fields `name` and `egraph`.
absl::Status CheckOneSource(const std::string& name, bool has_egraph);

absl::StatusOr<egraph::ClassList> TakeClasses(Call& call, const v1::Ids& ids, const std::string& path,
                                              const Naming& naming);
absl::StatusOr<egraph::ClassPairs> TakePairs(Call& call, const v1::ClassPairs& pairs, const std::string& path,
                                             const Naming& naming);

// These fill the message at `path` of the reply.
void AddPairs(Call& call, const std::string& path, egraph::ClassPairs pairs, v1::IdFormat format,
              const Spelling& spelling);
void AddRewrites(Call& call, egraph::ClassPairs rewrites, v1::IdFormat format, const Spelling& spelling);
// `names` may be null.
void AddRowColumns(Call& call, const std::string& path, egraph::ExportedRows rows,
                   std::shared_ptr<const NameTable> names);

// The image itself if it has no facts, and otherwise one with a copy of its arrays in which they are rows.
absl::StatusOr<EGraphImage> WithFactsAsRows(Call& call, EGraphImage image);

}  // namespace knaster::server
