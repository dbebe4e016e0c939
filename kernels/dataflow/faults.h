// What can be wrong with a tuple, and the words for it.
#pragma once

#include "kernels/dataflow/arrays.h"

namespace knaster::dataflow {

struct Fault {
  enum Kind : uint32_t {  // NOLINT(performance-enum-size): a fault is copied from the device, and has no padding.
    kNothing,
    // node
    kNoSuchNode,
    // procedure
    kNoSuchCallee,
    // node, procedure
    kForeignEntry,
    // node, other node
    kAcrossProcedures,
    // fact, procedure, function
    kNoSuchFact,
    // fact, procedure
    kNoSuchListedFact,
    // fact
    kFactOutOfRange,
  };

  Kind kind = kNothing;
  uint32_t ids[3] = {};
};

std::string Describe(AnyDevice& device, const Arrays& arrays, const Fault& fault, const Spellings& spellings);

// A column of tuples must hold whole ones, and not too many.
absl::Status CheckTuples(const Buffer<uint32_t>& column, uint32_t width, const char* name);

// The lengths of the columns.
absl::Status CheckShape(const ProblemColumns& columns);

absl::Status CheckCount(uint64_t count, const char* what);

}  // namespace knaster::dataflow
