#include "server/services/egraph/class_table.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"

namespace knaster::server {
namespace {

using egraph::ClassId;

absl::StatusOr<std::vector<ClassId>> RepresentativesOf(Call& call, const EGraphImage& image,
                                                       const std::vector<ClassId>& ids) {
  KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassId> representatives, call.Run([&](auto& device) {
    return egraph::FindRepresentatives(device, *image.arrays, {"classes", call.device().Upload<ClassId>(ids)});
  }));
  return call.device().Download(representatives);
}

}  // namespace

// Names live on the host, so the table of them is put in order here.
absl::Status AddClassTable(Call& call, const EGraphImage& image, const Buffer<ClassId>& unmentioned, bool with_names,
                           std::shared_ptr<const egglog::ClassData> declared) {
  const std::vector<ClassId> named = with_names ? image.class_names->Ids() : std::vector<ClassId>();
  const std::vector<ClassId> donors = with_names ? image.class_data->Ids() : std::vector<ClassId>();
  KNASTER_ASSIGN_OR_RETURN(std::vector<ClassId> listed, RepresentativesOf(call, image, named));
  KNASTER_ASSIGN_OR_RETURN(const std::vector<ClassId> heirs, RepresentativesOf(call, image, donors));
  std::ranges::copy(heirs, std::back_inserter(listed));
  std::ranges::copy(call.device().Download(unmentioned), std::back_inserter(listed));
  if (declared != nullptr) std::ranges::copy(declared->classes(), std::back_inserter(listed));
  KNASTER_RETURN_IF_ERROR(call.device().status());
  std::ranges::sort(listed);
  listed.erase(std::ranges::unique(listed).begin(), listed.end());

  const SharedBytes ids = call.device().Upload<ClassId>(listed);
  call.reply().AddColumn("egraph.classes.ids", ids);
  if (!named.empty()) call.reply().AddNames("egraph.classes.names", ids, {image.class_names});
  if (donors.empty() && declared == nullptr) return call.device().status();

  // Each key has a class, above the class whose uploaded data it inherits. One that no donor reaches reads its own
  // entry, which is empty.
  std::vector<ClassId> sources = listed;
  std::vector<bool> inherited(listed.size());
  for (size_t i = 0; i < donors.size(); ++i) {
    const size_t at = std::ranges::lower_bound(listed, heirs[i]) - listed.begin();
    if (!inherited[at] || donors[i] < sources[at]) sources[at] = donors[i];
    inherited[at] = true;
  }
  const auto spell = [uploaded = image.class_data, declared = std::move(declared)](uint64_t, uint64_t key) {
    const std::string data = uploaded->NameOf(static_cast<ClassId>(key)).value_or("");
    return declared == nullptr ? data : declared->JsonOf(key >> 32, data);
  };
  call.reply().AddPairTexts("egraph.classes.data", ids, call.device().Upload<ClassId>(sources), spell);
  return call.device().status();
}

}  // namespace knaster::server
