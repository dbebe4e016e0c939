// Makes the planner's statistics, which database.h defines.
#pragma once

#include <cmath>
#include <memory>

#include "kernels/device/device.h"
#include "kernels/rules/database.h"

namespace knaster::rules {

// For the table of a call, which must have facts or a log. Takes a new sample if it has grown or shrunk by much.
const std::shared_ptr<const Estimate>& UpdateEstimate(AnyDevice& device, const egraph::EGraph& egraph,
                                                      Database& database, const Step& call);

// The same for a reader, who holds the IndexLock. A new sample of rows lasts until the table changes.
Estimate PeekEstimate(AnyDevice& device, const egraph::EGraph& egraph, const Database& database, const Step& call);

Estimate SampleFacts(AnyDevice& device, const egraph::FactTable& table);

// How many of a table's rows a scan finds. Each column that it knows raises their number to a power below 1.
class ScanEstimate {
 public:
  // It may take only `rows` of the table.
  ScanEstimate(const Estimate& table, uint64_t rows)
      : table_(table),
        log_table_(std::log2(Max<uint64_t>(table.rows, 1))),
        log_rows_(std::log2(Max<uint64_t>(rows, 1))) {}

  void KnowArgument(uint32_t argument, bool is_class) {
    Know(argument + 1, is_class ? kPowerOfChild : kPowerOfLiteral);
  }
  void KnowResult(bool is_class, bool of_function) {
    Know(0, !is_class ? kPowerOfLiteral : of_function ? kPowerOfChild : kPowerOfClass);
  }

  double log_rows() const { return log_rows_ * power_; }

 private:
  // For a table without a sample.
  static constexpr double kPowerOfClass = 0.2;
  static constexpr double kPowerOfChild = 0.5;
  static constexpr double kPowerOfLiteral = 0.75;

  void Know(uint32_t column, double guess) {
    const bool is_sampled = column < table_.fan_outs.size() && log_table_ > 0;
    power_ *=
        is_sampled ? std::log2(static_cast<double>(table_.fan_outs[column]) / Estimate::kOneRow) / log_table_ : guess;
  }

  const Estimate& table_;
  double log_table_;
  double log_rows_;
  double power_ = 1;
};

}  // namespace knaster::rules
