#include "server/services/graph/graph_edit.h"

#include <array>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "kernels/device/bitset.h"
#include "server/services/ids.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using graph::NodeId;

// A table of the image, which is copied before its first change.
class GrowingNames {
 public:
  explicit GrowingNames(std::shared_ptr<NameTable>& table) : table_(table) {}

  std::optional<uint32_t> IdOf(std::string_view name) const { return table_->IdOf(name); }
  std::string FreeName(std::string name) const { return table_->FreeName(std::move(name)); }
  uint32_t size() const { return table_->size(); }

  absl::StatusOr<uint32_t> Append(std::string_view name) {
    if (!copied_) {
      KNASTER_ASSIGN_OR_RETURN(table_, table_->Clone());
      copied_ = true;
    }
    KNASTER_RETURN_IF_ERROR(table_->Add(size(), name));
    return size() - 1;
  }

 private:
  std::shared_ptr<NameTable>& table_;
  bool copied_ = false;
};

// One end of each edge of a list, by name or by id.
struct Ends {
  uint64_t size() const { return ids.size(); }

  std::string path;
  const Strings& names;
  std::vector<NodeId> ids;
};

absl::StatusOr<Ends> TakeEnds(Call& call, const v1::Ids& given, const std::string& path) {
  std::vector<NodeId> ids = call.device().Download(call.columns().Take<NodeId>(path + ".packed"));
  if (int{!ids.empty()} + int{!given.values().empty()} + int{!given.names().empty()} > 1) {
    return absl::InvalidArgumentError(absl::StrCat(path, " sets more than one of packed, values and names"));
  }
  ids.insert(ids.end(), given.values().begin(), given.values().end());
  ids.resize(ids.size() + given.names().size());
  KNASTER_RETURN_IF_ERROR(call.device().status());
  return Ends{path, given.names(), std::move(ids)};
}

// Translates the two lists of one edit. What `add` names is made if the image lacks it. What `remove` names is not, and
// its entry gets a node or a site that no graph has.
class Translator {
 public:
  explicit Translator(GraphImage& image)
      : graph_(*image.arrays),
        numbering_{nullptr, image.first_node_number},
        node_count_(graph_.node_count),
        nodes_(image.node_names),
        kinds_(image.kind_names),
        sites_(image.site_names) {}

  uint64_t new_nodes() const { return node_count_ - graph_.node_count; }

  absl::Status AddNodes(const Strings& names, uint64_t count) {
    if (count > 0 && (nodes_.size() > 0 || !names.empty())) {
      return absl::InvalidArgumentError("new_node_count is set, but the nodes have names; use new_node_names");
    }
    if (!names.empty() && NodesAreNumbered()) {
      return absl::InvalidArgumentError("new_node_names is set, but the nodes have no names; use new_node_count");
    }
    if (count > graph::kMostNodes - node_count_) {
      return absl::InvalidArgumentError(
          absl::StrCat("new_node_count is ", count, ", but a graph has at most ", graph::kMostNodes, " nodes"));
    }
    for (int i = 0; i < names.size(); ++i) {
      if (const absl::Status status = nodes_.Append(names[i]).status(); !status.ok()) {
        return AtEntry("new_node_names", i, status);
      }
    }
    node_count_ += count + names.size();
    return absl::OkStatus();
  }

  absl::StatusOr<graph::EdgeList> Take(Call& call, const v1::EdgeList& list, bool adds) {
    adds_ = adds;
    path_ = adds ? "add" : "remove";
    AnyDevice& device = call.device();
    KNASTER_ASSIGN_OR_RETURN(Ends sources, TakeEnds(call, list.sources(), path_ + ".sources"));
    KNASTER_ASSIGN_OR_RETURN(Ends targets, TakeEnds(call, list.targets(), path_ + ".targets"));
    std::vector<uint32_t> kinds = device.Download(call.columns().Take<uint32_t>(path_ + ".kinds"));
    std::vector<int32_t> sites = device.Download(call.columns().Take<int32_t>(path_ + ".sites"));
    KNASTER_RETURN_IF_ERROR(device.status());
    KNASTER_RETURN_IF_ERROR(CheckLengths(sources.size(), targets.size(), kinds.size(), sites.size()));
    KNASTER_RETURN_IF_ERROR(TranslateNodes(sources, targets));
    KNASTER_RETURN_IF_ERROR(TranslateSites(list.site_names(), sites));
    KNASTER_RETURN_IF_ERROR(TranslateKinds(list.kind_names(), kinds, sources.ids));
    return graph::EdgeList{device.Upload<NodeId>(sources.ids), device.Upload<NodeId>(targets.ids),
                           device.Upload<uint32_t>(kinds), device.Upload<int32_t>(sites)};
  }

 private:
  bool NodesAreNumbered() const { return nodes_.size() == 0 && node_count_ > 0; }

  absl::Status CheckLengths(uint64_t sources, uint64_t targets, uint64_t kinds, uint64_t sites) const {
    const auto check = [&](const char* column, uint64_t size, bool optional) {
      if (size == sources || (optional && size == 0)) return absl::OkStatus();
      return absl::InvalidArgumentError(absl::StrCat(path_, ".", column, " has ", size, " entries, but ", path_,
                                                     ".sources has ", sources, "; each needs one an edge"));
    };
    KNASTER_RETURN_IF_ERROR(check("targets", targets, false));
    KNASTER_RETURN_IF_ERROR(check("kinds", kinds, true));
    return check("sites", sites, true);
  }

  // Edge by edge, so that new nodes are numbered in order of first appearance, as in an uploaded list.
  absl::Status TranslateNodes(Ends& sources, Ends& targets) {
    for (uint64_t i = 0; i < sources.size(); ++i) {
      for (Ends* ends : {&sources, &targets}) {
        if (ends->names.empty()) continue;
        const absl::StatusOr<NodeId> node = NodeOf(ends->names[static_cast<int>(i)]);
        if (!node.ok()) return AtEntry(ends->path + ".names", i, node.status());
        ends->ids[i] = *node;
      }
    }
    for (const Ends* ends : {&sources, &targets}) {
      for (uint64_t i = 0; adds_ && i < ends->size(); ++i) {
        if (ends->ids[i] < node_count_) continue;
        return absl::NotFoundError(absl::StrCat(ends->path, "[", i, "]: there is no node ", ends->ids[i],
                                                "; with the new ones there are ", node_count_, ", with ids from 0"));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<NodeId> NodeOf(const std::string& name) {
    const std::optional<NodeId> known = NodesAreNumbered() ? IdOf(numbering_, name) : nodes_.IdOf(name);
    if (!adds_) return known.value_or(kNone);
    if (!known.has_value() && NodesAreNumbered()) {
      return absl::InvalidArgumentError(absl::StrCat(
          Quote(name), " cannot be a node, since the nodes are numbered from ", numbering_.NameOf(0), " in decimal"));
    }
    KNASTER_ASSIGN_OR_RETURN(const NodeId node, known.has_value() ? *known : nodes_.Append(name));
    node_count_ = std::max(node_count_, uint64_t{node} + 1);
    return node;
  }

  absl::Status TranslateKinds(const Strings& names, std::vector<uint32_t>& kinds, std::vector<NodeId>& sources) {
    if (static_cast<uint32_t>(names.size()) > kWordBits) {
      return absl::InvalidArgumentError(
          absl::StrCat(path_, ".kind_names has ", names.size(), " entries, but a kind has 32 bits"));
    }
    uint32_t given = 0;
    for (const uint32_t kind : kinds) given |= kind;
    // What each bit becomes, or 0 while that is not known.
    std::array<uint32_t, kWordBits> masks{};
    uint32_t used = graph_.forward.kinds.empty() && graph_.edge_count() > 0 ? 1 : graph_.kind_bits;
    ForEachBit(0, given, [&](int bit) {
      masks[bit] = bit < names.size() ? KnownKind(names[bit], bit) : BitOf(bit);
      used |= masks[bit];
    });
    for (int bit = 0; adds_ && bit < names.size(); ++bit) {
      if (masks[bit] != 0 || !(given & BitOf(bit))) continue;
      const absl::StatusOr<uint32_t> named = NewKind(names[bit], used);
      if (!named.ok()) return AtEntry(path_ + ".kind_names", bit, named.status());
      masks[bit] = BitOf(*named);
    }
    for (uint64_t i = 0; i < kinds.size(); ++i) {
      ForEachBit(0, std::exchange(kinds[i], 0), [&](uint64_t bit) {
        kinds[i] |= masks[bit];
        if (masks[bit] == 0) sources[i] = kNone;
      });
    }
    return absl::OkStatus();
  }

  uint32_t KnownKind(const std::string& name, uint32_t bit) const {
    if (const std::optional<uint32_t> known = kinds_.IdOf(name)) return BitOf(*known);
    return bit >= kinds_.size() && name == absl::StrCat(BitOf(bit)) ? BitOf(bit) : 0;
  }

  // Names have no gaps, so the bits in use before a new one are named by their masks.
  absl::StatusOr<uint32_t> NewKind(const std::string& name, uint32_t used) {
    while (kinds_.size() < kWordBits && (used & BitOf(kinds_.size()))) {
      KNASTER_RETURN_IF_ERROR(kinds_.Append(kinds_.FreeName(absl::StrCat(BitOf(kinds_.size())))).status());
    }
    if (kinds_.size() < kWordBits) return kinds_.Append(name);
    return absl::InvalidArgumentError(
        absl::StrCat("with ", Quote(name), " there are more than 32 kinds, which is all a mask can hold"));
  }

  absl::Status TranslateSites(const Strings& names, std::vector<int32_t>& sites) {
    const int64_t last = !names.empty() ? names.size() : adds_ && sites_.size() > 0 ? sites_.size() : INT32_MAX;
    for (uint64_t i = 0; i < sites.size(); ++i) {
      const int64_t given = std::abs(int64_t{sites[i]});
      if (given > last) {
        return absl::InvalidArgumentError(
            absl::StrCat(path_, ".sites[", i, "] is ", sites[i], ", but the last site is ", last));
      }
      if (given == 0 || names.empty()) continue;
      const absl::StatusOr<int32_t> site = SiteOf(names[static_cast<int>(given - 1)]);
      if (!site.ok()) return AtEntry(path_ + ".site_names", given - 1, site.status());
      sites[i] = *site == 0 ? INT32_MIN : sites[i] > 0 ? *site : -*site;
    }
    return absl::OkStatus();
  }

  // 0 for one that is neither there nor to be made.
  absl::StatusOr<int32_t> SiteOf(const std::string& name) {
    if (sites_.size() == 0 && !graph_.sites.empty()) {
      if (int32_t site = 0; absl::SimpleAtoi(name, &site) && site > 0 && absl::StrCat(site) == name) return site;
      if (!adds_) return 0;
      return absl::InvalidArgumentError(
          absl::StrCat(Quote(name), " cannot be a site, since the sites are numbered from 1 in decimal"));
    }
    const std::optional<uint32_t> known = sites_.IdOf(name);
    if (!known.has_value() && !adds_) return 0;
    KNASTER_ASSIGN_OR_RETURN(const uint32_t id, known.has_value() ? *known : sites_.Append(name));
    return id + 1;
  }

  const graph::Graph& graph_;
  const Spelling numbering_;
  uint64_t node_count_;
  GrowingNames nodes_;
  GrowingNames kinds_;
  GrowingNames sites_;
  // Of the list in hand.
  bool adds_ = false;
  std::string path_;
};

}  // namespace

absl::StatusOr<graph::Edit> TakeEdit(Call& call, const v1::EditGraphRequest& request, GraphImage& image) {
  Translator translator(image);
  graph::Edit edit;
  KNASTER_ASSIGN_OR_RETURN(edit.remove, translator.Take(call, request.remove(), /*adds=*/false));
  KNASTER_RETURN_IF_ERROR(translator.AddNodes(request.new_node_names(), request.new_node_count()));
  KNASTER_ASSIGN_OR_RETURN(edit.add, translator.Take(call, request.add(), /*adds=*/true));
  edit.new_nodes = translator.new_nodes();
  KNASTER_RETURN_IF_ERROR(call.device().status());
  return edit;
}

absl::Status NoSuchEdge(Call& call, const v1::EditGraphRequest& request, const graph::EdgeList& remove,
                        uint64_t entry) {
  const auto spell = [&](const v1::Ids& given, const Buffer<NodeId>& ids) -> std::string {
    if (!given.names().empty()) return Quote(given.names(static_cast<int>(entry)));
    const NodeId node = call.device().Read(ids.data() + entry);
    return node == kNone ? "that node" : absl::StrCat("node ", node);
  };
  const char* labels = !remove.sites.empty() ? (remove.kinds.empty() ? " with that site" : " with that kind and site")
                                             : (remove.kinds.empty() ? "" : " with that kind");
  return absl::NotFoundError(absl::StrCat("remove[", entry, "]: there is no edge from ",
                                          spell(request.remove().sources(), remove.sources), " to ",
                                          spell(request.remove().targets(), remove.targets), labels));
}

}  // namespace knaster::server
