#include "server/egglog/class_data.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "server/egglog/contents.h"
#include "server/text/json.h"

namespace knaster::egglog {

ClassData::ClassData(AnyDevice& device, std::shared_ptr<const State> state, const egraph::ExportedRows& rows,
                     std::span<const egraph::ClassId> roots)
    : state_(std::move(state)) {
  NoteSorts(device, rows);
  for (const Global& global : state_->contents().scope->globals()) {
    if (global.root >= roots.size()) continue;
    sorts_.try_emplace(roots[global.root], global.sort);
    std::string& names = globals_[roots[global.root]];
    absl::StrAppend(&names, names.empty() ? "" : ", ", global.name);
  }
}

void ClassData::NoteSorts(AnyDevice& device, const egraph::ExportedRows& rows) {
  const Scope& scope = *state_->contents().scope;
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
      sorts_.try_emplace(classes[row], SortOf(static_cast<Type>(literal_types[row])));
    } else if (const Table* table = scope.TableOfOp(ops[row]);
               table != nullptr && table->inputs.size() == end - first) {
      sorts_.try_emplace(classes[row], table->output);
      // Only its uses tell the sort of a class whose rows were all deleted.
      for (uint64_t child = first; child < end; ++child) {
        sorts_.try_emplace(children[child], table->inputs[child - first]);
      }
    }
  }
}

std::vector<egraph::ClassId> ClassData::Classes() const {
  std::vector<egraph::ClassId> classes;
  classes.reserve(sorts_.size());
  for (const auto& [eclass, sort] : sorts_) classes.push_back(eclass);
  return classes;
}

std::string ClassData::JsonOf(egraph::ClassId eclass, std::string_view uploaded) const {
  const auto sort = sorts_.find(eclass);
  if (sort == sorts_.end()) return std::string(uploaded);
  const auto globals = globals_.find(eclass);
  return server::WithJsonMembers(uploaded, {{"type", state_->contents().scope->sort(sort->second).name},
                                            {"let", globals == globals_.end() ? std::string_view() : globals->second}});
}

}  // namespace knaster::egglog
