// Drives the e-graph kernels with the reference's plain types.
#pragma once

#include "absl/functional/function_ref.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/store/marks.h"
#include "tests/kernels/harness.h"
#include "tests/reference/egraph.h"

namespace knaster::reference {
void PrintTo(const Row& row, std::ostream* out);
}

namespace knaster::testing {

using reference::Pairs;
using reference::Row;
using Ids = std::vector<uint32_t>;

struct Batch {
  std::vector<Row> rows;
  Ids roots;
  Ids classes;
};

class EGraphHarness : public KernelTest {
 protected:
  egraph::Additions Pack(const Batch& batch);
  egraph::ClassPairs Pack(const Pairs& pairs);
  Pairs Unpack(const egraph::ClassPairs& pairs);
  std::vector<Row> Unpack(const egraph::RowColumns& columns);

  Ids Numbers(const Buffer<egraph::RowIndex>& rows) { return Down(device_->Clone(rows).As<uint32_t>()); }

  absl::StatusOr<egraph::EGraph> Create(egraph::Additions contents);
  // Makes an edit whole or absent, as a request does. `approve` sees the result and the mark before it, and may refuse.
  using Approval = std::function<absl::Status(const egraph::Mark&)>;
  static absl::Status Change(AnyDevice& device, egraph::EGraph& egraph, absl::FunctionRef<absl::Status()> edit,
                             const Approval& approve = {});
  absl::Status AddRows(egraph::EGraph& egraph, egraph::Additions additions);
  // These two run on `device_` unless given another.
  absl::StatusOr<reference::Canonicalization> Canonicalize(egraph::EGraph& egraph, const Batch& additions,
                                                           const Pairs& merges,
                                                           std::optional<uint64_t> max_rounds = std::nullopt,
                                                           AnyDevice* device = nullptr);
  absl::Status ApplyRewrites(egraph::EGraph& egraph, const Pairs& rewrites, AnyDevice* device = nullptr);
  absl::StatusOr<Ids> Find(const egraph::EGraph& egraph, const Ids& ids);

  // Compares all that can be asked of the two, and checks the invariants.
  void ExpectSame(const egraph::EGraph& egraph, const reference::EGraph& model);

  // Rows over few ops, so that many are or become equal. Their ids are `known` ones and up to `fresh` new ones.
  Batch RandomBatch(uint32_t rows, Ids known, uint32_t fresh, bool sparse, bool attributes);
  Pairs RandomPairs(uint32_t count, const Ids& ids);
  // Valid ones, some to new ids.
  Pairs RandomRewrites(uint32_t count, const reference::EGraph& model);

 private:
  void ExpectSameLookUps(const egraph::EGraph& egraph, const reference::EGraph& model);
};

}  // namespace knaster::testing
