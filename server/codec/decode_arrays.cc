// The host checks what one entry shows as it passes on its way to the device, and egraph::Restore checks the rest.
#include <cmath>

#include "base/status_macros.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/index/class_lists.h"
#include "kernels/egraph/store/literals.h"
#include "kernels/egraph/store/reclaim.h"
#include "kernels/egraph/store/restore.h"
#include "server/codec/columns.h"
#include "server/codec/egraph_arrays.h"
#include "server/codec/headers.pb.h"
#include "server/codec/stored_arrays.h"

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

void TakeHeader(const stored::ArraysHeader& header, egraph::Extent& extent) {
  extent.next_class_id = header.next_class_id();
  extent.has_costs = header.has_costs();
  extent.has_subsumed = header.has_subsumed();
  // Format 1 has no counted ids, and does not say which classes came from clients.
  extent.direct_ids = header.has_nodes() ? header.direct_ids() : extent.classes - extent.mapped_ids;
  extent.pinned_classes = header.has_nodes() ? header.pinned_classes() : extent.classes;
  extent.vacant_begin = header.vacant_begin();
  extent.vacant_end = header.vacant_end();
  extent.op_bound = header.op_bound();
  extent.pinned_rows = header.pinned_rows();
  extent.assignments = header.assignments();
  extent.bulk_when_swept = header.bulk_when_swept();
  extent.dead_when_swept = header.dead_when_swept();
}

class ArraysDecoder {
 public:
  ArraysDecoder(AnyDevice& device, std::string_view prefix, const storage::SectionReader& reader, ArraysOf kind)
      : device_(device), reader_(reader), sections_{prefix}, kind_(kind) {}

  absl::StatusOr<egraph::EGraph> Decode() {
    KNASTER_RETURN_IF_ERROR(ReadExtent());
    KNASTER_RETURN_IF_ERROR(has_nodes_ ? ReadNodes() : ReadRowsOfFormat1());
    KNASTER_RETURN_IF_ERROR(ReadCosts());
    KNASTER_RETURN_IF_ERROR(ReadClasses());
    KNASTER_RETURN_IF_ERROR(On(
        device_, [&](auto& device) { return egraph::Restore(device, arrays_, kind_ == ArraysOf::kStateWithMarks); }));
    // As after an upload, unless memory is short: an image that fitted without them must come back.
    if (kind_ == ArraysOf::kPlainEGraph && !IsWide(0, extent_) && HasRoomForCopies(device_, arrays_, 2)) {
      On(device_, [&](auto& device) { BuildLists(device, arrays_, egraph::ListKind::kUses); });
      CountIndexBytes(arrays_);
    }
    if (!has_nodes_) NoteSweep(arrays_, {});
    FreeScratch(arrays_);
    KNASTER_RETURN_IF_ERROR(device_.Wait());
    return std::move(arrays_);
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
  absl::Status ReadAsItIs(const std::string& name, uint64_t count, Buffer<T>& table) {
    return ReadTable<T>(name, count, table, [](uint64_t /*index*/, T stored, T& entry) -> const char* {
      entry = stored;
      return nullptr;
    });
  }

  absl::Status ReadExtent() {
    stored::ArraysHeader header;
    KNASTER_RETURN_IF_ERROR(storage::ReadMessage(reader_, sections_.header, header));
    has_nodes_ = header.has_nodes();
    KNASTER_ASSIGN_OR_RETURN(extent_.rows, has_nodes_ ? CountEntries(reader_, sections_.nodes, sizeof(StoredNode))
                                                      : CountEntries(reader_, sections_.rows, sizeof(StoredRow)));
    KNASTER_ASSIGN_OR_RETURN(extent_.classes, has_nodes_
                                                  ? CountEntries(reader_, sections_.forest, sizeof(StoredTreeNode))
                                                  : CountEntries(reader_, sections_.classes, sizeof(StoredClass)));
    KNASTER_ASSIGN_OR_RETURN(extent_.roots, CountEntries(reader_, sections_.roots, sizeof(ClassIndex)));
    KNASTER_ASSIGN_OR_RETURN(extent_.mapped_ids, CountEntries(reader_, sections_.ids, sizeof(egraph::ClassId)));
    if (extent_.rows > egraph::kMostRows || extent_.classes > egraph::kMostClassesAndChildren ||
        extent_.roots > kNone) {
      return TooLarge();
    }
    if (extent_.mapped_ids > extent_.classes) {
      return Malformed("section ", sections_.ids, " has more entries than there are classes");
    }
    TakeHeader(header, extent_);
    return absl::OkStatus();
  }

  static absl::Status TooLarge() {
    return Malformed("the e-graph has more rows, classes or children than any may have");
  }

  // A wide row's children follow those of the one before it.
  const char* TakeRow(const StoredRow& stored, Row& row) {
    row = {stored.op, stored.arity, {}, ClassIndex(stored.eclass), Row::kDetached};
    for (const auto& [flag, shape] : StoredRow::kShapeFlags) row.shape |= stored.flags & flag ? shape : 0;
    if (stored.arity > Row::kInlineChildren) {
      row.wide_begin = std::exchange(extent_.wide_children, extent_.wide_children + stored.arity);
    }
    extent_.children += stored.arity;
    return FaultOf(stored, extent_, kind_ != ArraysOf::kPlainEGraph);
  }

  absl::Status ReadNodes() {
    const auto convert = [&](uint64_t /*index*/, const StoredNode& stored, Row& row) {
      const char* fault = TakeRow(stored.row, row);
      const uint32_t arity = stored.row.arity;
      const uint32_t used = row.shape & Row::kLiteral       ? Row::kInlineChildren
                            : arity <= Row::kInlineChildren ? arity
                                                            : 0;
      std::copy_n(stored.words, used, row.bits);
      const bool has_stray_words = std::any_of(stored.words + used, std::end(stored.words), std::identity());
      return has_stray_words && fault == nullptr ? "has more children than it says" : fault;
    };
    KNASTER_RETURN_IF_ERROR(ReadTable<StoredNode>(sections_.nodes, extent_.rows, arrays_.rows, convert));
    if (extent_.classes + extent_.children > egraph::kMostClassesAndChildren) return TooLarge();
    return ReadAsItIs(sections_.wide_children, extent_.wide_children, arrays_.wide_children);
  }

  absl::Status ReadRowsOfFormat1() {
    uint32_t literals = 0;
    const auto convert = [&](uint64_t /*index*/, const StoredRow& stored, Row& row) {
      const uint32_t begin = stored.flags & StoredRow::kLiteral ? literals++ : Low(extent_.children);
      const char* fault = TakeRow(stored, row);
      row.bits[1] = begin;
      return fault;
    };
    KNASTER_RETURN_IF_ERROR(ReadTable<StoredRow>(sections_.rows, extent_.rows, arrays_.rows, convert));
    if (extent_.classes + extent_.children > egraph::kMostClassesAndChildren) return TooLarge();
    Buffer<ClassIndex> children;
    Buffer<uint64_t> literal_bits;
    KNASTER_RETURN_IF_ERROR(ReadAsItIs(sections_.children, extent_.children, children));
    KNASTER_RETURN_IF_ERROR(ReadAsItIs(sections_.literals, literals, literal_bits));
    egraph::Reserve(device_, arrays_.wide_children, 0, extent_.wide_children);
    On(device_, [&](auto& device) { SpreadChildren(device, arrays_, children, literal_bits); });
    return device_.status();
  }

  absl::Status ReadCosts() {
    return ReadTable<double>(sections_.costs, extent_.has_costs ? extent_.rows : 0, arrays_.costs,
                             [](uint64_t /*index*/, double cost, uint64_t& encoded) {
                               encoded = egraph::EncodeCost(cost);
                               return std::isnan(cost) ? "is NaN" : nullptr;
                             });
  }

  // Format 1's weights count other things. Those of 0 have them computed anew.
  absl::Status ReadClasses() {
    const auto convert = [](uint64_t /*index*/, const StoredTreeNode& stored, Class& eclass) {
      eclass = {ClassIndex(stored.link.parent), stored.link.representative, stored.weight, stored.flags};
      return stored.flags > Class::kUnseen ? "has an unknown flag" : nullptr;
    };
    const auto convert_format_1 = [&](uint64_t index, const StoredClass& stored, Class& eclass) {
      return convert(index, {stored, 0, 0}, eclass);
    };
    KNASTER_RETURN_IF_ERROR(
        has_nodes_ ? ReadTable<StoredTreeNode>(sections_.forest, extent_.classes, arrays_.classes, convert)
                   : ReadTable<StoredClass>(sections_.classes, extent_.classes, arrays_.classes, convert_format_1));
    KNASTER_RETURN_IF_ERROR(ReadAsItIs(sections_.roots, extent_.roots, arrays_.roots));
    return ReadAsItIs(sections_.ids, extent_.mapped_ids, arrays_.own_ids);
  }

  AnyDevice& device_;
  const storage::SectionReader& reader_;
  const ArraySections sections_;
  const ArraysOf kind_;
  bool has_nodes_ = false;
  egraph::EGraph arrays_;
  egraph::Extent& extent_ = arrays_.extent;
};

}  // namespace

absl::StatusOr<egraph::EGraph> DecodeArrays(AnyDevice& device, std::string_view prefix,
                                            const storage::SectionReader& reader, ArraysOf kind) {
  return ArraysDecoder(device, prefix, reader, kind).Decode();
}

absl::Status DecodeHeader(std::string_view prefix, const storage::SectionReader& reader, egraph::Extent& extent) {
  stored::ArraysHeader header;
  KNASTER_RETURN_IF_ERROR(storage::ReadMessage(reader, ArraySections{prefix}.header, header));
  TakeHeader(header, extent);
  return absl::OkStatus();
}

}  // namespace knaster::server
