#include "kernels/egraph/store/id_map.h"
#include "kernels/egraph/store/literals.h"
#include "server/codec/columns.h"
#include "server/codec/egraph_tables.h"
#include "server/codec/headers.pb.h"
#include "server/codec/stored_tables.h"

namespace knaster::server {
namespace {

using egraph::Class;
using egraph::ClassIndex;
using egraph::EGraph;
using egraph::Extent;
using egraph::Row;
using storage::SectionWriter;

constexpr uint64_t kRowsPerRead = 4096;

uint32_t ArityOf(const Row& row) { return row.shape & egraph::kMostChildren; }

// The children of all rows as one list. Nothing records where a row's begin in it, so this walks from the first row
// that is new.
class ChildList {
 public:
  ChildList(AnyDevice& device, const EGraph& tables, const Extent& before)
      : device_(device),
        rows_(device, tables.rows.data(), tables.extent.rows, kRowsPerRead),
        wide_children_(device, tables.wide_children.data(), tables.extent.wide_children, 1024),
        row_(before.rows),
        row_begin_(before.children) {}

  std::span<const ClassIndex> Get(uint64_t first, uint64_t count) {
    while (row_begin_ > first) {
      const uint32_t arity = ArityOf(rows_[row_ - 1]);
      if (!device_.ok()) return {};
      --row_;
      row_begin_ -= arity;
    }
    children_.resize(count);
    std::vector<WidePart> wide_parts;
    for (uint64_t done = 0; done < count;) {
      const Row& row = rows_[row_];
      if (!device_.ok()) return {};
      const uint64_t skipped = first + done - row_begin_;
      const uint64_t taken = std::min(ArityOf(row) - skipped, count - done);
      if (ArityOf(row) <= Row::kInlineChildren) {
        std::copy_n(row.children + skipped, taken, children_.data() + done);
      } else {
        wide_parts.push_back({row.children[0] + skipped, taken, done});
      }
      done += taken;
      if (skipped + taken < ArityOf(row)) break;
      ++row_;
      row_begin_ += ArityOf(row);
    }
    // Threads place wide rows' children in any order.
    std::ranges::sort(wide_parts, {}, &WidePart::source);
    for (const WidePart& part : wide_parts) {
      std::ranges::copy(wide_children_.Get(part.source, part.count), children_.data() + part.target);
    }
    return children_;
  }

 private:
  struct WidePart {
    uint64_t source;
    uint64_t count;
    uint64_t target;
  };

  AnyDevice& device_;
  Window<Row> rows_;
  Window<ClassIndex> wide_children_;
  uint64_t row_;
  uint64_t row_begin_;
  std::vector<ClassIndex> children_;
};

void WriteLiterals(AnyDevice& device, const EGraph& tables, std::string_view name, SectionWriter& writer) {
  writer.Begin(name);
  PageCutter pages(writer);
  const uint64_t count = tables.extent.rows;
  Window<Row> rows(device, tables.rows.data(), count, kRowsPerRead);
  for (uint64_t first = 0; first < count && KeepWriting(device, writer); first += kRowsPerRead) {
    for (const Row& row : rows.Get(first, std::min(kRowsPerRead, count - first))) {
      const uint64_t bits = egraph::LiteralOf(row).bits;
      if (row.shape & Row::kLiteral) pages.Append(BytesOf(std::span(&bits, 1)));
    }
  }
  storage::AddPages(writer, pages.rest());
}

void WriteRows(AnyDevice& device, const EGraph& tables, const egraph::Touched& touched, const TableSections& sections,
               SectionWriter& writer) {
  const Extent& extent = tables.extent;
  const Extent& before = touched.before;
  bool has_literals = false;
  WriteConverted(device, writer, sections.rows, tables.rows.data(), extent.rows, {before.rows, touched.rows},
                 [&](uint64_t /*index*/, const Row& row) {
                   StoredRow stored{row.op, row.eclass, static_cast<uint16_t>(ArityOf(row)), 0};
                   for (const auto& [flag, shape] : StoredRow::kShapeFlags)
                     stored.flags |= row.shape & shape ? flag : 0;
                   if (row.slot == Row::kCollapsed) stored.flags |= StoredRow::kRemoved;
                   // A function's row that was removed before it had a value.
                   if (row.slot == Row::kCollapsed && row.eclass >= extent.classes) stored.eclass = 0;
                   has_literals |= (row.shape & Row::kLiteral) != 0;
                   return stored;
                 });
  if (has_literals) WriteLiterals(device, tables, sections.literals, writer);

  ChildList children(device, tables, before);
  WriteChangedPages(device, writer, sections.children, sizeof(ClassIndex), extent.children, {before.children, {}},
                    [&](uint64_t first, uint64_t count) { return BytesOf(children.Get(first, count)); });
  if (!extent.has_costs) return;
  WriteConverted(device, writer, sections.costs, tables.costs.data(), extent.rows,
                 before.has_costs ? Difference{before.rows, touched.rows} : Difference{},
                 [](uint64_t /*index*/, uint64_t cost) { return egraph::DecodeCost(cost); });
}

// A kept page may have a longer path than the tables now do. Every link, old or new, leads to a class that outlasted
// its owner as a root, so the mix is the same forest.
void WriteClasses(AnyDevice& device, const EGraph& tables, const egraph::Touched& touched,
                  const TableSections& sections, SectionWriter& writer) {
  const Extent& extent = tables.extent;
  const Extent& before = touched.before;
  WriteConverted(device, writer, sections.classes, tables.classes.data(), extent.classes,
                 {before.classes, touched.classes}, [](uint32_t index, const Class& eclass) {
                   return eclass.link & Class::kRoot ? StoredClass{index, eclass.id} : StoredClass{eclass.link, 0};
                 });

  Difference reweighed;
  if (!touched.all_reweighed) {
    reweighed = {before.classes, touched.reweighed};
    reweighed.changed.insert(reweighed.changed.end(), touched.classes.begin(), touched.classes.end());
  }
  WriteConverted(device, writer, sections.weights, tables.classes.data(), extent.classes, std::move(reweighed),
                 [](uint64_t /*index*/, const Class& eclass) {
                   return eclass.link & Class::kRoot ? eclass.link & ~Class::kRoot : 0U;
                 });

  const auto as_it_is = [](uint64_t /*index*/, uint32_t value) { return value; };
  WriteConverted(device, writer, sections.ids, egraph::IdMap(tables).own_ids, extent.classes - extent.direct_ids,
                 {before.classes - before.direct_ids, {}}, as_it_is);
  WriteConverted(device, writer, sections.roots, tables.roots.data(), extent.roots, {before.roots, {}}, as_it_is);
}

}  // namespace

absl::Status EncodeTables(AnyDevice& device, const EGraph& tables, const egraph::Touched* touched,
                          std::string_view prefix, SectionWriter& writer) {
  const TableSections sections{prefix};
  stored::TablesHeader header;
  header.set_next_class_id(tables.extent.next_class_id);
  header.set_has_costs(tables.extent.has_costs);
  header.set_has_subsumed(tables.extent.has_subsumed);
  header.set_weights_stale(tables.index.uses_stale);
  header.set_children_since_weighing(tables.index.uses_stale ? 0 : tables.index.added_uses);
  KNASTER_RETURN_IF_ERROR(storage::WriteMessage(writer, sections.header, header));

  const egraph::Touched from_nothing;
  const egraph::Touched& edit = touched != nullptr ? *touched : from_nothing;
  WriteRows(device, tables, edit, sections, writer);
  WriteClasses(device, tables, edit, sections, writer);
  KNASTER_RETURN_IF_ERROR(device.status());
  return writer.status();
}

}  // namespace knaster::server
