#include "server/egglog/run/class_data.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "server/egglog/run/contents.h"
#include "server/text/json.h"

namespace knaster::egglog {

ClassData::ClassData(AnyDevice& device, const State& state, const egraph::ExportedRows& rows,
                     std::span<const egraph::ClassId> roots)
    : sorts_(2 * rows.columns.eclass.size()) {
  const Scope& scope = *state.contents().scope;
  for (SortId sort = 0; sort < scope.sort_count(); ++sort) {
    sort_names_.push_back(scope.sort(sort).name);
    json_of_sort_.push_back(server::WithJsonMembers("", {{"type", scope.sort(sort).name}}));
  }
  NoteSorts(device, scope, rows);
  for (const Global& global : scope.globals()) {
    if (global.root >= roots.size()) continue;
    NoteSort(roots[global.root], global.sort);
    std::string& names = globals_[roots[global.root]];
    absl::StrAppend(&names, names.empty() ? "" : ", ", global.name);
  }
}

void ClassData::NoteSort(egraph::ClassId eclass, SortId sort) {
  uint32_t& noted = sorts_[eclass];
  if (noted != 0) return;
  noted = sort + 1;
  classes_.push_back(eclass);
}

void ClassData::NoteSorts(AnyDevice& device, const Scope& scope, const egraph::ExportedRows& rows) {
  if (!scope.has_types()) return;
  const std::vector<egraph::ClassId> classes = device.Download(rows.columns.eclass);
  const std::vector<uint32_t> ops = device.Download(rows.columns.op);
  const std::vector<uint8_t> literal_types = device.Download(rows.literal_type);
  const std::vector<uint64_t> offsets = device.Download(rows.columns.children_offset);
  const std::vector<uint32_t> lengths = device.Download(rows.columns.children_len);
  const std::vector<egraph::ClassId> children = device.Download(rows.columns.children);
  if (!device.ok()) return;
  uint64_t end = 0;
  for (size_t row = 0; row < classes.size(); ++row) {
    const uint64_t first = offsets.empty() ? end : offsets[row];
    end = first + lengths[row];
    if (!literal_types.empty() && literal_types[row] != 0) {
      NoteSort(classes[row], SortOf(static_cast<Type>(literal_types[row])));
    } else if (const Table* table = scope.TableOfOp(ops[row]);
               table != nullptr && table->inputs.size() == end - first) {
      NoteSort(classes[row], table->output);
      // Only its uses tell the sort of a class whose rows were all deleted.
      for (uint64_t child = first; child < end; ++child) {
        NoteSort(children[child], table->inputs[child - first]);
      }
    }
  }
}

std::string ClassData::JsonOf(egraph::ClassId eclass, std::string_view uploaded) const {
  const uint32_t noted = sorts_.Get(eclass);
  if (noted == 0) return std::string(uploaded);
  const auto globals = globals_.find(eclass);
  if (uploaded.empty() && globals == globals_.end()) return json_of_sort_[noted - 1];
  return server::WithJsonMembers(uploaded, {{"type", sort_names_[noted - 1]},
                                            {"let", globals == globals_.end() ? std::string_view() : globals->second}});
}

}  // namespace knaster::egglog
