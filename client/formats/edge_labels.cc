#include "client/formats/edge_labels.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/huge_pages.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

constexpr size_t kKindBits = 32;
constexpr uint32_t kDefaultKind = 1;

// Appends a name for the lowest bit that has none and is not `taken`, and returns its mask. A bit that numbers use is
// named by its own mask, which no real name can be.
uint32_t NameNextBit(std::string_view name, uint32_t taken, std::vector<std::string>& names) {
  while (names.size() < kKindBits && (taken >> names.size() & 1) != 0)
    names.push_back(absl::StrCat(1U << names.size()));
  if (names.size() == kKindBits) return 0;
  names.emplace_back(name);
  return 1U << (names.size() - 1);
}

void MarkSitesDropped(GraphFile& file) {
  client::Graph& graph = file.graph;
  uint32_t taken = graph.kinds.empty() && graph.kind_names.empty() ? kDefaultKind : 0;
  for (const uint32_t kind : graph.kinds) taken |= kind;
  if (NameNextBit(kSitesDropped, taken, graph.kind_names) != 0) return;
  DropKinds(
      absl::InvalidArgumentError(absl::StrCat(file.sites_status.message(), ", and 32 kinds leave no room to say so")),
      file);
  graph.kind_names.emplace_back(kSitesDropped);
}

}  // namespace

int8_t DirectionOf(std::string_view kind) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return absl::EqualsIgnoreCase(kind, word); });
  };
  if (is_one_of({"call", "call_i"})) return 1;
  return is_one_of({"ret", "ret_i", "return", "return_i"}) ? -1 : 0;
}

std::string_view OtherSpelling(std::string_view kind) {
  constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {{"ret", "return"}, {"ret_i", "return_i"}};
  for (const auto& [one, other] : kSpellings) {
    if (kind == one || kind == other) return kind == one ? other : one;
  }
  return "";
}

void EdgeLabels::Add(size_t edge, std::string_view kind, std::string_view site, const char* position) {
  // Past this the kinds will be dropped, even if two pairs of names are spellings of one kind.
  if (!kind.empty() && names_.size() <= kKindBits + 2) {
    has_default_kind_ |= kinds_.size() < edge;
    kinds_.resize(edge, kDefaultKind);
    is_named_.resize(edge);
    AddKind(kind, position);
  }
  if (site.empty()) return;
  if (const int8_t direction = DirectionOf(kind); direction != 0) {
    directions_.resize(edge);
    directions_.push_back(direction);
    sites_.Add(site);
  } else if (unknown_site_.ok()) {
    unknown_site_.Refuse(position, absl::StrCat("the site ", Quoted(site), " stands on the kind ", Quoted(kind),
                                                ", which is none of call, call_i, ret, ret_i and return"));
  }
}

void EdgeLabels::AddKind(std::string_view kind, const char* position) {
  const std::optional<uint32_t> mask = absl::ascii_isdigit(kind[0]) ? ParseMask(kind) : std::nullopt;
  is_named_.push_back(mask.has_value() ? 0 : 1);
  if (mask.has_value()) {
    kinds_.push_back(*mask);
    if ((*mask & ~numeric_bits_) != 0) first_uses_.push_back({kind, position, *mask});
    numeric_bits_ |= *mask;
    return;
  }
  const auto [id, is_new] = names_.Add(kind);
  kinds_.push_back(id);
  if (is_new) first_uses_.push_back({kind, position, 0});
}

void EdgeLabels::Finish(size_t edges) {
  edges_ = edges;
  has_default_kind_ |= kinds_.size() < edges;
  sites_.Flush();
}

std::vector<uint32_t> EdgeLabels::NameBits(std::span<const EdgeLabels* const> shares, NameTable& names,
                                           const Input& input, const ReadOptions& options, GraphFile& file) {
  const bool has_default = std::ranges::any_of(shares, &EdgeLabels::has_default_kind_);
  uint32_t numeric_bits = has_default ? kDefaultKind : 0;
  for (const EdgeLabels* share : shares) {
    for (const auto& [text, position, mask] : share->first_uses_) {
      numeric_bits |= mask;
      if (mask == 0 && IsNumber(text)) {
        DropKinds(input.ErrorAt(position, absl::StrCat(Quoted(text), " is a weight, not a kind's mask or name")), file);
        return {};
      }
      if (mask == 0 && !names.Find(OtherSpelling(text)).has_value() && names.Add(text).is_new) {
        for (const std::string& other : names.CopyNames()) {
          if (other == text || !absl::EqualsIgnoreCase(other, text)) continue;
          options.warn(
              input.MessageAt(position, absl::StrCat(Quoted(text), " and ", Quoted(other), " are different kinds")));
        }
      }
      if (names.size() + std::popcount(numeric_bits) <= kKindBits) continue;
      DropKinds(input.ErrorAt(position, absl::StrCat("with ", Quoted(text),
                                                     " there are more than 32 kinds, which is all a mask can hold")),
                file);
      return {};
    }
  }
  std::vector<uint32_t> masks;
  for (const std::string& name : names.CopyNames())
    masks.push_back(NameNextBit(name, numeric_bits, file.graph.kind_names));
  return masks;
}

void EdgeLabels::Join(std::span<const EdgeLabels* const> shares, Interner& sites, const Input& input,
                      const ReadOptions& options, GraphFile& file) {
  client::Graph& graph = file.graph;
  const auto has_kinds = [](const EdgeLabels* share) { return !share->kinds_.empty(); };
  NameTable names;
  const bool any_kind = file.kinds_status.ok() && std::ranges::any_of(shares, has_kinds);
  const std::vector<uint32_t> masks =
      any_kind ? NameBits(shares, names, input, options, file) : std::vector<uint32_t>();
  if (any_kind && file.kinds_status.ok()) {
    ReserveHugePages(graph.kinds, graph.targets.size());
    for (const EdgeLabels* share : shares) {
      std::vector<uint32_t> own_masks;
      for (const std::string& name : share->names_.CopyNames()) {
        own_masks.push_back(masks[names.Find(name).value_or(names.Find(OtherSpelling(name)).value_or(0))]);
      }
      const size_t first = graph.kinds.size();
      graph.kinds.resize(first + share->edges_, kDefaultKind);
      for (size_t edge = 0; edge < share->kinds_.size(); ++edge) {
        graph.kinds[first + edge] = share->is_named_[edge] != 0 ? own_masks[share->kinds_[edge]] : share->kinds_[edge];
      }
    }
  }

  sites.Finish();
  graph.site_names = sites.CopyNames();
  if (sites.size() > 0) graph.sites.resize(graph.targets.size());
  Findings unknown;
  size_t first = 0;
  for (const EdgeLabels* share : shares) {
    unknown.Append(share->unknown_site_);
    auto site = share->sites_.numbers().begin();
    for (size_t edge = 0; edge < share->directions_.size(); ++edge) {
      if (share->directions_[edge] == 0) continue;
      graph.sites[first + edge] = share->directions_[edge] * static_cast<int32_t>(*site++ + 1);
    }
    first += share->edges_;
  }
  file.sites_status = unknown.Report(input, options);
  if (!file.sites_status.ok()) MarkSitesDropped(file);
}

void DropKinds(absl::Status cause, GraphFile& file) {
  file.kinds_status = std::move(cause);
  file.graph.kinds.clear();
  file.graph.kind_names = {kKindsDropped};
}

void DropSites(absl::Status cause, GraphFile& file) {
  file.graph.sites.clear();
  file.graph.site_names.clear();
  if (!file.sites_status.ok()) return;
  file.sites_status = std::move(cause);
  MarkSitesDropped(file);
}

}  // namespace knaster::formats
