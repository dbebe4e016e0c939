#include "kernels/rules/restore.h"

#include <algorithm>
#include <bit>

#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/edit/refresh.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/store/view.h"
#include "kernels/rules/facts/restore.h"

namespace knaster::rules {
namespace {

using egraph::ClassIndex;
using egraph::EGraph;
using egraph::Epoch;
using egraph::Row;
using egraph::RowIndex;
using egraph::View;

// The ops above it are kept for literals.
constexpr uint32_t kLastOp = kNone - 256;

// Bits, in the order of kFlaws.
enum Finding : uint8_t {
  kBadLiteral = 1,
  kSharedLiteral = 2,
  kIllTypedRow = 4,
  kIllTypedGlobal = 8,
  kBadStamp = 16,
  // No flaw.
  kPendingStamp = 32,
};

constexpr const char* kFlaws[] = {
    "a literal is no value of its type, or is deleted or subsumed",
    "a literal is not alone in its class",
    "a row does not follow the declarations",
    "a global is no root, or has a value of another type",
    "a row or a root has a time of change that cannot be",
};

// Notes the type and the bits of each literal's class. Sink: the findings.
struct ListLiterals {
  template <typename Findings>
  KNASTER_HD void operator()(uint64_t i, Findings& findings) const {
    const Row& row = view.rows[i];
    if (!(row.shape & Row::kLiteral)) return;
    const egraph::Literal literal = egraph::LiteralOf(row);
    if (row.shape != Row::kLiteral || row.op != egraph::OpOf(literal.type) || !egraph::IsValue(literal, strings)) {
      return findings.Put(kBadLiteral);
    }
    if (atomic::Exchange(types[row.eclass], static_cast<uint32_t>(literal.type)) != 0) {
      return findings.Put(kSharedLiteral);
    }
    bits[row.eclass] = literal.bits;
  }

  View view;
  uint32_t* types;
  uint64_t* bits;
  uint64_t strings;
};

struct CheckRows {
  KNASTER_HD Type TypeOf(ClassIndex index) const { return static_cast<Type>(types[index]); }

  KNASTER_HD bool IsWellTyped(const Row& row, const egraph::RowKey& key) const {
    const uint64_t at = LowerBound(ops, table_count, row.op);
    const Schema::Table table =
        at < table_count && ops[at] == row.op ? tables[at] : Schema::Table{row.op, 0, 0, Type::kClass, false};
    const uint32_t flags = row.shape & (table.is_function ? Row::kFunction | Row::kSubsumed : Row::kFunction);
    if (row.op > kLastOp || table.has_facts || flags != (table.is_function ? Row::kFunction : 0)) return false;
    // An uploaded row has any number of children, and no literal among them.
    const bool is_declared = key.arity == table.arity;
    for (uint32_t i = 0; i < key.arity; ++i) {
      if (TypeOf(key.children[i]) != (is_declared ? inputs[table.first_input + i] : Type::kClass)) return false;
    }
    return TypeOf(row.eclass) == table.output && (is_declared || !table.is_function);
  }

  template <typename Findings>
  KNASTER_HD void operator()(uint64_t i, Findings& findings) const {
    const bool is_live = view.IsLive(RowIndex(i));
    if (i < stamped_rows) {
      if (is_live ? stamps[i] == egraph::kNever || stamps[i] > epoch : is_strict && stamps[i] != egraph::kNever)
        findings.Put(kBadStamp);
      if (!is_live) stamps[i] = egraph::kNever;
      if (stamps[i] == epoch) findings.Put(kPendingStamp);
    }
    const Row& row = view.rows[i];
    if (is_live && !(row.shape & Row::kLiteral) && !IsWellTyped(row, view.Key(RowIndex(i)))) findings.Put(kIllTypedRow);
  }

  View view;
  const uint32_t* types;
  const uint64_t* ops;
  const Schema::Table* tables;
  uint64_t table_count;
  const Type* inputs;
  Epoch* stamps;
  uint64_t stamped_rows;
  Epoch epoch;
  bool is_strict;
};

// Returns the findings.
template <typename Device>
uint64_t FindLiterals(Device& device, EGraph& egraph, uint64_t strings, uint32_t* types) {
  const egraph::Extent& extent = egraph.extent;
  if (extent.literals == 0) return 0;
  const View view(egraph);
  if (egraph.values.empty()) egraph.values = device.template Zeros<uint64_t>(egraph.classes.size());
  return Reduce<AnyBits>(device, extent.rows, ListLiterals{view, types, egraph.values.data(), strings});
}

template <typename Device>
uint64_t CheckClasses(Device& device, const EGraph& egraph, const Schema& schema, const uint32_t* types) {
  const egraph::Extent extent = egraph.extent;
  const View view(egraph);
  const ClassIndex* roots = egraph.roots.data();
  const Epoch* stamps = egraph.root_stamps.data();
  const Buffer<Schema::Global> uploaded = device.Upload(std::span(schema.globals));
  const Schema::Global* globals = uploaded.data();
  uint64_t all = Reduce<AnyBits>(device, extent.classes, [=] KNASTER_KERNEL(uint64_t i, auto& findings) {
    const ClassIndex leader = view.Find(ClassIndex(i));
    if (leader != i && (types[i] | types[leader]) != 0) findings.Put(kSharedLiteral);
  });
  all |= Reduce<AnyBits>(device, uploaded.size(), [=] KNASTER_KERNEL(uint64_t i, auto& findings) {
    const Schema::Global global = globals[i];
    if (global.root >= extent.roots || static_cast<Type>(types[roots[global.root]]) != global.type) {
      findings.Put(kIllTypedGlobal);
    }
  });
  return all | Reduce<AnyBits>(device, extent.refreshed_roots, [=] KNASTER_KERNEL(uint64_t i, auto& findings) {
           if (stamps[i] > extent.epoch) findings.Put(kBadStamp);
         });
}

}  // namespace

template <typename Device>
absl::Status CompleteArrays(Device& device, EGraph& egraph, Schema schema, bool is_strict) {
  egraph::Extent& extent = egraph.extent;
  if (Max(extent.refreshed_rows, extent.pinned_rows) > extent.rows || extent.refreshed_roots > extent.roots) {
    return absl::DataLossError("it knows of more rows or roots than there are");
  }
  if (extent.duplicates > 0) return absl::DataLossError("two rows are equal");

  std::ranges::sort(schema.tables, {}, &Schema::Table::op);
  std::vector<uint64_t> sorted_ops;
  sorted_ops.reserve(schema.tables.size());
  for (const Schema::Table& table : schema.tables) sorted_ops.push_back(table.op);
  const Buffer<uint64_t> ops = device.template Upload<uint64_t>(sorted_ops);
  const Buffer<Schema::Table> tables = device.template Upload<Schema::Table>(schema.tables);
  const Buffer<Type> inputs = device.template Upload<Type>(schema.inputs);
  Buffer<uint32_t> types = device.template Zeros<uint32_t>(extent.classes);

  uint64_t findings = FindLiterals(device, egraph, schema.strings, types.data());
  findings |=
      Reduce<AnyBits>(device, extent.rows,
                      CheckRows{View(egraph), types.data(), ops.data(), tables.data(), tables.size(), inputs.data(),
                                egraph.stamps.data(), extent.refreshed_rows, extent.epoch, is_strict});
  findings |= CheckClasses(device, egraph, schema, types.data());
  KNASTER_RETURN_IF_ERROR(device.Wait());
  if (findings % kPendingStamp != 0) return absl::DataLossError(kFlaws[std::countr_zero(findings)]);
  for (const egraph::FactMark& mark : schema.facts) {
    KNASTER_RETURN_IF_ERROR(
        CompleteFacts(device, egraph, egraph.facts.tables.at(mark.number), mark, types.data(), schema.strings));
  }

  egraph.status.journaled_revision = egraph.status.revision;
  const bool is_refreshed = findings == 0 && extent.canonical && extent.epoch > egraph::kFirstEpoch &&
                            extent.refreshed_rows == extent.rows && extent.refreshed_roots == extent.roots;
  if (is_refreshed) return absl::OkStatus();
  if (is_strict || extent.epoch >= kNone - 1) return absl::DataLossError("its rows have changed since their stamps");
  // Format 1 leaves that to the next iteration, and may have used the next stamp already.
  extent.epoch = Epoch(extent.epoch + 1);
  egraph.status.rewritten = true;
  Refresh(device, egraph, /*everywhere=*/true);
  FreeScratch(egraph);
  return device.Wait();
}
KNASTER_INSTANTIATE(CompleteArrays);

}  // namespace knaster::rules
