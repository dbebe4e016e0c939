// E-graph operations, as docs/semantics.md defines them. Reach them with On(device, ...).
//
// Any number of threads may read one e-graph; a change needs it alone. A change that fails or is stopped leaves it as
// it was. Messages name columns as the API does, after the `field` that the caller gives.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "kernels/device/device.h"
#include "kernels/egraph/store/tables.h"
#include "kernels/egraph/store/touched.h"

namespace knaster::egraph {

// The packed form. Optional columns are empty when absent.
struct RowColumns {
  Buffer<ClassId> eclass;
  Buffer<uint32_t> op;
  Buffer<uint64_t> children_offset;
  Buffer<uint32_t> children_len;
  Buffer<ClassId> children;
  Buffer<double> cost;
  Buffer<uint8_t> subsumed;
};

struct Additions {
  std::string field;
  RowColumns rows;
  Buffer<ClassId> roots;
  // Classes that exist whether or not a row mentions them.
  Buffer<ClassId> classes;
};

struct ClassList {
  std::string field;
  Buffer<ClassId> ids;
};

// Also rewrites, from `left` to `right`.
struct ClassPairs {
  ClassList left;
  ClassList right;
};

struct Canonicalized {
  ClassPairs rewrites;
  uint64_t rounds = 0;
  bool converged = false;
};

struct CompactedUnions {
  ClassPairs pairs;
  Buffer<ClassId> affected;
  ClassPairs rewrites;
  uint64_t self_pairs = 0;
  uint64_t duplicate_pairs = 0;
};

struct ExportedRows {
  RowColumns columns;
  Buffer<uint32_t> signature;
  // Each row's place in the table, where collapsed rows count too. Only saturation moves rows.
  Buffer<RowIndex> ordinal;
  // Both empty unless a row is a literal: its Type (see literals.h) and its bits, and zeros for any other row.
  Buffer<uint8_t> literal_type;
  Buffer<uint64_t> literal_bits;
  // Empty unless a row is a function's, whose `eclass` is its value.
  Buffer<uint8_t> is_function;
};

struct ExportedClasses {
  Buffer<ClassId> roots;
  // Representatives that no row or root mentions, sorted.
  Buffer<ClassId> unmentioned;
};

struct RowKeys {
  Buffer<uint32_t> op;
  Buffer<uint32_t> children_len;
  ClassList children;
};

struct FoundRows {
  Buffer<uint8_t> found;
  // One for each row that was found: its class, or its function's value.
  Buffer<ClassId> classes;
};

template <typename Device>
absl::StatusOr<EGraph> Create(Device& device, Additions contents);

template <typename Device>
absl::Status AddRows(Device& device, EGraph& egraph, Additions additions, const Approval& approve = {});

template <typename Device>
absl::StatusOr<Canonicalized> Canonicalize(Device& device, EGraph& egraph, Additions additions, ClassPairs merges,
                                           std::optional<uint64_t> max_rounds, const Approval& approve = {});

template <typename Device>
absl::Status ApplyRewrites(Device& device, EGraph& egraph, ClassPairs rewrites, const Approval& approve = {});

// Equal rows of a function prove nothing.
template <typename Device>
absl::StatusOr<ClassPairs> FindEquivalences(Device& device, const EGraph& egraph);

template <typename Device>
absl::StatusOr<CompactedUnions> CompactUnions(Device& device, ClassPairs pairs);

template <typename Device>
absl::StatusOr<Buffer<ClassId>> FindRepresentatives(Device& device, const EGraph& egraph, ClassList classes);

template <typename Device>
absl::StatusOr<Buffer<uint8_t>> TestEquality(Device& device, const EGraph& egraph, ClassPairs pairs);

template <typename Device>
absl::StatusOr<FoundRows> LookUpRows(Device& device, const EGraph& egraph, RowKeys keys);

// The rows of `classes`, among which are no functions' rows, or else all rows.
template <typename Device>
absl::StatusOr<ExportedRows> ExportRows(Device& device, const EGraph& egraph, std::optional<ClassList> classes,
                                        bool with_signatures);

template <typename Device>
absl::StatusOr<ExportedClasses> ExportClasses(Device& device, const EGraph& egraph);

// The roots alone, in time that follows their number.
template <typename Device>
absl::StatusOr<Buffer<ClassId>> ExportRoots(Device& device, const EGraph& egraph);

// INTERNAL, naming the invariant of tables.h that does not hold.
template <typename Device>
absl::Status CheckInvariants(Device& device, const EGraph& egraph);

absl::StatusOr<EGraph> Clone(AnyDevice& device, const EGraph& egraph);

uint64_t AllocatedBytes(const EGraph& egraph);

// INVALID_ARGUMENT unless both sides have one length.
absl::Status CheckPaired(const ClassPairs& pairs);

// RESOURCE_EXHAUSTED if the tables cannot grow by `added`: past kMostRows or kMostWeight, or past what a 32-bit place
// among the wide children or the roots can say.
absl::Status CheckTableSizes(const Extent& extent, const Extent& added);

}  // namespace knaster::egraph
