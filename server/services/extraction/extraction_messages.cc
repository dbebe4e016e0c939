#include "server/services/extraction/extraction_messages.h"

#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "kernels/extraction/extract.h"
#include "server/egglog/run/state.h"
#include "server/services/egraph/egraph_messages.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using egraph::ClassId;

// The kernel takes a cost for every op up to the greatest that has one.
constexpr uint32_t kMostOpsWithCosts = 1 << 24;

absl::Status SetOpCosts(const EGraphImage& image, const ExtractionSettings& settings, extraction::Request& request) {
  std::vector<double>& costs = request.op_costs;
  std::optional<std::vector<uint64_t>>& exact = request.exact_op_costs;
  if (image.egglog != nullptr) {
    costs = image.egglog->OpCosts();
    exact = image.egglog->ExactOpCosts();
  }
  absl::flat_hash_set<uint32_t> given;
  for (const v1::OpCost& entry : settings.options.op_costs()) {
    const std::string field = absl::StrCat(settings.field, ".op_costs[", given.size(), "]");
    const std::optional<uint32_t> op = entry.has_name() ? image.op_names->IdOf(entry.name()) : entry.number();
    if (!op.has_value()) return absl::NotFoundError(absl::StrCat(field, ": there is no op ", Quote(entry.name())));
    if (*op >= kMostOpsWithCosts) {
      return absl::InvalidArgumentError(absl::StrCat(field, " is for op ", *op, ", but only ops below ",
                                                     kMostOpsWithCosts, " can have costs; upload costs with the rows"));
    }
    if (!given.insert(*op).second) return absl::InvalidArgumentError(absl::StrCat(field, " repeats an op"));
    if (*op >= costs.size()) costs.resize(*op + 1, NAN);
    costs[*op] = entry.cost();
    if (exact.has_value() && *op < exact->size()) (*exact)[*op] = 0;
  }
  return absl::OkStatus();
}

// The e-graph's own roots go by the names of their globals, where they have some.
void AddRoots(Call& call, const EGraphImage& image, const Buffer<ClassId>& roots, bool own, v1::IdFormat format) {
  const Spelling classes{image.class_names};
  if (!own || image.egglog == nullptr || format != v1::ID_FORMAT_NAMES) {
    return AddIds(call, "extraction.roots", call.device().Clone(roots), format, classes);
  }
  const std::vector<ClassId> ids = call.device().Download(roots);
  auto globals = std::make_shared<std::vector<std::string>>();
  for (uint32_t root = 0; root < ids.size(); ++root) globals->push_back(image.egglog->GlobalOf(root));
  call.reply().AddTexts("extraction.roots.names",
                        call.device().Upload<uint64_t>(std::vector<uint64_t>(ids.begin(), ids.end())),
                        [globals, classes](uint64_t root, uint64_t id) {
                          const std::string& global = (*globals)[root];
                          return global.empty() ? classes.NameOf(id) : global;
                        });
}

// The text of a literal's bits, or else the name of an op.
Reply::Speller SpellerOf(const EGraphImage& image, const KeptStrings& kept, std::vector<uint8_t> types) {
  return [types = std::make_shared<const std::vector<uint8_t>>(std::move(types)), strings = kept.strings(),
          ops = Spelling{image.op_names}](uint64_t i, uint64_t key) {
    const auto type = static_cast<egraph::Type>((*types)[i]);
    return type == egraph::Type::kClass ? ops.NameOf(key) : egglog::LiteralText({type, key}, strings.get());
  };
}

void AddOpsAndLiterals(Call& call, const EGraphImage& image, const extraction::Terms& terms, v1::IdFormat format) {
  AnyDevice& device = call.device();
  std::vector<uint32_t> ops = device.Download(terms.op);
  std::vector<uint8_t> types = device.Download(terms.literal_type);
  std::vector<uint64_t> keys = device.Download(terms.literal_bits);
  KeptStrings kept(call, image.egglog->database().strings.get());
  std::vector<uint32_t> literal_nodes;
  std::vector<uint8_t> literal_types;
  std::vector<uint64_t> literal_bits;
  for (uint32_t node = 0; node < ops.size(); ++node) {
    if (types[node] == 0) {
      keys[node] = ops[node];
      continue;
    }
    ops[node] = kNone;
    if (static_cast<egraph::Type>(types[node]) == egraph::Type::kString) device.Fail(kept.Renumber(keys[node]));
    literal_nodes.push_back(node);
    literal_types.push_back(types[node]);
    literal_bits.push_back(keys[node]);
  }
  Reply& reply = call.reply();
  if (format == v1::ID_FORMAT_NAMES) {
    reply.AddTexts("extraction.terms.op.names", device.Upload<uint64_t>(keys),
                   SpellerOf(image, kept, std::move(types)));
  } else {
    AddIds(call, "extraction.terms.op", device.Upload<uint32_t>(ops), format, {});
  }
  reply.AddColumn("extraction.terms.literal_nodes", device.Upload<uint32_t>(literal_nodes));
  reply.AddTexts("extraction.terms.literals", device.Upload<uint64_t>(literal_bits),
                 SpellerOf(image, kept, std::move(literal_types)));
}

void AddTerms(Call& call, const EGraphImage& image, extraction::Terms terms, v1::IdFormat format) {
  AddIds(call, "extraction.terms.eclass", std::move(terms.eclass), format, {image.class_names});
  if (image.egglog != nullptr) {
    AddOpsAndLiterals(call, image, terms, format);
  } else {
    AddIds(call, "extraction.terms.op", std::move(terms.op), format, {image.op_names});
  }
  call.reply().AddColumn("extraction.terms.children_len", std::move(terms.children_len));
  call.reply().AddColumn("extraction.terms.children", std::move(terms.children));
  if (format == v1::ID_FORMAT_NAMES && image.row_names->size() > 0) {
    call.reply().AddNames("extraction.terms.row_names", std::move(terms.row).As<uint32_t>(),
                          {image.row_names, std::nullopt});
  }
}

}  // namespace

absl::Status CheckExtraction(const ExtractionSettings& settings) {
  const v1::ExtractionOptions& options = settings.options;
  const auto refuse = [&](const auto&... cause) {
    return absl::InvalidArgumentError(absl::StrCat(settings.field, cause...));
  };
  if (!v1::CostModel_IsValid(options.model())) {
    return refuse(".model is ", static_cast<int>(options.model()), ", which is no CostModel");
  }
  if (options.model() == v1::COST_MODEL_DAG && options.variants() > 0) return refuse(".variants needs tree costs");
  for (int i = 0; i < options.op_costs_size(); ++i) {
    const v1::OpCost& entry = options.op_costs(i);
    if (entry.op_case() == v1::OpCost::OP_NOT_SET) return refuse(".op_costs[", i, "] has no name and no number");
    if (!(entry.cost() >= 0)) return refuse(".op_costs[", i, "].cost is ", entry.cost(), ", but must be 0 or more");
  }
  return CheckFormat(settings.id_format);
}

absl::Status AddExtraction(Call& call, const EGraphImage& image, std::optional<egraph::ClassList> roots,
                           const ExtractionSettings& settings, v1::Extraction& extraction) {
  const v1::IdFormat format = settings.id_format;
  extraction::Request request{.dag = settings.options.model() == v1::COST_MODEL_DAG,
                              .with_terms = !settings.options.omit_terms(),
                              .variants = settings.options.variants()};
  request.describe_row = [&](egraph::RowIndex row) {
    const std::optional<std::string> name = image.row_names->NameOf(row);
    return name.has_value() ? absl::StrCat(" (", Quote(*name), ")") : "";
  };
  request.stop = [&] { return settings.overtime.Check(settings.field); };
  KNASTER_RETURN_IF_ERROR(SetOpCosts(image, settings, request));
  const bool own_roots = !roots.has_value();
  request.roots = std::move(roots).value_or(egraph::ClassList{"roots"});
  if (own_roots) {
    KNASTER_ASSIGN_OR_RETURN(request.roots.ids, RootsOf(call, image, 0, image.arrays->extent.roots));
  }
  AddRoots(call, image, request.roots.ids, own_roots, format);
  KNASTER_ASSIGN_OR_RETURN(extraction::Extracted result, call.Run([&](auto& device) {
    return extraction::Extract(device, *image.arrays, std::move(request));
  }));
  extraction.set_total_cost(result.total_cost);
  if (format == v1::ID_FORMAT_VALUES || format == v1::ID_FORMAT_NAMES) {
    call.reply().AddFloats("extraction.cost_values", std::move(result.costs));
  } else {
    call.reply().AddColumn("extraction.costs", std::move(result.costs));
  }
  call.reply().AddColumn("extraction.variant_counts", std::move(result.variant_counts));
  if (!settings.options.omit_terms()) {
    call.reply().AddColumn("extraction.nodes", std::move(result.nodes));
    AddTerms(call, image, std::move(result.terms), format);
  }
  return call.device().status();
}

}  // namespace knaster::server
