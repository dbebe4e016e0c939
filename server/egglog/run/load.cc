#include "server/egglog/run/load.h"

#include "absl/container/node_hash_map.h"
#include "base/status_macros.h"
#include "server/egglog/run/batch.h"

namespace knaster::egglog {

absl::Status LoadTuples(Runtime& runtime, const Origin& origin, const Table& table, egraph::TupleList tuples) {
  KNASTER_RETURN_IF_ERROR(runtime.device().status());
  if (tuples.size == 0) return absl::OkStatus();
  KNASTER_ASSIGN_OR_RETURN(const std::optional<rules::Fault> fault,
                           runtime.engine().Load(runtime.scope().SchemaOf(table), std::move(tuples)));
  return fault.has_value() ? runtime.MergeError(*fault, origin) : runtime.history().Tidy(runtime.device());
}

absl::Status LoadWideRows(Runtime& runtime, const Origin& origin, const Table& table, uint64_t rows,
                          absl::FunctionRef<uint64_t(uint64_t, uint32_t)> value_of) {
  const std::vector<Type> types = runtime.scope().SchemaOf(table).types;
  // A compaction between two blocks would number the strings anew.
  Reservation memory(runtime.budget());
  absl::node_hash_map<uint64_t, std::string> texts;
  for (uint32_t column = 0; column < types.size(); ++column) {
    for (uint64_t row = 0; row < rows && types[column] == Type::kString; ++row) {
      const uint64_t number = value_of(row, column);
      const auto [text, is_new] = texts.try_emplace(number, (*runtime.state().database().strings)[number]);
      if (is_new) KNASTER_RETURN_IF_ERROR(memory.Add(text->second.size() + sizeof *text));
    }
  }
  Batch batch(runtime);
  std::vector<Item> items(types.size());
  for (uint64_t row = 0; row < rows; ++row) {
    for (uint32_t column = 0; column < types.size(); ++column) {
      items[column] = {.kind = Item::Kind::kLiteral, .type = types[column]};
      items[column].bits = value_of(row, column);
      if (types[column] == Type::kString) items[column].text = texts.at(items[column].bits);
    }
    KNASTER_RETURN_IF_ERROR(batch.AddRow(origin, table, items));
    KNASTER_RETURN_IF_ERROR(runtime.Poll());
  }
  return batch.Flush();
}

}  // namespace knaster::egglog
