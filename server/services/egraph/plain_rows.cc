#include "server/services/egraph/plain_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/egglog/run/state.h"

namespace knaster::server {
namespace {

void SetCosts(AnyDevice& device, const egglog::State& state, const std::vector<uint32_t>& ops,
              egraph::ExportedRows& rows) {
  const std::vector<double> declared = state.OpCosts();
  const std::vector<uint8_t> is_function = device.Download(rows.is_function);
  if (is_function.empty() && std::ranges::all_of(declared, [](double cost) { return std::isnan(cost); })) return;
  std::vector<double> costs = device.Download(rows.columns.cost);
  costs.resize(ops.size(), 1);
  for (size_t row = 0; row < ops.size(); ++row) {
    if (ops[row] < declared.size() && !std::isnan(declared[ops[row]])) costs[row] = declared[ops[row]];
    if (!is_function.empty() && is_function[row] != 0) costs[row] = std::numeric_limits<double>::infinity();
  }
  rows.columns.cost = device.Upload<double>(costs);
}

// Literals take the numbers after the named ops, except those that rows have. Those get their decimal names.
absl::Status NumberLiterals(AnyDevice& device, const egglog::State& state, std::vector<uint32_t> ops,
                            egraph::ExportedRows& rows, NameTable& names) {
  const std::vector<uint8_t> types = device.Download(rows.literal_type);
  const std::vector<uint64_t> bits = device.Download(rows.literal_bits);
  KNASTER_RETURN_IF_ERROR(device.status());
  auto next = static_cast<uint32_t>(names.size());
  absl::flat_hash_set<uint32_t> unnamed;
  for (size_t row = 0; row < ops.size(); ++row) {
    if (types[row] == 0 && ops[row] >= next) unnamed.insert(ops[row]);
  }
  for (size_t row = 0; row < ops.size(); ++row) {
    if (types[row] == 0) continue;
    for (; unnamed.contains(next); ++next) KNASTER_RETURN_IF_ERROR(names.Add(next, names.FreeName(absl::StrCat(next))));
    const std::string text = state.TextOf({static_cast<egraph::Type>(types[row]), bits[row]});
    KNASTER_RETURN_IF_ERROR(names.Add(next, names.FreeName(text)));
    ops[row] = next++;
  }
  rows.columns.op = device.Upload<uint32_t>(ops);
  return device.status();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const NameTable>> MakeRowsPlain(AnyDevice& device, const EGraphImage& image,
                                                               egraph::ExportedRows& rows) {
  if (image.egglog == nullptr) return image.op_names;
  std::vector<uint32_t> ops = device.Download(rows.columns.op);
  SetCosts(device, *image.egglog, ops, rows);
  KNASTER_RETURN_IF_ERROR(device.status());
  if (rows.literal_type.empty()) return image.op_names;
  KNASTER_ASSIGN_OR_RETURN(std::shared_ptr<NameTable> names, image.op_names->Clone());
  KNASTER_RETURN_IF_ERROR(NumberLiterals(device, *image.egglog, std::move(ops), rows, *names));
  return names;
}

}  // namespace knaster::server
