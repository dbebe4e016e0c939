// The sections of the fact tables, which docs/stored-sections.md lays out.
#pragma once

#include <string_view>

#include "kernels/egraph/store/marks.h"
#include "server/codec/stored_records.h"
#include "server/egglog/check/scope.h"

namespace knaster::egglog {

// `touched` says what the writer's previous version has.
void StoreFacts(AnyDevice& device, const egraph::FactStore& store, const egraph::Touched& touched,
                std::string_view prefix, storage::SectionWriter& writer);
void StoreFactMarks(const egraph::FactMarks& marks, std::string_view prefix, storage::SectionWriter& writer);

// Their contents are still to be checked, by rules::CompleteArrays.
absl::Status RestoreFacts(const RecordSource& source, std::string_view prefix, const Scope& scope,
                          const rules::Database& database, egraph::FactStore& store);
// Those of a checkpoint, which must lie within the `later` ones.
absl::StatusOr<egraph::FactMarks> RestoreFactMarks(const RecordSource& source, std::string_view prefix,
                                                   const egraph::FactMarks& later);

}  // namespace knaster::egglog
