// The cheapest terms of some values, in host memory, and their text.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/egglog/run/writer.h"

namespace knaster::egglog {

class BestTerms {
 public:
  // A term, or kNone for a class that has none.
  using Node = uint32_t;

  // A term's text can be exponentially longer than its e-graph.
  static constexpr uint64_t kLongestText = uint64_t{1} << 30;

  // One term for each value, or with `variants` up to that many for the only value.
  static absl::StatusOr<BestTerms> Of(Runtime& runtime, std::span<const Value> values, uint64_t variants);

  const std::vector<Node>& roots() const { return roots_; }

  // Refuses roots whose text would be longer than kLongestText.
  absl::Status CheckLengths(const Origin& origin) const;

  // `as_field` quotes it where CSV needs that.
  void Write(Node root, Writer& writer, bool as_field = false) const;
  // The same for a call of these terms.
  void WriteCall(std::string_view name, std::span<const Node> arguments, Writer& writer, bool as_field) const;

 private:
  struct Term {
    // A literal, or an opening parenthesis and a name. Into `heads_`.
    uint32_t head = 0;
    uint32_t count = 0;
    uint64_t first_child = 0;
    // At most kLongestText + 1.
    uint32_t length = 0;
    bool is_call = false;
    bool needs_quotes = false;
  };

  explicit BestTerms(MemoryBudget& budget) : memory_(budget) {}

  absl::StatusOr<std::vector<Node>> Extract(Runtime& runtime, std::span<const egraph::ClassId> classes,
                                            uint64_t variants);
  absl::StatusOr<uint32_t> AddHead(std::string text);
  Node AddTerm(Term term);
  void WriteWithin(Node root, Writer& writer, bool quoted) const;

  std::vector<std::string> heads_;
  std::vector<Term> terms_;
  std::vector<Node> children_;
  std::vector<Node> roots_;
  Reservation memory_;
};

// As a field of CSV.
std::string CsvField(std::string_view text);

}  // namespace knaster::egglog
