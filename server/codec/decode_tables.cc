// The host checks what one entry shows as it passes on its way to the device, and egraph::Restore checks the rest.
#include <cmath>

#include "kernels/egraph/store/literals.h"
#include "kernels/egraph/store/restore.h"
#include "kernels/egraph/store/view.h"
#include "server/codec/columns.h"
#include "server/codec/egraph_tables.h"
#include "server/codec/headers.pb.h"
#include "server/codec/stored_tables.h"

namespace knaster::server {
namespace {

using egraph::Class;
using egraph::ClassIndex;
using egraph::Row;
using storage::CountEntries;
using storage::Malformed;

const char* FaultOf(const StoredRow& row, const egraph::Extent& extent, bool with_values) {
  if (row.flags & ~StoredRow::kAllFlags) return "has an unknown flag";
  if (row.eclass >= extent.classes) return "is in no class";
  if ((row.flags & StoredRow::kSubsumed) && !extent.has_subsumed) return "is subsumed, though the header says none is";
  if ((row.flags & (StoredRow::kLiteral | StoredRow::kFunction)) && !with_values) {
    return "is a literal or a function's, but there are no declarations";
  }
  if (!(row.flags & StoredRow::kLiteral)) return nullptr;
  const bool has_type = row.op >= egraph::OpOf(egraph::Type::kString) && row.op <= egraph::OpOf(egraph::Type::kUnit);
  return has_type && row.arity == 0 && !(row.flags & StoredRow::kFunction) ? nullptr : "is no valid literal";
}

class TablesDecoder {
 public:
  TablesDecoder(AnyDevice& device, std::string_view prefix, const storage::SectionReader& reader)
      : device_(device), reader_(reader), sections_{prefix} {}

  absl::StatusOr<egraph::EGraph> Decode(bool with_values) {
    KNASTER_RETURN_IF_ERROR(ReadExtent());
    KNASTER_RETURN_IF_ERROR(ReadRows(with_values));
    KNASTER_RETURN_IF_ERROR(ReadCosts());
    KNASTER_RETURN_IF_ERROR(ReadClasses());
    return On(device_, [&](auto& device) { return egraph::Restore(device, std::move(unfinished_)); });
  }

 private:
  absl::Status ExpectEntries(const std::string& name, size_t entry_bytes, uint64_t expected) const {
    KNASTER_ASSIGN_OR_RETURN(const uint64_t count, CountEntries(reader_, name, entry_bytes));
    if (count == expected) return absl::OkStatus();
    return Malformed("section ", name, " has ", count, " entries, but needs ", expected);
  }

  template <typename Stored, typename T, typename Convert>
  absl::Status ReadTable(const std::string& name, uint64_t count, Buffer<T>& table, Convert convert) {
    KNASTER_RETURN_IF_ERROR(ExpectEntries(name, sizeof(Stored), count));
    egraph::Reserve(device_, table, 0, count);
    KNASTER_RETURN_IF_ERROR(device_.status());
    return ReadConverted<Stored>(device_, reader_, name, table.data(), convert);
  }

  template <typename T>
  absl::Status ReadAsItIs(const std::string& name, uint64_t count, Buffer<T>& column) {
    KNASTER_RETURN_IF_ERROR(ExpectEntries(name, sizeof(T), count));
    KNASTER_ASSIGN_OR_RETURN(column, storage::ReadColumn<T>(reader_, name, device_));
    return absl::OkStatus();
  }

  absl::Status ReadExtent() {
    stored::TablesHeader header;
    KNASTER_RETURN_IF_ERROR(storage::ReadMessage(reader_, sections_.header, header));
    KNASTER_ASSIGN_OR_RETURN(extent_.rows, CountEntries(reader_, sections_.rows, sizeof(StoredRow)));
    KNASTER_ASSIGN_OR_RETURN(extent_.classes, CountEntries(reader_, sections_.classes, sizeof(StoredClass)));
    KNASTER_ASSIGN_OR_RETURN(extent_.roots, CountEntries(reader_, sections_.roots, sizeof(ClassIndex)));
    KNASTER_ASSIGN_OR_RETURN(const uint64_t ids, CountEntries(reader_, sections_.ids, sizeof(egraph::ClassId)));
    KNASTER_ASSIGN_OR_RETURN(const uint64_t children, CountEntries(reader_, sections_.children, sizeof(ClassIndex)));
    if (extent_.rows > egraph::kMostRows || extent_.classes + children > egraph::kMostWeight) {
      return Malformed("the e-graph has more rows, classes or children than any may have");
    }
    if (ids > extent_.classes) return Malformed("section ", sections_.ids, " has more entries than there are classes");
    if (header.next_class_id() > uint64_t{kNone} + 1 || header.children_since_weighing() > children) {
      return Malformed("section ", sections_.header, " has a count that is out of range");
    }
    extent_.direct_ids = extent_.classes - ids;
    extent_.next_class_id = header.next_class_id();
    extent_.has_costs = header.has_costs();
    extent_.has_subsumed = header.has_subsumed();
    unfinished_.balance.uses_stale = header.weights_stale();
    unfinished_.balance.added_uses = header.children_since_weighing();
    return absl::OkStatus();
  }

  absl::Status ReadRows(bool with_values) {
    uint32_t literals = 0;
    const auto convert = [&](uint64_t /*index*/, const StoredRow& stored, Row& row) {
      const bool live = !(stored.flags & StoredRow::kRemoved);
      const uint32_t begin = stored.flags & StoredRow::kLiteral ? literals++ : Low(extent_.children);
      row = {stored.op,
             stored.arity,
             {Low(extent_.wide_children), begin},
             stored.eclass,
             live ? Row::kDetached : Row::kCollapsed};
      for (const auto& [flag, shape] : StoredRow::kShapeFlags) row.shape |= stored.flags & flag ? shape : 0;
      extent_.live_rows += live;
      extent_.children += stored.arity;
      extent_.wide_children += stored.arity > Row::kInlineChildren ? stored.arity : 0;
      extent_.most_children = std::max<uint32_t>(extent_.most_children, stored.arity);
      return FaultOf(stored, extent_, with_values);
    };
    KNASTER_RETURN_IF_ERROR(ReadTable<StoredRow>(sections_.rows, extent_.rows, tables_.rows, convert));
    KNASTER_RETURN_IF_ERROR(ReadAsItIs(sections_.children, extent_.children, unfinished_.children));
    egraph::Reserve(device_, tables_.wide_children, 0, extent_.wide_children);
    return ReadAsItIs(sections_.literals, literals, unfinished_.literal_bits);
  }

  absl::Status ReadCosts() {
    return ReadTable<double>(sections_.costs, extent_.has_costs ? extent_.rows : 0, tables_.costs,
                             [](uint64_t /*index*/, double cost, uint64_t& encoded) {
                               encoded = egraph::EncodeCost(cost);
                               return std::isnan(cost) ? "is NaN" : nullptr;
                             });
  }

  absl::Status ReadClasses() {
    const auto convert_class = [&](uint32_t index, const StoredClass& stored, Class& eclass) {
      const bool is_root = stored.parent == index;
      eclass = {is_root ? Class::kRoot | 1 : stored.parent, stored.representative, index, 0};
      extent_.live_classes += is_root;
      if (!is_root && stored.representative != 0) return "is no root, but has a representative";
      return stored.parent >= extent_.classes ? "has a parent that is no class" : nullptr;
    };
    const auto convert_root = [&](uint64_t /*index*/, ClassIndex stored, ClassIndex& root) {
      root = stored;
      return root >= extent_.classes ? "is no class" : nullptr;
    };
    KNASTER_RETURN_IF_ERROR(ReadTable<StoredClass>(sections_.classes, extent_.classes, tables_.classes, convert_class));
    KNASTER_RETURN_IF_ERROR(ReadTable<ClassIndex>(sections_.roots, extent_.roots, tables_.roots, convert_root));
    KNASTER_RETURN_IF_ERROR(ReadAsItIs(sections_.ids, extent_.classes - extent_.direct_ids, unfinished_.sparse_ids));
    if (reader_.SizeOf(sections_.weights) == 0) return absl::OkStatus();
    return ReadAsItIs(sections_.weights, extent_.classes, unfinished_.balance.weights);
  }

  AnyDevice& device_;
  const storage::SectionReader& reader_;
  const TableSections sections_;
  egraph::Unfinished unfinished_;
  egraph::EGraph& tables_ = unfinished_.egraph;
  egraph::Extent& extent_ = tables_.extent;
};

}  // namespace

absl::StatusOr<egraph::EGraph> DecodeTables(AnyDevice& device, std::string_view prefix,
                                            const storage::SectionReader& reader, bool with_values) {
  return TablesDecoder(device, prefix, reader).Decode(with_values);
}

}  // namespace knaster::server
