// Early returns for absl::Status and absl::StatusOr. The pinned Abseil has none of its own.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define KNASTER_RETURN_IF_ERROR(expression)                                                      \
  do {                                                                                           \
    if (absl::Status knaster_status = (expression); !knaster_status.ok()) return knaster_status; \
  } while (false)

#define KNASTER_ASSIGN_OR_RETURN(target, ...) \
  KNASTER_ASSIGN_OR_RETURN_AS(KNASTER_CONCAT(knaster_result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define KNASTER_ASSIGN_OR_RETURN_AS(result, target, ...) \
  auto result = (__VA_ARGS__);                           \
  if (!result.ok()) return std::move(result).status();   \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define KNASTER_CONCAT(a, b) KNASTER_CONCAT_TOKENS(a, b)
#define KNASTER_CONCAT_TOKENS(a, b) a##b
