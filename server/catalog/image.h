// The things that stay resident. An e-graph's arrays change in place, and may be read only under a Lease. Holding an
// image of any other kind is holding a snapshot: a buffer changes in place only while nothing else holds it.
#pragma once

#include <memory>
#include <variant>

#include "kernels/egraph/store/arrays.h"
#include "kernels/graph/arrays.h"
#include "kernels/regions/regions.h"
#include "knaster/v1/common.pb.h"
#include "server/catalog/name_table.h"

namespace knaster::egglog {
class State;
struct Changes;
}  // namespace knaster::egglog

namespace knaster::server {

struct CheckedProgram;
struct ResidentProblem;

struct EGraphImage {
  static constexpr char kNoun[] = "an e-graph";

  std::shared_ptr<egraph::EGraph> arrays;
  std::shared_ptr<NameTable> op_names;
  // By a row's place in the array, which a row with a name keeps.
  std::shared_ptr<NameTable> row_names;
  std::shared_ptr<NameTable> class_names;
  std::shared_ptr<NameTable> class_data;
  // Declarations and literals, or null. They change with the arrays.
  std::shared_ptr<egglog::State> egglog;

  auto name_tables() { return std::array{&op_names, &row_names, &class_names, &class_data}; }
};

struct GraphImage {
  static constexpr char kNoun[] = "a graph";

  std::shared_ptr<const graph::Graph> arrays;
  std::shared_ptr<NameTable> node_names;
  std::shared_ptr<NameTable> kind_names;
  // Site k has id k - 1.
  std::shared_ptr<NameTable> site_names;
  uint32_t first_node_number = 0;

  auto name_tables() { return std::array{&node_names, &kind_names, &site_names}; }
};

struct BufferImage {
  static constexpr char kNoun[] = "a buffer";

  std::shared_ptr<const Buffer<uint8_t>> bytes;
  // A dispatch failed while it wrote to the buffer in place.
  bool invalid = false;
};

struct ProgramImage {
  static constexpr char kNoun[] = "a program";

  std::shared_ptr<const CheckedProgram> program;
  std::shared_ptr<const Reservation> memory;
};

struct RegionsImage {
  static constexpr char kNoun[] = "a table of regions";

  std::shared_ptr<const regions::Table> table;
  regions::Widths widths{};
  std::shared_ptr<NameTable> pattern_names;
};

struct DataflowImage {
  static constexpr char kNoun[] = "a dataflow problem";

  std::shared_ptr<ResidentProblem> resident;
};

using Image = std::variant<EGraphImage, GraphImage, BufferImage, ProgramImage, RegionsImage, DataflowImage>;

// With no arrays yet, and no names.
EGraphImage NewEGraphImage(MemoryBudget& host_budget);
GraphImage NewGraphImage(MemoryBudget& host_budget);
RegionsImage NewRegionsImage(MemoryBudget& host_budget);

// Everything but the name and the version.
v1::ImageInfo Describe(const Image& image);

// A copy that changes to the original leave alone.
absl::StatusOr<Image> Fork(AnyDevice& device, const Image& image);

}  // namespace knaster::server
