// An image's op names, for a session.
#pragma once

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/catalog/name_table.h"
#include "server/egglog/run/session.h"
#include "server/text/quote.h"

namespace knaster::server {

inline constexpr uint64_t kMostUnnamedOps = uint64_t{1} << 20;

// The API lists the names of op 0, 1, 2 and so on, so the ops below a new one get their decimal spellings for names.
class DenseOpNames final : public egglog::OpNames {
 public:
  explicit DenseOpNames(NameTable& table) : table_(table) {}

  std::optional<uint32_t> OpOf(std::string_view name) const override { return table_.IdOf(name); }
  std::optional<std::string> NameOf(uint32_t op) const override { return table_.NameOf(op); }
  uint64_t Bound() const override { return table_.size(); }

  absl::Status Add(uint32_t op, std::string_view name) override {
    if (op > Bound() + kMostUnnamedOps) {
      return absl::FailedPreconditionError(absl::StrCat("the new op ", Quote(name), " would follow op ", op - 1,
                                                        " and more than ", kMostUnnamedOps,
                                                        " without names; give it by number"));
    }
    for (auto unnamed = static_cast<uint32_t>(Bound()); unnamed < op; ++unnamed) {
      std::string number = table_.FreeName(absl::StrCat(unnamed));
      if (number == name) number = table_.FreeName(absl::StrCat(number, "'"));
      KNASTER_RETURN_IF_ERROR(table_.Add(unnamed, number));
    }
    return table_.Add(op, name);
  }

 private:
  NameTable& table_;
};

}  // namespace knaster::server
