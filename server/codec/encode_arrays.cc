#include "base/status_macros.h"
#include "kernels/egraph/store/view.h"
#include "server/codec/columns.h"
#include "server/codec/egraph_arrays.h"
#include "server/codec/headers.pb.h"
#include "server/codec/stored_arrays.h"

namespace knaster::server {
namespace {

using egraph::Class;
using egraph::EGraph;
using egraph::Extent;
using egraph::Row;
using egraph::Touched;
using storage::SectionWriter;

uint32_t ArityOf(const Row& row) { return row.shape & egraph::kMostChildren; }

// The places in `wide_children` of the rows that were rewritten.
std::vector<uint32_t> RewrittenWideChildren(AnyDevice& device, const EGraph& arrays, const Touched& touched) {
  constexpr uint64_t kRowsPerRead = 256;
  std::vector<uint32_t> places;
  if (touched.before.wide_children == 0) return places;
  std::vector<uint32_t> indexes = touched.rewritten_rows;
  std::ranges::sort(indexes);
  indexes.erase(std::ranges::unique(indexes).begin(), indexes.end());
  Window<Row> rows(device, arrays.rows.data(), arrays.extent.rows, kRowsPerRead);
  for (const uint32_t index : indexes) {
    const Row& row = rows[index];
    if (!device.ok() || ArityOf(row) <= Row::kInlineChildren) continue;
    for (uint32_t child = 0; child < ArityOf(row); ++child) places.push_back(row.wide_begin + child);
  }
  return places;
}

void WriteRows(AnyDevice& device, const EGraph& arrays, const Touched& touched, const ArraySections& sections,
               SectionWriter& writer) {
  const Extent& extent = arrays.extent;
  const Extent& before = touched.before;
  WriteConverted(device, writer, sections.nodes, arrays.rows.data(), extent.rows,
                 {before.rows, touched.rows, touched.was_longer}, [&](uint64_t /*index*/, const Row& row) {
                   StoredNode stored{{row.op, row.eclass, static_cast<uint16_t>(ArityOf(row)), 0}, {}};
                   for (const auto& [flag, shape] : StoredRow::kShapeFlags)
                     stored.row.flags |= row.shape & shape ? flag : 0;
                   if (ArityOf(row) <= Row::kInlineChildren) std::ranges::copy(row.bits, stored.words);
                   return stored;
                 });
  WriteAsItIs(device, writer, sections.wide_children, arrays.wide_children.data(), extent.wide_children,
              {before.wide_children, RewrittenWideChildren(device, arrays, touched), touched.was_longer});
  if (!extent.has_costs) return;
  WriteConverted(device, writer, sections.costs, arrays.costs.data(), extent.rows,
                 before.has_costs ? Difference{before.rows, touched.rows, touched.was_longer} : Difference{},
                 [](uint64_t /*index*/, uint64_t cost) { return egraph::DecodeCost(cost); });
}

void WriteClasses(AnyDevice& device, const EGraph& arrays, const Touched& touched, const ArraySections& sections,
                  SectionWriter& writer) {
  const Extent& extent = arrays.extent;
  const Extent& before = touched.before;
  WriteConverted(device, writer, sections.forest, arrays.classes.data(), extent.classes,
                 {before.classes, touched.classes, touched.was_longer}, [](uint64_t /*index*/, const Class& eclass) {
                   return StoredTreeNode{{eclass.parent, eclass.id}, eclass.weight, eclass.flags};
                 });
  WriteAsItIs(device, writer, sections.ids, arrays.own_ids.data(), extent.mapped_ids,
              {before.mapped_ids, {}, touched.was_longer});
  WriteAsItIs(device, writer, sections.roots, arrays.roots.data(), extent.roots,
              {before.roots, touched.roots, touched.was_longer});
}

}  // namespace

absl::Status EncodeHeader(const Extent& extent, std::string_view prefix, SectionWriter& writer) {
  stored::ArraysHeader header;
  header.set_next_class_id(extent.next_class_id);
  header.set_has_costs(extent.has_costs);
  header.set_has_subsumed(extent.has_subsumed);
  header.set_has_nodes(true);
  header.set_direct_ids(extent.direct_ids);
  header.set_vacant_begin(extent.vacant_begin);
  header.set_vacant_end(extent.vacant_end);
  header.set_op_bound(extent.op_bound);
  header.set_pinned_rows(extent.pinned_rows);
  header.set_pinned_classes(extent.pinned_classes);
  header.set_assignments(extent.assignments);
  header.set_bulk_when_swept(extent.bulk_when_swept);
  header.set_dead_when_swept(extent.dead_when_swept);
  return storage::WriteMessage(writer, ArraySections{prefix}.header, header);
}

absl::Status EncodeArrays(AnyDevice& device, const EGraph& arrays, const Touched* touched, std::string_view prefix,
                          SectionWriter& writer) {
  const ArraySections sections{prefix};
  KNASTER_RETURN_IF_ERROR(EncodeHeader(arrays.extent, prefix, writer));
  const Touched from_nothing;
  const Touched& edit = touched != nullptr ? *touched : from_nothing;
  WriteRows(device, arrays, edit, sections, writer);
  WriteClasses(device, arrays, edit, sections, writer);
  KNASTER_RETURN_IF_ERROR(device.status());
  return writer.status();
}

}  // namespace knaster::server
