#include "kernels/device/bitset.h"
#include "kernels/graph/graph.h"
#include "server/codec/columns.h"
#include "server/codec/headers.pb.h"
#include "server/codec/kinds.h"
#include "server/codec/names.h"

namespace knaster::server {
namespace {

constexpr std::string_view kGraphHeader = "graph.header";
constexpr std::string_view kDegrees = "graph.degrees";
constexpr std::string_view kTargets = "graph.targets";
constexpr std::string_view kKinds = "graph.kinds";
constexpr std::string_view kSites = "graph.sites";
constexpr std::string_view kNodeNames = "names.nodes";
constexpr std::string_view kKindNames = "names.kinds";
constexpr std::string_view kSiteNames = "names.sites";

constexpr uint64_t kEntriesPerRead = uint64_t{1} << 17;

void WriteDegrees(AnyDevice& device, const graph::Graph& graph, storage::SectionWriter& writer) {
  Window<uint64_t> window(device, graph.forward.offsets.data(), graph.node_count + 1, 1);
  std::vector<uint64_t> degrees;
  WriteChangedPages(device, writer, kDegrees, sizeof(uint64_t), graph.node_count, {},
                    [&](uint64_t first, uint64_t count) {
                      const std::span<const uint64_t> offsets = window.Get(first, count + 1);
                      degrees.resize(count);
                      for (uint64_t i = 0; i < count; ++i) degrees[i] = offsets[i + 1] - offsets[i];
                      return BytesOf(std::span(degrees));
                    });
}

// Whether a page of edges ends with this node's. It depends on no other node, so an edit moves no other cut, and its
// chance follows the degree, so pages have the usual size on average.
bool EndsPage(uint64_t node, uint64_t degree) {
  uint64_t hash = (node + 1) * 0x9E3779B97F4A7C15;
  hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
  return High(hash) % (storage::kPageBytes / sizeof(uint32_t)) < degree;
}

template <typename T>
void WriteEdges(AnyDevice& device, const graph::Graph& graph, std::string_view name, const Buffer<T>& column,
                storage::SectionWriter& writer) {
  if (column.empty()) return;
  writer.Begin(name);
  Window<uint64_t> offsets(device, graph.forward.offsets.data(), graph.node_count + 1, kEntriesPerRead);
  Window<T> edges(device, column.data(), column.size(), kEntriesPerRead);
  uint64_t written = 0;
  uint64_t begin = 0;
  for (uint64_t node = 0; node < graph.node_count; ++node) {
    const uint64_t end = offsets[node + 1];
    const uint64_t degree = end - std::exchange(begin, end);
    if (!EndsPage(node, degree) && node + 1 < graph.node_count) continue;
    while (written < end) {
      if (!KeepWriting(device, writer)) return;
      const std::span<const T> page = edges.Get(written, std::min(end - written, storage::kMostPageBytes / sizeof(T)));
      writer.AddPage(BytesOf(page));
      written += page.size();
    }
  }
}

// A sum that overflows falls, which Create refuses.
absl::StatusOr<Buffer<uint64_t>> ReadOffsets(AnyDevice& device, const storage::SectionReader& reader) {
  KNASTER_ASSIGN_OR_RETURN(const uint64_t nodes, storage::CountEntries(reader, kDegrees, sizeof(uint64_t)));
  Buffer<uint64_t> offsets = device.Allocate<uint64_t>(nodes + 1);
  device.FillBytes(offsets.data(), 1, 0);
  KNASTER_RETURN_IF_ERROR(device.status());
  uint64_t sum = 0;
  KNASTER_RETURN_IF_ERROR(ReadConverted<uint64_t>(device, reader, kDegrees, offsets.data() + 1,
                                                  [&](uint64_t /*node*/, uint64_t degree, uint64_t& end) {
                                                    end = sum += degree;
                                                    return nullptr;
                                                  }));
  return offsets;
}

}  // namespace

absl::Status EncodeKind(AnyDevice& device, const GraphImage& image, storage::SectionWriter& writer) {
  stored::GraphHeader header;
  header.set_first_node_number(image.first_node_number);
  KNASTER_RETURN_IF_ERROR(storage::WriteMessage(writer, kGraphHeader, header));
  const graph::Graph& graph = *image.arrays;
  WriteDegrees(device, graph, writer);
  WriteEdges(device, graph, kTargets, graph.forward.neighbours, writer);
  WriteEdges(device, graph, kKinds, graph.forward.kinds, writer);
  WriteEdges(device, graph, kSites, graph.sites, writer);
  WriteNames(device, writer, kNodeNames, *image.node_names);
  WriteNames(device, writer, kKindNames, *image.kind_names);
  WriteNames(device, writer, kSiteNames, *image.site_names);
  return absl::OkStatus();
}

absl::StatusOr<Image> DecodeGraph(AnyDevice& device, MemoryBudget& host_budget, const storage::SectionReader& reader) {
  stored::GraphHeader header;
  KNASTER_RETURN_IF_ERROR(storage::ReadMessage(reader, kGraphHeader, header));
  GraphImage image = NewGraphImage(host_budget);
  image.first_node_number = header.first_node_number();
  KNASTER_RETURN_IF_ERROR(ReadNames(device, reader, kNodeNames, *image.node_names));
  KNASTER_RETURN_IF_ERROR(ReadNames(device, reader, kKindNames, *image.kind_names));
  KNASTER_RETURN_IF_ERROR(ReadNames(device, reader, kSiteNames, *image.site_names));
  if (image.kind_names->size() > kWordBits) return storage::Malformed("section ", kKindNames, " has over 32 names");

  // A graph that fitted in memory without the index must fit again.
  graph::GraphColumns columns{.with_pull_index = false};
  KNASTER_ASSIGN_OR_RETURN(columns.offsets, ReadOffsets(device, reader));
  KNASTER_RETURN_IF_ERROR(CheckNoneOrAll(kNodeNames, image.node_names->size(), columns.offsets.size() - 1));
  KNASTER_ASSIGN_OR_RETURN(columns.targets, storage::ReadColumn<graph::NodeId>(reader, kTargets, device));
  KNASTER_ASSIGN_OR_RETURN(columns.kinds, storage::ReadColumn<uint32_t>(reader, kKinds, device));
  KNASTER_ASSIGN_OR_RETURN(columns.sites, storage::ReadColumn<int32_t>(reader, kSites, device));
  if (image.site_names->size() > 0) columns.site_count = image.site_names->size();
  auto graph = On(device, [&](auto& own) { return graph::Create(own, std::move(columns)); });
  if (!graph.ok()) return Refusal(device, graph.status());
  image.arrays = *std::move(graph);
  return image;
}

}  // namespace knaster::server
