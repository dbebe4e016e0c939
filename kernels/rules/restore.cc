#include "kernels/rules/restore.h"

#include <algorithm>
#include <bit>

#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/store/view.h"

namespace knaster::rules {
namespace {

using egraph::ClassIndex;
using egraph::EGraph;
using egraph::Row;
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
  kMergedClass = 32,
};

constexpr const char* kFlaws[] = {
    "a literal is no value of its type, or is deleted or subsumed",
    "a literal is not alone in its class",
    "a row does not follow the declarations",
    "a global is no root, or has a value of another type",
    "a row or a root has a time of change that cannot be",
};

KNASTER_HD bool IsValue(egraph::Literal literal, uint64_t strings) {
  switch (literal.type) {
    case Type::kUnit:
      return literal.bits == 0;
    case Type::kBool:
      return literal.bits <= 1;
    case Type::kI64:
      return true;
    case Type::kF64:
      return egraph::BitsOf(egraph::FloatOf(literal.bits)) == literal.bits;
    case Type::kString:
      return literal.bits < strings;
    default:
      return false;
  }
}

// Notes the type and the bits of each literal's class. Sinks: the findings, and the literals.
struct ListLiterals {
  template <typename Findings, typename Count>
  KNASTER_HD void operator()(uint64_t i, Findings& findings, Count& count) const {
    const Row& row = view.rows[i];
    if (!(row.shape & Row::kLiteral)) return;
    const egraph::Literal literal = egraph::LiteralOf(row);
    if (row.shape != Row::kLiteral || !view.IsLive(i) || row.op != egraph::OpOf(literal.type) ||
        !IsValue(literal, strings)) {
      return findings.Put(kBadLiteral);
    }
    if (atomic::Exchange(types[row.eclass], static_cast<uint32_t>(literal.type)) != 0) {
      return findings.Put(kSharedLiteral);
    }
    bits[row.eclass] = literal.bits;
    count.Put(1);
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
    if (row.op > kLastOp || flags != (table.is_function ? Row::kFunction : 0)) return false;
    // An uploaded row has any number of children, and no literal among them.
    const bool is_declared = key.arity == table.arity;
    for (uint32_t i = 0; i < key.arity; ++i) {
      if (TypeOf(key.children[i]) != (is_declared ? inputs[table.first_input + i] : Type::kClass)) return false;
    }
    return TypeOf(row.eclass) == table.output && (is_declared || !table.is_function);
  }

  template <typename Findings>
  KNASTER_HD void operator()(uint64_t i, Findings& findings) const {
    if (i < stamped_rows && (stamps[i] == 0 || stamps[i] > epoch)) findings.Put(kBadStamp);
    const Row& row = view.rows[i];
    if (!view.IsLive(i) || (row.shape & Row::kLiteral)) return;
    const egraph::RowKey key = view.Key(i);
    if (!IsWellTyped(row, key)) findings.Put(kIllTypedRow);
    bool merged = view.Find(row.eclass) != row.eclass;
    for (uint32_t child = 0; child < key.arity; ++child)
      merged |= view.Find(key.children[child]) != key.children[child];
    if (merged) findings.Put(kMergedClass);
  }

  View view;
  const uint32_t* types;
  const uint64_t* ops;
  const Schema::Table* tables;
  uint64_t table_count;
  const Type* inputs;
  const Epoch* stamps;
  uint64_t stamped_rows;
  Epoch epoch;
};

// Returns the findings.
template <typename Device>
uint64_t FindLiterals(Device& device, const EGraph& egraph, uint64_t strings, uint32_t* types, Database& database) {
  const View view(egraph);
  const uint64_t bound = Reduce<Greatest>(device, egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t i, auto& greatest) {
    if (view.rows[i].shape & Row::kLiteral) greatest.Put(uint64_t{view.rows[i].eclass} + 1);
  });
  if (bound == 0) return 0;
  database.literals = device.template Zeros<uint64_t>(bound);
  Buffer<uint64_t> results = device.template Zeros<uint64_t>(2);
  if (!device.ok()) return 0;
  device.ForEach(egraph.extent.rows, ListLiterals{view, types, database.literals.data(), strings},
                 AnyBits{results.data()}, Sum{results.data() + 1});
  const std::vector<uint64_t> found = device.Download(results);
  database.counts.literals = found[1];
  database.counts.has_literals = true;
  return found[0] | Reduce<AnyBits>(device, egraph.extent.classes, [=] KNASTER_KERNEL(uint64_t i, auto& findings) {
           const ClassIndex root = view.Find(i);
           if (root != i && (types[i] | types[root]) != 0) findings.Put(kSharedLiteral);
         });
}

template <typename Device>
uint64_t CheckRoots(Device& device, const EGraph& egraph, const Schema& schema, const uint32_t* types,
                    const Database& database) {
  const View view(egraph);
  const ClassIndex* roots = egraph.roots.data();
  const uint64_t count = egraph.extent.roots;
  const Epoch* stamps = database.root_stamps.data();
  const Database::Counts counts = database.counts;
  const Buffer<Schema::Global> uploaded = device.Upload(std::span(schema.globals));
  const Schema::Global* globals = uploaded.data();
  const uint64_t of_globals = Reduce<AnyBits>(device, uploaded.size(), [=] KNASTER_KERNEL(uint64_t i, auto& findings) {
    const Schema::Global global = globals[i];
    if (global.root >= count || static_cast<Type>(types[roots[global.root]]) != global.type) {
      findings.Put(kIllTypedGlobal);
    }
  });
  return of_globals | Reduce<AnyBits>(device, count, [=] KNASTER_KERNEL(uint64_t i, auto& findings) {
           if (i < counts.stamped_roots && stamps[i] > counts.epoch) findings.Put(kBadStamp);
           if (view.Find(roots[i]) != roots[i]) findings.Put(kMergedClass);
         });
}

}  // namespace

template <typename Device>
absl::Status CompleteDatabase(Device& device, const EGraph& egraph, Schema schema, Database& database) {
  const egraph::Extent& extent = egraph.extent;
  Database::Counts& counts = database.counts;
  counts.stamped_rows = database.row_stamps.size();
  counts.stamped_roots = database.root_stamps.size();
  if (counts.epoch == 0) return absl::DataLossError("its time is 0");
  if (Max(counts.stamped_rows, database.pinned_rows) > extent.rows || counts.stamped_roots > extent.roots) {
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
  uint64_t findings = FindLiterals(device, egraph, schema.strings, types.data(), database);
  findings |= Reduce<AnyBits>(device, extent.rows,
                              CheckRows{View(egraph), types.data(), ops.data(), tables.data(), tables.size(),
                                        inputs.data(), database.row_stamps.data(), counts.stamped_rows, counts.epoch});
  findings |= CheckRoots(device, egraph, schema, types.data(), database);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  if (findings % kMergedClass != 0) return absl::DataLossError(kFlaws[std::countr_zero(findings)]);
  counts.merged |= findings == kMergedClass;
  return absl::OkStatus();
}
KNASTER_INSTANTIATE(CompleteDatabase);

}  // namespace knaster::rules
