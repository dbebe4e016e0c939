#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/workloads/program_text.h"
#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

// `draw` gives a number, and `spell` its cell. Different numbers must have different cells.
template <typename Draw, typename Spell>
void WriteFactFile(uint32_t count, std::string_view sort, Draw draw, Spell spell, Random& random,
                   const Folder& folder) {
  constexpr uint32_t kRepeatEvery = 100;
  std::vector<std::array<uint64_t, 2>> rows;
  std::string text;
  for (uint32_t i = 0; i < count; ++i) {
    const bool repeats = i % kRepeatEvery == kRepeatEvery - 1;
    rows.push_back(repeats ? rows[random.Below(i)] : std::array<uint64_t, 2>{draw(), draw()});
    absl::StrAppend(&text, spell(rows[i][0]), "\t", spell(rows[i][1]), "\n");
  }
  folder.WriteText("fact.tsv", text);

  const std::string_view quote = sort == "String" ? "\"" : "";
  std::string question;
  for (const auto& [left, right] : {rows.front(), rows[count / 2], rows.back()}) {
    absl::SubstituteAndAppend(&question, "(check (fact $0$1$0 $0$2$0))\n", quote, spell(left), spell(right));
  }
  std::ranges::sort(rows);
  WriteProgram(absl::Substitute("(relation fact ($0 $0))\n(input fact \"fact.tsv\")\n", sort),
               question + "(print-size fact)", count - std::ranges::unique(rows).size(), folder);
}

int64_t SignedCell(uint64_t number) { return static_cast<int64_t>(number); }

std::string NameCell(uint64_t number) { return absl::StrCat("unit", number % 97, ".item", number / 97); }

}  // namespace

void WriteIntegerFacts(uint32_t rows, Random& random, const Folder& folder) {
  WriteFactFile(rows, "i64", [&] { return random.Below(rows); }, SignedCell, random, folder);
}

void WriteWideIntegerFacts(uint32_t rows, Random& random, const Folder& folder) {
  WriteFactFile(rows, "i64", [&] { return random.Bits(); }, SignedCell, random, folder);
}

void WriteFewStringFacts(uint32_t rows, Random& random, const Folder& folder) {
  WriteFactFile(rows, "String", [&] { return random.Below(10'000); }, NameCell, random, folder);
}

void WriteDistinctStringFacts(uint32_t rows, Random& random, const Folder& folder) {
  WriteFactFile(rows, "String", [&] { return random.Bits() % (uint64_t{16} * rows); }, NameCell, random, folder);
}

}  // namespace knaster::bench
