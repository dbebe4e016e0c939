#include "server/egglog/run/facts.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/egraph/store/class_ids.h"
#include "kernels/rules/facts/columns.h"
#include "server/egglog/check/builder.h"
#include "server/egglog/run/load.h"
#include "server/egglog/run/typed_edit.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

absl::StatusOr<const Table*> DeclaredTable(const Scope& scope, std::string_view name) {
  if (const Table* table = scope.FindTable(name)) return table;
  return absl::NotFoundError(
      absl::StrCat("there is no table ", server::Quote(name), "; declare it with a program first"));
}

SortId SortOfColumn(const Table& table, size_t column) {
  return column < table.inputs.size() ? table.inputs[column] : table.output;
}

absl::Status CheckColumns(const Scope& scope, const Table& table, const FactColumns& columns) {
  const std::vector<Type> types = scope.SchemaOf(table).types;
  const std::string name = server::Quote(table.name);
  if (columns.types.size() != types.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("types has ", columns.types.size(), " columns, but ", name, " has ", types.size()));
  }
  for (size_t i = 0; i < types.size(); ++i) {
    if (columns.types[i] == types[i]) continue;
    const std::string given = columns.types[i] == Type::kClass ? "a class" : scope.sort(SortOf(columns.types[i])).name;
    return absl::InvalidArgumentError(absl::StrCat("types[", i, "] is ", given, ", but that column of ", name,
                                                   " is of the sort ",
                                                   server::Quote(scope.sort(SortOfColumn(table, i)).name)));
  }
  if (columns.rows > egraph::kMostFacts || columns.values.size() != columns.rows * types.size()) {
    return absl::InvalidArgumentError(absl::StrCat("values has ", columns.values.size(), " values, which are not ",
                                                   columns.rows, " rows of ", types.size(), " columns"));
  }
  if (types.size() <= egraph::kMostFactColumns || std::ranges::count(types, Type::kClass) == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("a table of more than ", egraph::kMostFactColumns,
                                                 " columns takes rows with classes only by AddRows"));
}

// Turns a column's ids into the places of their leaders, which must be of the sort.
absl::Status TakeClassColumn(Runtime& runtime, const std::string& field, SortId sort, uint64_t* column, uint64_t rows) {
  AnyDevice& device = runtime.device();
  egraph::EGraph& egraph = runtime.history().egraph();
  KNASTER_ASSIGN_OR_RETURN(Buffer<egraph::ClassIndex> leaders, On(device, [&](auto& own) {
                             return ReviveClasses(own, egraph, {field, rules::NarrowColumn(own, column, rows)});
                           }));
  KNASTER_RETURN_IF_ERROR(CheckSortOfClasses(device, egraph, runtime.scope(), device.Download(leaders), sort, field));
  const Buffer<uint32_t> places = std::move(leaders).As<uint32_t>();
  On(device, [&](auto& own) { rules::FillColumn(own, places.data(), rows, column); });
  return device.status();
}

}  // namespace

rules::Rule QueryOfRows(const Scope& scope, const Table& table, bool with_value) {
  Builder builder(scope);
  rules::Rule& query = builder.rule();
  for (const SortId input : table.inputs) query.outputs.push_back(builder.NewVariable(input));
  builder.BeginQuery();
  const Variable value = builder.Row(table.op, query.outputs, table.output);
  if (with_value) query.outputs.push_back(value);
  query.matches_subsumed = true;
  return std::move(query);
}

absl::Status AddFacts(Runtime& runtime, FactColumns columns) {
  AnyDevice& device = runtime.device();
  KNASTER_ASSIGN_OR_RETURN(const Table* table, DeclaredTable(runtime.scope(), columns.table));
  KNASTER_RETURN_IF_ERROR(CheckColumns(runtime.scope(), *table, columns));
  std::vector<uint64_t> numbers;
  for (const std::string_view text : columns.strings) {
    KNASTER_ASSIGN_OR_RETURN(numbers.emplace_back(), runtime.state().database().strings->Intern(text));
  }
  const Buffer<uint64_t> on_device = device.Upload<uint64_t>(numbers);
  const uint64_t rows = columns.types.empty() ? std::min<uint64_t>(columns.rows, 1) : columns.rows;
  for (size_t i = 0; i < columns.types.size(); ++i) {
    uint64_t* column = columns.values.data() + i * rows;
    const Type type = columns.types[i];
    const uint64_t bad = On(device, [&](auto& own) { return rules::TakeColumn(own, column, rows, type, on_device); });
    KNASTER_RETURN_IF_ERROR(device.status());
    const std::string field = absl::StrCat("column ", i, " of values");
    if (bad != UINT64_MAX) {
      return absl::InvalidArgumentError(absl::StrCat(field, " has ", device.Read(column + bad), " in row ", bad,
                                                     ", which is ",
                                                     type == Type::kString  ? "no place in strings"
                                                     : type == Type::kClass ? "no class's id"
                                                                            : "no value of its type"));
    }
    if (type == Type::kClass)
      KNASTER_RETURN_IF_ERROR(TakeClassColumn(runtime, field, SortOfColumn(*table, i), column, rows));
  }
  const Origin origin{.file = "values"};
  if (columns.types.size() > egraph::kMostFactColumns) {
    const std::vector<uint64_t> values = device.Download(columns.values);
    return LoadWideRows(runtime, origin, *table, rows,
                        [&](uint64_t row, uint32_t column) { return values[column * rows + row]; });
  }
  egraph::TupleList tuples = On(device, [&](auto& own) {
    return rules::TuplesOfColumns(own, columns.values.data(), columns.types.size(), rows);
  });
  columns.values = {};
  return LoadTuples(runtime, origin, *table, std::move(tuples));
}

absl::StatusOr<Found> GetFacts(Runtime& runtime, std::string_view name) {
  KNASTER_ASSIGN_OR_RETURN(const Table* table, DeclaredTable(runtime.scope(), name));
  const rules::Rule query = QueryOfRows(runtime.scope(), *table, table->kind != TableKind::kRelation);
  Found found;
  for (size_t i = 0; i < query.outputs.size(); ++i) {
    const Sort& sort = runtime.scope().sort(SortOfColumn(*table, i));
    found.columns.push_back({"", sort.name, sort.type});
  }
  KNASTER_ASSIGN_OR_RETURN(found.matches, runtime.engine().Search(query, UINT64_MAX, {}));
  return found;
}

}  // namespace knaster::egglog
