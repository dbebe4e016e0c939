// Appends one version to a file: its new pages, the nodes of the index that lead to them, and its summary. What the
// version keeps costs a few nodes for each range, however long that is.
#pragma once

#include "absl/functional/function_ref.h"
#include "server/storage/layout.h"
#include "server/storage/sections.h"

namespace knaster::storage {

using WriteSections = absl::FunctionRef<absl::Status(SectionWriter&)>;

// The version that a file of the current format has already.
struct Base {
  const Layout& layout;
  uint64_t end;
  // The change moved no page, which saves looking for each among all the old ones.
  bool in_place;
};

struct Appended {
  // Not yet written.
  std::string head;
  Layout layout;
  uint64_t end;
};

// `base` is null for a new file.
absl::StatusOr<Appended> AppendVersion(Medium& medium, const Base* base, Summary summary, WriteSections write);

// A file of one version, with its head.
absl::StatusOr<Appended> WriteWhole(Medium& medium, Summary summary, WriteSections write);

}  // namespace knaster::storage
