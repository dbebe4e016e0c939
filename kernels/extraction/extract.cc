// Costs settle first. Among the rows that reach its cost, each class then takes the one with the shallowest term, which
// cannot close a cycle however many costs are zero.
#include "kernels/extraction/extract.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/index/excerpt.h"
#include "kernels/egraph/store/class_ids.h"
#include "kernels/extraction/settle.h"
#include "kernels/extraction/sharing.h"
#include "kernels/extraction/terms.h"
#include "kernels/extraction/variants.h"

namespace knaster::extraction {
namespace {

// A row costs an excerpt about as much as these cost a sweep, so to give one up wastes little.
constexpr uint64_t kRowsPerExcerptRow = 64;
constexpr uint64_t kLeastRowsForExcerpt = 2048;

absl::Status NegativeCost(const std::string& owner, double cost) {
  return absl::InvalidArgumentError(
      absl::StrCat(owner, " has the negative cost ", cost, "; extraction needs costs of 0 or more"));
}

absl::Status CheckRequest(const Request& request) {
  if (request.dag && request.variants > 0) {
    return absl::InvalidArgumentError("variants are ranked by tree cost, and cannot be combined with dag");
  }
  for (size_t op = 0; op < request.op_costs.size(); ++op) {
    if (request.op_costs[op] < 0) return NegativeCost(absl::StrCat("op ", op), request.op_costs[op]);
  }
  return absl::OkStatus();
}

template <typename Device>
absl::Status CheckRowCosts(Device& device, const Prices& prices, uint64_t rows, const Request& request) {
  if (prices.row_costs == nullptr) return absl::OkStatus();
  const uint64_t bad = FindFirst(device, rows, [=] KNASTER_KERNEL(uint64_t row) {
    return prices.IsTerm(RowIndex(row)) && prices.Listed(RowIndex(row)) < 0;
  });
  if (bad == kNotFound) return absl::OkStatus();
  const double cost = egraph::DecodeCost(device.Read(prices.row_costs + bad));
  KNASTER_RETURN_IF_ERROR(device.status());
  return NegativeCost(absl::StrCat("row ", bad, request.describe_row ? request.describe_row(RowIndex(bad)) : ""), cost);
}

template <typename Device>
Buffer<uint64_t> NewLabels(Device& device, const View& view, uint64_t classes) {
  return Tabulate<uint64_t>(device, classes, [=] KNASTER_KERNEL(uint64_t i) {
    const ClassIndex leader = view.Find(ClassIndex(i));
    return leader == i ? Labels::kUnset : Labels::kMerged | leader;
  });
}

double SumOfFinite(const std::vector<double>& costs) {
  double sum = 0;
  for (const double cost : costs) sum += cost == HUGE_VAL ? 0 : cost;
  return Min(sum, DBL_MAX);
}

// Sets the result's costs, and returns the rows of the variants if there are to be any.
template <typename Device>
Buffer<RowIndex> ReportCosts(Device& device, const SettledCosts& costs, uint64_t rows, const Buffer<ClassIndex>& roots,
                             uint64_t most_variants, Extracted& result) {
  const ClassIndex* root = roots.data();
  result.costs =
      Tabulate<double>(device, roots.size(), [=] KNASTER_KERNEL(uint64_t i) { return costs.OfRoot(root[i]); });
  result.total_cost = SumOfFinite(device.Download(result.costs));
  if (most_variants == 0) return {};
  Variants variants = ListVariants(device, costs, rows, roots, most_variants);
  result.variant_counts = std::move(variants.counts);
  result.costs = std::move(variants.costs);
  return std::move(variants.rows);
}

// Whether integers were added, and an f64 may have been too narrow for a reported sum. No part of a term costs more
// than the whole, so otherwise every choice is right already.
template <typename Device>
bool NeedsExactCosts(Device& device, const Prices& prices, uint64_t rows, const Request& request,
                     const Extracted& result) {
  if (request.variants == 0 && result.total_cost < kLeastRounded) return false;
  bool rounded = false;
  for (const double cost : device.Download(result.costs)) rounded |= cost >= kLeastRounded && cost != HUGE_VAL;
  if (!rounded) return false;
  return kNotFound == FindFirst(device, rows, [=] KNASTER_KERNEL(uint64_t row) {
           return floor(prices.Of(RowIndex(row))) != prices.Of(RowIndex(row));
         });
}

// In order, since children tend to come before their parents.
template <typename Device>
Buffer<RowIndex> CheapestRows(Device& device, const SettledCosts& costs, uint64_t rows) {
  return Select<RowIndex>(
      device, rows, [=] KNASTER_KERNEL(uint64_t row) { return costs.IsCheapest(RowIndex(row)); },
      [=] KNASTER_KERNEL(uint64_t row) { return RowIndex(row); });
}

template <typename Device>
void AddTerms(Device& device, const egraph::EGraph& egraph, Labels choices, const Buffer<RowIndex>& heads,
              const StopCheck& stop, Extracted& result) {
  const Nodes nodes = GatherNodes(device, egraph, choices, heads, stop);
  const RowIndex* head = heads.data();
  const uint32_t* place_of = nodes.place_of.data();
  result.nodes = Tabulate<uint32_t>(
      device, heads.size(), [=] KNASTER_KERNEL(uint64_t i) { return head[i] == kNone ? kNone : place_of[head[i]]; });
  result.terms = PackTerms(device, View(egraph), choices, nodes);
}

Prices PricesOf(const egraph::EGraph& egraph, const Buffer<double>& op_costs) {
  return {View(egraph), egraph.extent.has_costs ? egraph.costs.data() : nullptr, op_costs.data(), op_costs.size()};
}

template <typename Device>
absl::StatusOr<Extracted> ExtractFrom(Device& device, const egraph::EGraph& egraph, const Buffer<ClassIndex>& roots,
                                      const Buffer<double>& op_costs, const Request& request) {
  const View view(egraph);
  const uint64_t rows = egraph.extent.rows;
  const Prices prices = PricesOf(egraph, op_costs);
  Extracted result;
  if (!roots.empty()) {
    Buffer<uint64_t> words = NewLabels(device, view, egraph.extent.classes);
    KNASTER_RETURN_IF_ERROR(device.status());
    const Labels labels{words.data(), words.size()};
    // A variant, or a cheaper DAG, may pass through a class that costs more than any root.
    const bool needs_all = request.dag || request.variants > 0;
    const uint64_t bound = SettleCosts(device, prices, labels, rows, needs_all ? nullptr : &roots, request.stop);
    SettledCosts costs{{prices, labels, bound}, {prices}};
    Buffer<RowIndex> heads = ReportCosts(device, costs, rows, roots, request.variants, result);

    Buffer<uint64_t> exact_words;
    Buffer<uint64_t> exact_op_costs;
    if (request.exact_op_costs.has_value() && NeedsExactCosts(device, prices, rows, request, result)) {
      exact_words = device.template Allocate<uint64_t>(words.size());
      exact_op_costs = device.template Upload<uint64_t>(*request.exact_op_costs);
      costs.exact = {prices, {labels, exact_words.data(), words.size()}, exact_op_costs.data(), exact_op_costs.size()};
      SettleExactCosts(device, costs.exact, rows, request.stop);
      heads = ReportCosts(device, costs, rows, roots, request.variants, result);
    }
    if (request.with_terms || request.dag) {
      SettleChoices(device, view, labels, CheapestRows(device, costs, rows), request.stop);
    }
    if (request.dag) {
      const double shared =
          ShareSubterms(device, egraph, prices, labels, roots, costs.HasExact(), request.stop, result.costs);
      result.total_cost = Min(result.total_cost, shared);
    }
    if (request.with_terms) {
      if (request.variants == 0) heads = ChosenRows(device, labels, roots);
      AddTerms(device, egraph, labels, heads, request.stop, result);
    }
  }
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return result;
}

}  // namespace

// Roots that reach little of a large e-graph are extracted from an excerpt. A vacant id always is, since only an
// excerpt has a class for it.
template <typename Device>
absl::StatusOr<Extracted> Extract(Device& device, const egraph::EGraph& egraph, Request request) {
  KNASTER_RETURN_IF_ERROR(CheckRequest(request));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassIndex> roots, egraph::ResolveClasses(device, egraph, request.roots));
  const egraph::Extent& extent = egraph.extent;
  const Buffer<double> op_costs = device.template Upload<double>(request.op_costs);
  if (extent.has_negative_costs) {
    KNASTER_RETURN_IF_ERROR(CheckRowCosts(device, PricesOf(egraph, op_costs), extent.rows, request));
  }
  const ClassIndex* root = roots.data();
  const bool has_vacant = extent.vacant_end > 0 && FindFirst(device, roots.size(), [=] KNASTER_KERNEL(uint64_t i) {
                                                     return root[i] == kNoClass;
                                                   }) != kNotFound;
  std::optional<egraph::Excerpt> excerpt;
  if (has_vacant || (extent.rows >= kLeastRowsForExcerpt && !roots.empty())) {
    excerpt = TakeExcerpt(device, egraph, roots,
                          has_vacant ? extent.rows + extent.classes + roots.size() : extent.rows / kRowsPerExcerptRow);
  }
  KNASTER_RETURN_IF_ERROR(device.status());
  if (!excerpt.has_value()) return ExtractFrom(device, egraph, roots, op_costs, request);
  // The search for a DAG may take as long as in the whole.
  excerpt->egraph.extent.live_rows = extent.live_rows;
  KNASTER_ASSIGN_OR_RETURN(Extracted result, ExtractFrom(device, excerpt->egraph, excerpt->roots, op_costs, request));
  RowIndex* rows = result.terms.row.data();
  const RowIndex* whole = excerpt->rows.data();
  device.ForEach(result.terms.row.size(), [=] KNASTER_KERNEL(uint64_t i) { rows[i] = whole[rows[i]]; });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return result;
}
KNASTER_INSTANTIATE(Extract);

}  // namespace knaster::extraction
