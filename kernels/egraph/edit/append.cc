#include "kernels/egraph/edit/append.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/edit/insert.h"
#include "kernels/egraph/store/class_ids.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {
namespace {

struct Survey {
  uint64_t children = 0;
  uint64_t wide_children = 0;
  uint64_t most_children = 0;
  uint64_t op_bound = 0;
  uint64_t negative_costs = 0;
  uint64_t first_bad_row = kNotFound;
};

absl::Status CheckLengths(const RowColumns& rows, const std::string& prefix) {
  const auto check = [&](const char* column, size_t size, bool optional) {
    if (size == rows.eclass.size() || (optional && size == 0)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(prefix, column, " has ", size, " entries, but ", prefix,
                                                   "eclass has ", rows.eclass.size(), "; each needs one a row"));
  };
  KNASTER_RETURN_IF_ERROR(check("op", rows.op.size(), false));
  KNASTER_RETURN_IF_ERROR(check("children_len", rows.children_len.size(), false));
  KNASTER_RETURN_IF_ERROR(check("children_offset", rows.children_offset.size(), true));
  KNASTER_RETURN_IF_ERROR(check("cost", rows.cost.size(), true));
  return check("subsumed", rows.subsumed.size(), true);
}

absl::Status ExplainBadRow(AnyDevice& device, const RowColumns& rows, uint64_t row, const std::string& prefix) {
  const uint64_t offset = device.Read(rows.children_offset.data() + row);
  const uint32_t arity = device.Read(rows.children_len.data() + row);
  if (arity > kMostChildren) {
    return absl::InvalidArgumentError(absl::StrCat(prefix, "children_len[", row, "] is ", arity,
                                                   ", but a row has at most ", kMostChildren, " children"));
  }
  if (offset > rows.children.size() || arity > rows.children.size() - offset) {
    return absl::InvalidArgumentError(absl::StrCat(prefix, "children_offset[", row, "] is ", offset,
                                                   " and the row has ", arity, " children, but ", prefix,
                                                   "children has only ", rows.children.size(), " entries"));
  }
  return absl::InvalidArgumentError(absl::StrCat(prefix, "cost[", row, "] is NaN"));
}

template <typename Device>
Survey SurveyRows(Device& device, const RowColumns& rows) {
  if (rows.eclass.empty()) return {};
  Buffer<Survey> result = device.UploadOne(Survey{});
  if (!device.ok()) return {};
  Survey* survey = result.data();
  const uint64_t* offset = rows.children_offset.data();
  const uint32_t* arity = rows.children_len.data();
  const double* cost = rows.cost.empty() ? nullptr : rows.cost.data();
  const uint32_t* op = rows.op.data();
  const uint64_t child_count = rows.children.size();
  device.ForEach(
      rows.eclass.size(),
      [=] KNASTER_KERNEL(uint64_t i, auto& children, auto& wide_children, auto& most_children, auto& op_bound,
                         auto& negative_costs, auto& bad_row) {
        op_bound.Put(uint64_t{op[i]} + 1);
        negative_costs.Put(cost != nullptr && cost[i] < 0);
        children.Put(arity[i]);
        wide_children.Put(WideChildren(arity[i]));
        most_children.Put(arity[i]);
        const bool out_of_range = offset[i] > child_count || arity[i] > child_count - offset[i];
        if (arity[i] > kMostChildren || out_of_range || (cost != nullptr && cost[i] != cost[i])) bad_row.Put(i);
      },
      Sum{&survey->children}, Sum{&survey->wide_children}, Greatest{&survey->most_children},
      Greatest{&survey->op_bound}, AnyBits{&survey->negative_costs}, Least{&survey->first_bad_row});
  return device.Read(survey);
}

template <typename Device>
void WriteRows(Device& device, EGraph& egraph, const RowColumns& rows, bool has_wide) {
  const RowWriter writer(egraph);
  const uint64_t first = egraph.extent.rows;
  const ClassId* eclass = rows.eclass.data();
  const uint32_t* op = rows.op.data();
  const uint64_t* offset = rows.children_offset.data();
  const uint32_t* arity = rows.children_len.data();
  const ClassId* children = rows.children.data();
  const uint8_t* subsumed = rows.subsumed.empty() ? nullptr : rows.subsumed.data();
  const Buffer<uint64_t> wide_offsets = Offsets(device, has_wide ? rows.eclass.size() : 0,
                                                [=] KNASTER_KERNEL(uint64_t i) { return WideChildren(arity[i]); });
  const uint64_t* wide_before = wide_offsets.data();
  const uint64_t wide_end = egraph.extent.wide_children;
  device.ForEach(rows.eclass.size(), [=] KNASTER_KERNEL(uint64_t i) {
    writer.WriteRow(RowIndex(first + i), GivenKey<ClassId>{op[i], arity[i], children + offset[i]},
                    subsumed != nullptr && subsumed[i] ? Row::kSubsumed : 0, ClassIndex(eclass[i]), Row::kDetached,
                    has_wide ? wide_end + wide_before[i] : 0);
  });
}

// The first costs that an image gets give its older rows a column too.
template <typename Device>
void WriteCosts(Device& device, EGraph& egraph, const RowColumns& rows) {
  const uint64_t first_new = egraph.extent.rows;
  const uint64_t first = egraph.extent.has_costs ? first_new : 0;
  const uint64_t end = first_new + rows.eclass.size();
  Reserve(device, egraph.costs, first, end);
  uint64_t* costs = egraph.costs.data();
  const double* given = rows.cost.data();
  device.ForEach(end - first, [=] KNASTER_KERNEL(uint64_t i) {
    const uint64_t row = first + i;
    costs[row] = EncodeCost(row >= first_new ? given[row - first_new] : kDefaultCost);
  });
}

// Takes the columns, so that they are freed before the classes are made.
template <typename Device>
absl::Status AppendRows(Device& device, EGraph& egraph, RowColumns rows, const std::string& prefix) {
  KNASTER_RETURN_IF_ERROR(CheckLengths(rows, prefix));
  if (rows.children_offset.empty()) {
    KNASTER_ASSIGN_OR_RETURN(rows.children_offset,
                             BackToBackOffsets(device, rows.children_len, rows.children.size(), prefix));
  }
  const Survey survey = SurveyRows(device, rows);
  if (rows.eclass.empty() || !device.ok()) return device.status();
  if (survey.first_bad_row != kNotFound) return ExplainBadRow(device, rows, survey.first_bad_row, prefix);
  Extent& extent = egraph.extent;
  ReserveArrays(device, egraph,
                {.rows = rows.eclass.size(), .children = survey.children, .wide_children = survey.wide_children});
  WriteRows(device, egraph, rows, survey.wide_children > 0);
  if (!rows.cost.empty()) WriteCosts(device, egraph, rows);
  KNASTER_RETURN_IF_ERROR(device.status());
  extent.rows += rows.eclass.size();
  extent.live_rows += rows.eclass.size();
  extent.children += survey.children;
  extent.wide_children += survey.wide_children;
  extent.most_children = Max(extent.most_children, survey.most_children);
  extent.op_bound = Max(extent.op_bound, survey.op_bound);
  extent.canonical &= extent.live_classes == extent.classes;
  extent.has_negative_costs |= survey.negative_costs != 0;
  extent.has_costs |= !rows.cost.empty();
  extent.has_subsumed |= !rows.subsumed.empty();
  return device.status();
}

}  // namespace

template <typename Device>
absl::StatusOr<Buffer<uint64_t>> BackToBackOffsets(Device& device, const Buffer<uint32_t>& children_len,
                                                   uint64_t child_count, const std::string& prefix) {
  const uint32_t* arity = children_len.data();
  Buffer<uint64_t> offsets;
  if (!children_len.empty()) {
    offsets = Offsets(device, children_len.size(), [=] KNASTER_KERNEL(uint64_t i) { return uint64_t{arity[i]}; });
  }
  const uint64_t total = TotalOf(device, offsets);
  KNASTER_RETURN_IF_ERROR(device.status());
  if (total == child_count) return offsets;
  return absl::InvalidArgumentError(absl::StrCat(prefix, "children_len adds up to ", total, ", but ", prefix,
                                                 "children has ", child_count, " entries"));
}
KNASTER_INSTANTIATE(BackToBackOffsets);

template <typename Device>
absl::Status Append(Device& device, EGraph& egraph, Additions additions) {
  const Extent before = egraph.extent;
  Extent& extent = egraph.extent;
  KNASTER_RETURN_IF_ERROR(AppendRows(device, egraph, std::move(additions.rows), additions.field + ".rows."));

  const size_t root_count = additions.roots.size();
  KNASTER_RETURN_IF_ERROR(CheckArraySizes(extent, {.roots = root_count}));
  Buffer<ClassId> loose = std::move(additions.roots);
  device.Grow(loose, root_count, root_count + additions.classes.size());
  device.Grow(egraph.roots, extent.roots, extent.roots + root_count);
  KNASTER_RETURN_IF_ERROR(device.status());
  loose.Truncate(root_count + additions.classes.size());
  device.Copy(additions.classes.data(), additions.classes.size(), loose.data() + root_count);
  InternClasses(device, egraph, {before.rows, extent.rows - before.rows, extent.children - before.children, &loose});
  device.Copy(loose.data(), root_count, reinterpret_cast<ClassId*>(egraph.roots.data()) + extent.roots);
  // They may get names.
  if (additions.has_row_names) extent.pinned_rows = extent.rows;
  if (!additions.classes.empty()) extent.pinned_classes = extent.classes;
  extent.roots += root_count;
  return device.status();
}
KNASTER_INSTANTIATE(Append);

}  // namespace knaster::egraph
