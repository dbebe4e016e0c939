// E-graph operations, as docs/semantics.md defines them. Reach them with On(device, ...).
//
// Any number of threads may read one e-graph; a change needs it alone. A change that fails or is stopped must be
// undone, to a mark (store/marks.h) from before it. Messages name columns as the API does, after the `field` that the
// caller gives.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "kernels/device/device.h"
#include "kernels/egraph/store/arrays.h"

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
  // Rows with names must keep their places.
  bool has_row_names = false;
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
  // Each row's place in the array, where dead rows count too. Rows move when garbage is reclaimed.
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

// Sees an edit before it takes effect: its rows, which have been appended, and the leaders that it will merge. It may
// set flags of those rows, or refuse.
using RowCheck = std::function<absl::Status(const Buffer<ClassIndex>& left, const Buffer<ClassIndex>& right)>;

template <typename Device>
absl::StatusOr<EGraph> Create(Device& device, Additions contents);

// These three leave a Refresh (edit/refresh.h) to the caller, who may have values of functions to merge first.
template <typename Device>
absl::Status AddRows(Device& device, EGraph& egraph, Additions additions, const RowCheck& check = {});

template <typename Device>
absl::StatusOr<Canonicalized> Canonicalize(Device& device, EGraph& egraph, Additions additions, ClassPairs merges,
                                           std::optional<uint64_t> max_rounds, const RowCheck& check = {});

template <typename Device>
absl::Status ApplyRewrites(Device& device, EGraph& egraph, ClassPairs rewrites, const RowCheck& check = {});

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

// Those of the roots in [first, first + count), in time that follows their number.
template <typename Device>
absl::StatusOr<Buffer<ClassId>> ExportRoots(Device& device, const EGraph& egraph, uint64_t first, uint64_t count);

// The least op from `first` on that a live row has, literals aside, or UINT64_MAX. It reads all rows.
template <typename Device>
uint64_t FindLeastOp(Device& device, const EGraph& egraph, uint64_t first);

// INTERNAL, naming the invariant of arrays.h that does not hold.
template <typename Device>
absl::Status CheckInvariants(Device& device, const EGraph& egraph);

// With its journal, and without its indexes.
absl::StatusOr<EGraph> Clone(AnyDevice& device, const EGraph& egraph);

// Moves an e-graph from the CPU, between changes. A failure goes to the device.
void TakeOver(AnyDevice& device, EGraph& egraph);

// At the end of a request.
void FreeScratch(EGraph& egraph);

uint64_t AllocatedBytes(const EGraph& egraph);
uint64_t BytesWithoutIndexes(const EGraph& egraph);

// Whether the device has the room for so many more copies of the e-graph.
bool HasRoomForCopies(AnyDevice& device, const EGraph& egraph, uint64_t copies);

// The same, once idle images have left if they must. It takes nothing from other calls, and never waits for them.
bool MakeRoomForCopies(AnyDevice& device, const EGraph& egraph, uint64_t copies);

// INVALID_ARGUMENT unless both sides have one length.
absl::Status CheckPaired(const ClassPairs& pairs);

}  // namespace knaster::egraph
