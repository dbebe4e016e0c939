// Extracted terms as S-expressions.
#pragma once

#include <cstdint>
#include <vector>

#include "client/cpp/columns.h"
#include "client/formats/output.h"

namespace knaster::formats {

// Written out in full, a term can be exponentially larger than its DAG. One with more nodes than this has its repeated
// subterms labelled, as in Lisp: `(f #1=(g x) #1#)`.
inline constexpr uint64_t kMostUnsharedNodes = 100'000;

class TermWriter {
 public:
  // The ops must be names. With `egglog`, an op without children is in parentheses too.
  TermWriter(const client::TermDag& terms, bool egglog);

  // On one line, without its end. Takes time in proportion to the text.
  void Write(uint32_t root, Output& output);

 private:
  struct Node {
    uint64_t first_child = 0;
    // Stops just above kMostUnsharedNodes.
    uint64_t tree_size = 1;
    bool literal = false;
    // Within the term that is being written, if it has labels.
    uint32_t uses = 0;
    uint32_t label = 0;
  };

  absl::Span<const uint32_t> Children(uint32_t node) const;
  std::vector<uint32_t> CountUses(uint32_t root);
  bool Open(uint32_t node, Output& output);

  const client::TermDag& terms_;
  bool egglog_;
  std::vector<Node> nodes_;
  uint32_t labels_ = 0;
};

}  // namespace knaster::formats
