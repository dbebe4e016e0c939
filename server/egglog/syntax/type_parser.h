// Checks the shape of the commands that declare sorts and tables.
#pragma once

#include "server/egglog/syntax/shapes.h"

namespace knaster::egglog {

absl::StatusOr<Body> ParseSort(const Tree& tree, const Call& call);
absl::StatusOr<Body> ParseDatatype(const Tree& tree, const Call& call);
absl::StatusOr<Body> ParseDatatypes(const Tree& tree, const Call& call);
absl::StatusOr<Body> ParseTable(const Tree& tree, const Call& call);
absl::StatusOr<Body> ParseRelation(const Tree& tree, const Call& call);

}  // namespace knaster::egglog
