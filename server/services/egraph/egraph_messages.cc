#include "server/services/egraph/egraph_messages.h"

#include <algorithm>
#include <numeric>

#include "server/egglog/run/session.h"
#include "server/egglog/run/state.h"

namespace knaster::server {
namespace {

using egraph::ClassId;

// The ids of the `Classes` at `path`, on the device, once their names and data are in the image.
absl::StatusOr<Buffer<ClassId>> TakeClassTable(Call& call, const v1::Classes& classes, const std::string& path,
                                               EGraphImage& image) {
  Buffer<ClassId> column = call.columns().Take<ClassId>(path + ".ids");
  if (classes.names().empty() && classes.data().empty()) return column;
  std::vector<ClassId> ids = call.device().Download(column);
  if (ids.empty()) {
    ids.resize(std::max(classes.names().size(), classes.data().size()));
    std::iota(ids.begin(), ids.end(), 0);
    column = call.device().Upload<ClassId>(ids);
  }
  KNASTER_RETURN_IF_ERROR(call.device().status());
  KNASTER_RETURN_IF_ERROR(CheckOnePer("class", ids.size(), classes.names().size(), path + ".names"));
  KNASTER_RETURN_IF_ERROR(CheckOnePer("class", ids.size(), classes.data().size(), path + ".data"));
  const auto id_of = [&](uint32_t i) { return ids[i]; };
  KNASTER_RETURN_IF_ERROR(AddNames(*image.class_names, classes.names(), path + ".names", id_of));
  KNASTER_RETURN_IF_ERROR(AddNames(*image.class_data, classes.data(), path + ".data", id_of));
  return column;
}

}  // namespace

Naming ClassNaming(Call& call, const EGraphImage& image) {
  Naming naming{"class", {image.class_names}};
  if (image.egglog == nullptr) return naming;
  // Globals that are asked for together tend to be neighbours.
  naming.alias = [&call, &image, blocks = absl::flat_hash_map<uint64_t, std::vector<ClassId>>()](
                     std::string_view name) mutable -> std::optional<ClassId> {
    constexpr uint64_t kRootsPerRead = 256;
    const std::optional<uint32_t> root = image.egglog->RootOf(name);
    if (!root.has_value()) return std::nullopt;
    const uint64_t first = *root / kRootsPerRead * kRootsPerRead;
    std::vector<ClassId>& block = blocks[first];
    if (block.empty()) {
      const auto found = RootsOf(call, image, first, std::min(kRootsPerRead, image.arrays->extent.roots - first));
      call.device().Fail(found.status());
      if (found.ok()) block = call.device().Download(*found);
    }
    return block.empty() ? std::nullopt : std::optional(block[*root - first]);
  };
  return naming;
}

absl::StatusOr<Buffer<ClassId>> RootsOf(Call& call, const EGraphImage& image, uint64_t first, uint64_t count) {
  return call.Run([&](auto& device) { return egraph::ExportRoots(device, *image.arrays, first, count); });
}

absl::Status KeptStrings::Renumber(uint64_t& number) {
  const auto [known, is_new] = numbers_.try_emplace(number);
  if (is_new) {
    KNASTER_ASSIGN_OR_RETURN(known->second, kept_->Intern((*all_)[number]));
  }
  number = known->second;
  return absl::OkStatus();
}

absl::StatusOr<egraph::Additions> TakeAdditions(Call& call, const v1::EGraph& message, const std::string& path,
                                                EGraphImage& image) {
  Columns& columns = call.columns();
  const std::string rows = path + ".rows.";
  egraph::Additions additions{.field = path,
                              .rows = {.eclass = columns.Take<ClassId>(rows + "eclass"),
                                       .op = columns.Take<uint32_t>(rows + "op"),
                                       .children_offset = columns.Take<uint64_t>(rows + "children_offset"),
                                       .children_len = columns.Take<uint32_t>(rows + "children_len"),
                                       .children = columns.Take<ClassId>(rows + "children"),
                                       .cost = columns.Take<double>(rows + "cost"),
                                       .subsumed = columns.Take<uint8_t>(rows + "subsumed")},
                              .roots = columns.Take<ClassId>(path + ".roots")};
  KNASTER_ASSIGN_OR_RETURN(additions.classes, TakeClassTable(call, message.classes(), path + ".classes", image));
  KNASTER_RETURN_IF_ERROR(
      CheckOnePer("row", additions.rows.eclass.size(), message.rows().names().size(), rows + "names"));
  const uint64_t first_row = image.arrays != nullptr ? image.arrays->extent.rows : 0;
  KNASTER_RETURN_IF_ERROR(
      AddNames(*image.row_names, message.rows().names(), rows + "names", [&](uint32_t i) { return first_row + i; }));
  additions.has_row_names = !message.rows().names().empty();
  const uint64_t first_op = image.op_names->size();
  KNASTER_RETURN_IF_ERROR(
      AddNames(*image.op_names, message.op_names(), path + ".op_names", [&](uint32_t i) { return first_op + i; }));
  return additions;
}

absl::StatusOr<EGraphImage> TakeEGraph(Call& call, const v1::EGraph& message, const std::string& path) {
  EGraphImage image = NewEGraphImage(call.state().host.budget());
  KNASTER_ASSIGN_OR_RETURN(egraph::Additions contents, TakeAdditions(call, message, path, image));
  KNASTER_ASSIGN_OR_RETURN(egraph::EGraph arrays,
                           call.Run([&](auto& device) { return egraph::Create(device, std::move(contents)); }));
  image.arrays = std::make_shared<egraph::EGraph>(std::move(arrays));
  return image;
}

absl::Status CheckOneSource(const std::string& name, bool has_egraph) {
  if (name.empty() == has_egraph) return absl::OkStatus();
  return absl::InvalidArgumentError("set exactly one of name and egraph");
}

absl::StatusOr<egraph::ClassList> TakeClasses(Call& call, const v1::Ids& ids, const std::string& path,
                                              const Naming& naming) {
  KNASTER_ASSIGN_OR_RETURN(Buffer<ClassId> buffer, TakeIds(call, ids, path, naming));
  return egraph::ClassList{path, std::move(buffer)};
}

absl::StatusOr<egraph::ClassPairs> TakePairs(Call& call, const v1::ClassPairs& pairs, const std::string& path,
                                             const Naming& naming) {
  egraph::ClassPairs taken;
  KNASTER_ASSIGN_OR_RETURN(taken.left, TakeClasses(call, pairs.left(), path + ".left", naming));
  KNASTER_ASSIGN_OR_RETURN(taken.right, TakeClasses(call, pairs.right(), path + ".right", naming));
  return taken;
}

void AddPairs(Call& call, const std::string& path, egraph::ClassPairs pairs, v1::IdFormat format,
              const Spelling& spelling) {
  AddIds(call, path + ".left", std::move(pairs.left.ids), format, spelling);
  AddIds(call, path + ".right", std::move(pairs.right.ids), format, spelling);
}

void AddRewrites(Call& call, egraph::ClassPairs rewrites, v1::IdFormat format, const Spelling& spelling) {
  AddIds(call, "rewrites.eclass", std::move(rewrites.left.ids), format, spelling);
  AddIds(call, "rewrites.representative", std::move(rewrites.right.ids), format, spelling);
}

void AddRowColumns(Call& call, const std::string& path, egraph::ExportedRows rows,
                   std::shared_ptr<const NameTable> names) {
  Reply& reply = call.reply();
  reply.AddColumn(path + ".eclass", std::move(rows.columns.eclass));
  reply.AddColumn(path + ".op", std::move(rows.columns.op));
  reply.AddColumn(path + ".children_offset", std::move(rows.columns.children_offset));
  reply.AddColumn(path + ".children_len", std::move(rows.columns.children_len));
  reply.AddColumn(path + ".children", std::move(rows.columns.children));
  reply.AddColumn(path + ".cost", std::move(rows.columns.cost));
  reply.AddColumn(path + ".subsumed", std::move(rows.columns.subsumed));
  reply.AddColumn(path + ".signature", std::move(rows.signature));
  if (names != nullptr && names->size() > 0) {
    reply.AddNames(path + ".names", std::move(rows.ordinal).As<uint32_t>(), {std::move(names), std::nullopt});
  }
}

absl::StatusOr<EGraphImage> WithFactsAsRows(Call& call, EGraphImage image) {
  if (image.arrays->facts.live == 0) return image;
  KNASTER_ASSIGN_OR_RETURN(egraph::EGraph copy, call.Run([&](auto& /*device*/) {
    return egglog::WithFactsAsRows(call.device(), *image.arrays, *image.egglog);
  }));
  image.arrays = std::make_shared<egraph::EGraph>(std::move(copy));
  return image;
}

}  // namespace knaster::server
