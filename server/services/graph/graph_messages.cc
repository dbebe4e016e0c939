#include "server/services/graph/graph_messages.h"

#include "kernels/device/bitset.h"
#include "server/text/quote.h"

namespace knaster::server {

Naming NodeNaming(const GraphImage& image) {
  return {"node", {image.node_names, image.first_node_number}, image.arrays->node_count};
}

absl::StatusOr<graph::GraphColumns> TakeGraph(Call& call, const v1::Graph& message, GraphImage& image) {
  Columns& received = call.columns();
  graph::GraphColumns columns{.offsets = received.Take<uint64_t>("graph.offsets"),
                              .sources = received.Take<graph::NodeId>("graph.sources"),
                              .targets = received.Take<graph::NodeId>("graph.targets"),
                              .kinds = received.Take<uint32_t>("graph.kinds"),
                              .sites = received.Take<int32_t>("graph.sites")};
  const uint64_t names = message.node_names().size();
  if (message.has_node_count()) {
    columns.node_count = message.node_count();
  } else if (!columns.offsets.empty()) {
    columns.node_count = columns.offsets.size() - 1;
  } else if (names > 0) {
    columns.node_count = names;
  }
  if (!message.site_names().empty()) columns.site_count = message.site_names().size();

  KNASTER_RETURN_IF_ERROR(CheckOnePer("node", columns.node_count.value_or(0), names, "graph.node_names"));
  if (static_cast<uint32_t>(message.kind_names().size()) > kWordBits) {
    return absl::InvalidArgumentError(
        absl::StrCat("graph.kind_names has ", message.kind_names().size(), " entries, but a kind has 32 bits"));
  }
  KNASTER_RETURN_IF_ERROR(AddNames(*image.node_names, message.node_names(), "graph.node_names", std::identity()));
  KNASTER_RETURN_IF_ERROR(AddNames(*image.kind_names, message.kind_names(), "graph.kind_names", std::identity()));
  KNASTER_RETURN_IF_ERROR(AddNames(*image.site_names, message.site_names(), "graph.site_names", std::identity()));
  image.first_node_number = message.first_node_number();
  return columns;
}

absl::StatusOr<graph::AllowMask> AllowMaskOf(const v1::EdgeFilter& filter, const GraphImage& image) {
  uint32_t mask = filter.allow_mask();
  for (const std::string& name : filter.allow_names()) {
    const std::optional<uint32_t> bit = image.kind_names->IdOf(name);
    if (!bit.has_value())
      return absl::NotFoundError(absl::StrCat("filter.allow_names: there is no kind ", Quote(name)));
    mask |= BitOf(*bit);
  }
  return mask;
}

absl::StatusOr<NodeBits> TakeNodeSet(Call& call, const v1::NodeSet& set, const std::string& path,
                                     const GraphImage& image) {
  KNASTER_ASSIGN_OR_RETURN(const Buffer<graph::NodeId> ids, TakeIds(call, set.ids(), path + ".ids", NodeNaming(image)));
  auto bits = std::make_shared<const Buffer<uint8_t>>(call.columns().Take<uint8_t>(path + ".bitset"));
  if (int{!ids.empty()} + int{!bits->empty()} + int{!set.buffer().empty()} > 1) {
    return absl::InvalidArgumentError(absl::StrCat(path, " sets more than one of ids, bitset and buffer"));
  }
  if (!set.buffer().empty()) {
    KNASTER_ASSIGN_OR_RETURN(const auto buffer, call.Read<BufferImage>(set.buffer()));
    KNASTER_RETURN_IF_ERROR(
        graph::CheckSet(call.device(), *image.arrays, *buffer.bytes, "buffer " + Quote(set.buffer())));
    return buffer.bytes;
  }
  if (!bits->empty()) {
    KNASTER_RETURN_IF_ERROR(graph::CheckSet(call.device(), *image.arrays, *bits, path + ".bitset"));
    return bits;
  }
  KNASTER_ASSIGN_OR_RETURN(Buffer<uint32_t> words, call.Run([&](auto& device) {
    return graph::SetOfNodes(device, *image.arrays, ids, path + ".ids");
  }));
  return Share(std::move(words));
}

absl::Status CheckFormat(v1::NodeSetFormat format) {
  if (v1::NodeSetFormat_IsValid(format)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("format is ", static_cast<int>(format), ", which is no NodeSetFormat"));
}

absl::Status AddNodeSet(Call& call, const NodeBits& nodes, v1::NodeSetFormat format, const GraphImage& image) {
  if (format == v1::NODE_SET_FORMAT_BITSET) {
    call.reply().AddColumn("nodes.bitset", {nodes, *nodes});
  } else if (format != v1::NODE_SET_FORMAT_NONE) {
    KNASTER_ASSIGN_OR_RETURN(Buffer<graph::NodeId> ids, call.Run([&](auto& device) {
      return graph::ListNodes(device, *image.arrays, WordsOf(nodes));
    }));
    // The formats that are lists have the numbers that IdFormat gives them.
    AddIds(call, "nodes.ids", std::move(ids), static_cast<v1::IdFormat>(format), NodeNaming(image).spelling);
  }
  return absl::OkStatus();
}

}  // namespace knaster::server
