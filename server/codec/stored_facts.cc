#include "server/codec/stored_facts.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/codec/columns.h"

namespace knaster::egglog {
namespace {

using egraph::FactMark;
using egraph::FactTable;
using storage::Malformed;

constexpr std::string_view kFactLengths = "fact_lengths";
constexpr std::string_view kFactTables = "fact_tables";

// The sections of the table at this place among the declared ones.
struct FactSections {
  FactSections(std::string_view prefix, size_t place) : all(absl::StrCat(prefix, "facts.", place, ".")) {}

  std::string all;
  std::string tuples = all + "tuples";
  std::string kills = all + "kills";
  std::string steps = all + "steps";
};

void WriteTuples(AnyDevice& device, const egraph::TupleList& list, std::string_view name, server::Difference difference,
                 storage::SectionWriter& writer) {
  const uint64_t stride = list.stride();
  if (stride == 0) return;
  server::Window<uint32_t> window(device, list.words.data(), list.size * stride, 1);
  server::WriteChangedPages(
      device, writer, name, stride * sizeof(uint32_t), list.size, std::move(difference),
      [&](uint64_t first, uint64_t count) { return server::BytesOf(window.Get(first * stride, count * stride)); });
}

absl::Status ReadTuples(const RecordSource& source, std::string_view name, uint64_t size, egraph::TupleList& list) {
  KNASTER_ASSIGN_OR_RETURN(list.words, storage::ReadColumn<uint32_t>(source.reader, name, source.device));
  list.size = size;
  return list.words.size() == size * list.stride() ? absl::OkStatus()
                                                   : Malformed("section ", name, " has the wrong length");
}

absl::StatusOr<egraph::FactMarks> ReadFactMarks(const RecordSource& source, std::string_view prefix, size_t most) {
  egraph::FactMarks marks;
  KNASTER_RETURN_IF_ERROR(source.ForEach(absl::StrCat(prefix, kFactLengths), [&](Record record) {
    bool is_retired = false;
    uint32_t facts = 0;
    uint32_t kills = 0;
    uint32_t steps = 0;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(is_retired, facts, kills, steps));
    if (marks.size() == most || facts > egraph::kMostFacts) return Malformed("it has too many tables or facts");
    marks.push_back(
        {marks.size(), is_retired ? FactTable::State::kRetired : FactTable::State::kActive, facts, kills, steps});
    return absl::OkStatus();
  }));
  return marks;
}

absl::Status ReadFactTable(const RecordSource& source, const FactSections& sections, const FactMark& mark,
                           FactTable& table) {
  table.state = mark.state;
  KNASTER_RETURN_IF_ERROR(ReadTuples(source, sections.tuples, mark.facts, table.facts));
  KNASTER_RETURN_IF_ERROR(ReadTuples(source, sections.kills, mark.kills, table.kills));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<FactTable::Step> steps,
                           storage::ReadColumn<FactTable::Step>(source.reader, sections.steps, source.device));
  table.steps = source.device.Download(steps);
  return steps.size() == mark.steps ? source.device.status()
                                    : Malformed("section ", sections.steps, " has the wrong length");
}

}  // namespace

void StoreFactMarks(const egraph::FactMarks& marks, std::string_view prefix, storage::SectionWriter& writer) {
  if (marks.empty()) return;
  RecordWriter records(writer, absl::StrCat(prefix, kFactLengths));
  for (const FactMark& mark : marks)
    records.Add(mark.state == FactTable::State::kRetired, mark.facts, mark.kills, mark.steps);
}

void StoreFacts(AnyDevice& device, const egraph::FactStore& store, const egraph::Touched& touched,
                std::string_view prefix, storage::SectionWriter& writer) {
  const egraph::FactMarks marks = MarksOf(store);
  if (marks.empty()) return;
  StoreFactMarks(marks, prefix, writer);
  {
    RecordWriter records(writer, absl::StrCat(prefix, kFactTables));
    for (const FactMark& mark : marks)
      records.Add(store.tables.at(mark.number).schema.op, store.tables.at(mark.number).facts.wide);
  }
  for (size_t place = 0; place < marks.size(); ++place) {
    const FactTable& table = store.tables.at(marks[place].number);
    const FactMark before = MarkIn(touched.facts, marks[place].number);
    const FactSections sections(prefix, place);
    if (table.size() == 0 || (before == marks[place] && !touched.was_longer && writer.KeepSections(sections.all)))
      continue;
    WriteTuples(device, table.facts, sections.tuples, {before.facts, {}, touched.was_longer}, writer);
    WriteTuples(device, table.kills, sections.kills, {before.kills, {}, touched.was_longer}, writer);
    server::WriteChangedPages(device, writer, sections.steps, sizeof(FactTable::Step), table.steps.size(),
                              {before.steps, {}, touched.was_longer}, [&](uint64_t first, uint64_t count) {
                                return server::BytesOf(std::span(table.steps).subspan(first, count));
                              });
  }
}

absl::Status RestoreFacts(const RecordSource& source, std::string_view prefix, const Scope& scope,
                          const rules::Database& database, egraph::FactStore& store) {
  KNASTER_ASSIGN_OR_RETURN(const egraph::FactMarks marks, ReadFactMarks(source, prefix, scope.tables().size()));
  // They are in the order of their declarations.
  auto next = scope.tables().begin();
  KNASTER_RETURN_IF_ERROR(source.ForEach(absl::StrCat(prefix, kFactTables), [&](Record record) {
    uint32_t op = 0;
    uint32_t wide = 0;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(op, wide));
    next = std::find_if(next, scope.tables().end(), [&](const auto& table) { return table->op == op; });
    const size_t place = store.tables.size();
    if (place == marks.size() || next == scope.tables().end() || (*next)->kind == TableKind::kConstructor) {
      return Malformed("it has a table that is no relation or function, or is out of order");
    }
    egraph::FactSchema schema = scope.SchemaOf(**next++);
    const std::optional<uint32_t> least_wide = rules::WideColumnsOf(schema, database);
    if (!least_wide.has_value() || (*least_wide & ~wide) != 0 || wide >> schema.columns() != 0) {
      return Malformed("a table cannot have facts with such columns");
    }
    return ReadFactTable(source, FactSections(prefix, place), marks[place], store.Declare(std::move(schema), wide));
  }));
  if (!marks.empty()) store.Relist();
  return store.tables.size() == marks.size() ? absl::OkStatus()
                                             : Malformed("section ", prefix, kFactTables, " lacks tables");
}

absl::StatusOr<egraph::FactMarks> RestoreFactMarks(const RecordSource& source, std::string_view prefix,
                                                   const egraph::FactMarks& later) {
  KNASTER_ASSIGN_OR_RETURN(egraph::FactMarks marks, ReadFactMarks(source, prefix, later.size()));
  for (const FactMark& mark : marks) {
    const FactMark& next = later[mark.number];
    if (mark.state > next.state || mark.facts > next.facts || mark.kills > next.kills || mark.steps > next.steps) {
      return Malformed("a push has more facts than what came after it");
    }
  }
  return marks;
}

}  // namespace knaster::egglog
