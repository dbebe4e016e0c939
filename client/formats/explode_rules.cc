#include "client/formats/explode_rules.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/json.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

using client::ExplodeRules;
using Value = JsonReader::Value;

struct Dimension {
  std::string_view key;
  std::string_view noun;
  uint32_t ExplodeRules::* size;
};

constexpr Dimension kProc = {"num_procs", "procedure", &ExplodeRules::num_procs};
constexpr Dimension kBlock = {"blocks_per_proc", "block", &ExplodeRules::blocks_per_proc};
constexpr Dimension kFact = {"facts_per_proc", "fact", &ExplodeRules::facts_per_proc};
constexpr std::array kDimensions = {kProc, kBlock, kFact};

struct List {
  std::string_view key;
  std::string_view shape;
  size_t width;
  std::array<Dimension, 4> places;
  std::vector<uint32_t> ExplodeRules::* column;
};

constexpr std::array<List, 4> kLists = {{
    {"intra_edges", "[p, src, dst]", 3, {kProc, kBlock, kBlock}, &ExplodeRules::intra_edges},
    {"inter_edges", "[src_p, src_b, dst_p, dst_b]", 4, {kProc, kBlock, kProc, kBlock}, &ExplodeRules::inter_edges},
    {"flow_gen", "[p, b, f]", 3, {kProc, kBlock, kFact}, &ExplodeRules::flow_gen},
    {"flow_kill", "[p, b, f]", 3, {kProc, kBlock, kFact}, &ExplodeRules::flow_kill},
}};

class RulesReader {
 public:
  RulesReader(const Input& input, const ReadOptions& options) : input_(input), options_(options), json_(input) {}

  absl::StatusOr<ExplodeRules> Read() && {
    KNASTER_RETURN_IF_ERROR(
        json_.ReadDocument([&](std::string_view key, Value value) { return ReadPart(key, value); }));
    for (const Dimension& dimension : kDimensions) {
      if (!Seen(dimension.key)) {
        return input_.ErrorAt(input_.text().begin(), absl::StrCat(Quoted(dimension.key), " is missing"));
      }
    }
    for (size_t list = 0; list < kLists.size(); ++list) {
      KNASTER_RETURN_IF_ERROR(CheckRanges(kLists[list], positions_[list]));
    }
    // Beside a missing list, an unknown key is probably that list misspelled.
    if (unknown_position_ != nullptr && seen_.size() < kDimensions.size() + kLists.size()) {
      options_.warn(input_.MessageAt(
          unknown_position_, absl::StrCat(Quoted(unknown_key_),
                                          " is ignored; the lists are intra_edges, inter_edges, flow_gen, flow_kill")));
    }
    return std::move(rules_);
  }

 private:
  bool Seen(std::string_view key) const { return std::ranges::find(seen_, key) != seen_.end(); }

  absl::Status ReadPart(std::string_view key, Value value) {
    const char* position = JsonReader::Position(value);
    const auto* dimension = std::ranges::find(kDimensions, key, &Dimension::key);
    const auto* list = std::ranges::find(kLists, key, &List::key);
    if (dimension == kDimensions.end() && list == kLists.end()) {
      unknown_key_ = key;
      unknown_position_ = position;
      return absl::OkStatus();
    }
    if (Seen(key)) return input_.ErrorAt(position, absl::StrCat(Quoted(key), " is given twice"));
    seen_.push_back(key);
    if (list != kLists.end()) return ReadList(*list, value, positions_[list - kLists.begin()]);
    KNASTER_ASSIGN_OR_RETURN(rules_.*dimension->size, json_.ReadUint32(value, key));
    return absl::OkStatus();
  }

  absl::Status ReadList(const List& list, Value value, std::vector<const char*>& positions) {
    if (JsonReader::IsNull(value)) return absl::OkStatus();
    std::vector<uint32_t>& column = rules_.*list.column;
    const std::string rule_name = absl::StrCat("a rule of ", list.key);
    const std::string entry_name = absl::StrCat("each entry in ", rule_name);
    return json_.ReadArray(value, list.key, [&](Value rule) -> absl::Status {
      positions.push_back(JsonReader::Position(rule));
      KNASTER_RETURN_IF_ERROR(json_.ReadArray(rule, rule_name, [&](Value entry) -> absl::Status {
        KNASTER_ASSIGN_OR_RETURN(column.emplace_back(), json_.ReadUint32(entry, entry_name));
        return absl::OkStatus();
      }));
      if (column.size() == positions.size() * list.width) return absl::OkStatus();
      return input_.ErrorAt(positions.back(),
                            absl::StrCat(list.key, "[", positions.size() - 1, "] must have the form ", list.shape));
    });
  }

  absl::Status CheckRanges(const List& list, const std::vector<const char*>& positions) const {
    for (size_t rule = 0; rule < positions.size(); ++rule) {
      for (size_t place = 0; place < list.width; ++place) {
        const Dimension& dimension = list.places[place];
        const uint32_t value = (rules_.*list.column)[rule * list.width + place];
        if (value < rules_.*dimension.size) continue;
        return input_.ErrorAt(positions[rule],
                              absl::StrCat(list.key, "[", rule, "]: ", dimension.noun, " ", value,
                                           " is out of range, since ", dimension.key, " is ", rules_.*dimension.size));
      }
    }
    return absl::OkStatus();
  }

  const Input& input_;
  const ReadOptions& options_;
  JsonReader json_;
  ExplodeRules rules_;
  std::vector<std::string_view> seen_;
  std::array<std::vector<const char*>, kLists.size()> positions_;
  std::string_view unknown_key_;
  const char* unknown_position_ = nullptr;
};

}  // namespace

absl::StatusOr<ExplodeRules> ReadExplodeRules(const Input& input, const ReadOptions& options) {
  return RulesReader(input, options).Read();
}

}  // namespace knaster::formats
