// What egglog's JSON says of a class: its sort, as "type", and the globals that stand for it, as "let".
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/id_map.h"
#include "kernels/egraph/egraph.h"
#include "server/egglog/run/state.h"

namespace knaster::egglog {

class Scope;

// It keeps what it needs, so it may outlive the lease.
class ClassData {
 public:
  // `rows` and `roots` are all those of the e-graph that `state` belongs to. A failure is left in `device`.
  ClassData(AnyDevice& device, const State& state, const egraph::ExportedRows& rows,
            std::span<const egraph::ClassId> roots);

  // The classes of which it has something to say, in no order.
  const std::vector<egraph::ClassId>& classes() const { return classes_; }

  // A JSON object. It keeps the other members of `uploaded`, which is the data that the class came with, or empty.
  // Uploaded data that is no object is left as it is.
  std::string JsonOf(egraph::ClassId eclass, std::string_view uploaded) const;

 private:
  void NoteSort(egraph::ClassId eclass, uint32_t sort);
  void NoteSorts(AnyDevice& device, const Scope& scope, const egraph::ExportedRows& rows);

  std::vector<egraph::ClassId> classes_;
  // A SortId and 1, or 0. The sort of a plain state has no name.
  IdMap<uint32_t> sorts_;
  // By SortId: all the data of most classes.
  std::vector<std::string> json_of_sort_;
  std::vector<std::string> sort_names_;
  absl::flat_hash_map<egraph::ClassId, std::string> globals_;
};

}  // namespace knaster::egglog
