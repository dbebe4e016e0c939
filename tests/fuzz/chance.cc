#include "tests/fuzz/chance.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/client/test_daemon.h"

namespace knaster::fuzz {
namespace {

constexpr std::string_view kOddTokens[] = {"",     "-1",   "-0", "1e999",       "1e-999",  "0.5",
                                           "NaN",  "inf",  "0x", "0b2",         "007",     "18446744073709551616",
                                           "null", "true", "[]", "{}",          "()",      "\"\"",
                                           "\"",   "'",    "\\", "\\u0000",     "\\ud800", ",",
                                           ";",    ":",    "#",  "%",           "\t",      " ",
                                           "\r",   "\n",   "é",  "\xEF\xBB\xBF"};

bool IsOfWord(char byte) { return absl::ascii_isalnum(byte) || byte == '_' || !absl::ascii_isascii(byte); }

std::vector<std::string> TokensOf(std::string_view text) {
  std::vector<std::string> tokens;
  for (size_t at = 0; at < text.size(); ++at) {
    if (at == 0 || !IsOfWord(text[at]) || !IsOfWord(text[at - 1])) tokens.emplace_back();
    tokens.back() += text[at];
  }
  return tokens;
}

}  // namespace

uint64_t Rounds(uint64_t usual) { return usual * std::stoull(test::Setting("KNASTER_FUZZ_SCALE", "1")); }

Chance::Chance(std::string_view purpose) {
  const std::string text = absl::StrCat(test::Setting("KNASTER_FUZZ_SEED", "0"), " ", purpose);
  std::seed_seq seed(text.begin(), text.end());
  random_.seed(seed);
}

uint64_t Chance::Number(uint64_t old) {
  constexpr int kWidths[] = {5, 8, 16, 31, 32, 32, 63, 64};
  if (OneIn(3)) return Below(9);
  if (OneIn(2)) return OneIn(2) ? old + 1 : old - 1;
  return (uint64_t{2} << (Pick(kWidths) - 1)) - 2 + Below(4);
}

void Chance::MutateBytes(std::string& bytes) {
  const size_t at = Below(bytes.size() + 1);
  const uint64_t choice = Below(8);
  if (choice == 0) {
    bytes.resize(at);
  } else if (choice == 1) {
    bytes.erase(at, 1 + Below(8));
  } else if (choice == 2) {
    const size_t from = Below(bytes.size() + 1);
    bytes.insert(at, bytes.substr(from, Below(32)));
  } else if (choice == 3 || at == bytes.size()) {
    bytes.insert(at, 1, static_cast<char>(Below(256)));
  } else {
    bytes[at] = static_cast<char>(choice < 6 ? bytes[at] ^ 1U << Below(8) : Number(bytes[at]));
  }
}

void Chance::MutateToken(std::string& text) {
  const bool by_line = OneIn(5);
  std::vector<std::string> tokens = by_line ? absl::StrSplit(text, '\n') : TokensOf(text);
  if (tokens.empty()) tokens.emplace_back();
  std::string& token = tokens[Below(tokens.size())];
  std::string& other = tokens[Below(tokens.size())];
  const uint64_t choice = Below(16);
  if (uint64_t number = 0; absl::SimpleAtoi(token, &number) && choice < 12) {
    token = absl::StrCat(Number(number));
  } else if (choice == 0) {
    const std::string once = token;
    for (uint64_t copies = OneIn(4) ? 3000 : 1; copies > 0 && token.size() < 100'000; --copies) token += once;
  } else if (choice < 4) {
    token.swap(other);
  } else if (choice < 10) {
    token = other;
  } else {
    token = absl::StrCat(OneIn(2) ? token : "", Pick(kOddTokens));
  }
  text = absl::StrJoin(tokens, by_line ? "\n" : "");
}

}  // namespace knaster::fuzz
