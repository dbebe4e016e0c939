#include "kernels/egraph/index/witnesses.h"

#include "kernels/device/primitives.h"
#include "kernels/egraph/index/class_lists.h"

namespace knaster::egraph {

template <typename Device>
std::vector<Witness> FindWitnesses(Device& device, const EGraph& egraph, std::span<const ClassIndex> classes) {
  const Buffer<ClassIndex> uploaded = device.Upload(classes);
  const ClassIndex* asked = uploaded.data();
  const View view(egraph);
  const ListView members(egraph.indexes->members);
  const ListView uses(egraph.indexes->uses);
  const uint64_t listed = egraph.indexes->members.reach.classes;
  return device.Download(Tabulate<Witness>(device, uploaded.size(), [=] KNASTER_KERNEL(uint64_t i) {
    Witness witness{view.Find(asked[i]), 0, 0, kNone};
    const auto look_at = [&](RowIndex row) {
      for (uint32_t column = 0; column <= view.Arity(row) && view.IsLive(row); ++column) {
        if (view.Column(row, column) == witness.leader)
          witness = {witness.leader, view.rows[row].op, view.rows[row].shape, column};
      }
      return witness.column == kNone;
    };
    if (witness.leader < listed) members.Walk(witness.leader, look_at);
    if (witness.leader < listed && witness.column == kNone) uses.Walk(witness.leader, look_at);
    return witness;
  }));
}
KNASTER_INSTANTIATE(FindWitnesses);

}  // namespace knaster::egraph
