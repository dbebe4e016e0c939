// The kinds and the sites of an edge list. Internal.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "client/formats/findings.h"
#include "client/formats/graph_file.h"
#include "client/formats/name_table.h"

namespace knaster::formats {

// The other spelling of a kind, as "return" is of "ret", or empty.
std::string_view OtherSpelling(std::string_view kind);

// 1 for a call, -1 for a return, and 0 for any other kind.
int8_t DirectionOf(std::string_view kind);

// Gathers those of one thread's edges. Names get their bits at the end, from those that no numeric mask uses.
class EdgeLabels {
 public:
  explicit EdgeLabels(Interner::Share& sites) : sites_(sites) {}

  // For each edge that has either, in order. The texts must outlive the labels.
  void Add(size_t edge, std::string_view kind, std::string_view site, const char* position);

  // Call it last.
  void Finish(size_t edges);

  // Puts the labels of all threads into `file`, which has its edges. `sites` is the interner that they share.
  static void Join(std::span<const EdgeLabels* const> shares, Interner& sites, const Input& input,
                   const ReadOptions& options, GraphFile& file);

 private:
  // The first use of a name, or of a bit of a mask. Threads cannot tell alone where the kinds become too many.
  struct FirstUse {
    std::string_view text;
    const char* position;
    uint32_t mask;
  };

  void AddKind(std::string_view kind, const char* position);
  // Gives the named kinds their bits in `file`, and returns the mask of each name. Empty if the kinds are dropped.
  static std::vector<uint32_t> NameBits(std::span<const EdgeLabels* const> shares, NameTable& names, const Input& input,
                                        const ReadOptions& options, GraphFile& file);

  size_t edges_ = 0;
  NameTable names_;
  uint32_t numeric_bits_ = 0;
  std::vector<FirstUse> first_uses_;
  // For each edge, a mask or the number of a name. Both are empty when no edge has a kind.
  std::vector<uint32_t> kinds_;
  std::vector<uint8_t> is_named_;
  // Where the first edge without a kind stands among the others is of no interest, so it has no FirstUse.
  bool has_default_kind_ = false;

  Interner::Share& sites_;
  // For each edge up to the last that has a site: 1 for a call, -1 for a return, and 0 for neither.
  std::vector<int8_t> directions_;
  Findings unknown_site_;
};

// These leave the marks of graph_file.h in the kinds' names.
void DropKinds(absl::Status cause, GraphFile& file);
void DropSites(absl::Status cause, GraphFile& file);

}  // namespace knaster::formats
