// Pieces that the generators of egglog programs share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/workloads/folder.h"

namespace knaster::bench {

// Fills the relation N with the numbers below `count`, in few iterations, and then runs `actions` for each as `i`.
inline std::string ForNumbersBelow(uint32_t count, std::string_view actions) {
  return absl::Substitute(R"((relation N (i64))
(ruleset fill)
(N 0)
(rule ((N i) (< (+ (* 2 i) 1) $0)) ((N (+ (* 2 i) 1))) :ruleset fill)
(rule ((N i) (< (+ (* 2 i) 2) $0)) ((N (+ (* 2 i) 2))) :ruleset fill)
(run-schedule (saturate fill))
(ruleset seed)
(rule ((N i)) ($1) :ruleset seed)
(run seed 1)
)",
                          count, actions);
}

inline std::string ToSaturation(std::string_view rules) {
  return absl::StrCat(rules, "\n(run-schedule (saturate (run)))\n");
}

// `answer` is what `question` prints after `program`, without the last line break.
template <typename Answer>
void WriteProgram(std::string_view program, std::string_view question, const Answer& answer, const Folder& folder) {
  folder.WriteText("program.egg", program);
  folder.WriteText("question.egg", question);
  folder.WriteExpected({Digest().Add(absl::StrCat(answer, "\n"))});
}

}  // namespace knaster::bench
