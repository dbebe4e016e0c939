#include "client/formats/egglog_scan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace knaster::formats {
namespace {

// Unicode's white space beyond ASCII, which separates tokens too.
constexpr std::string_view kWideBlanks[] = {"\u0085", "\u00A0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003",
                                            "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200A",
                                            "\u2028", "\u2029", "\u202F", "\u205F", "\u3000"};

// No command needs more arguments than this to name its file.
constexpr size_t kMostArguments = 16;

// The bytes of the blank that `text` begins with, or 0.
size_t BlankBytes(std::string_view text) {
  if (absl::ascii_isascii(text[0])) return absl::ascii_isspace(text[0]) ? 1 : 0;
  const auto* blank = std::ranges::find_if(kWideBlanks, [&](std::string_view wide) { return text.starts_with(wide); });
  return blank == std::end(kWideBlanks) ? 0 : blank->size();
}

class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  // A parenthesis, a string with its quotes, or an atom. Empty at the end, and at a malformed string.
  std::string_view Next() {
    SkipBlanksAndComments();
    const std::string_view token = rest_.substr(0, rest_.empty() ? 0 : TokenBytes());
    rest_.remove_prefix(token.size());
    return token;
  }

 private:
  static bool IsDelimiter(char byte) { return byte == '(' || byte == ')' || byte == ';'; }

  void SkipBlanksAndComments() {
    while (!rest_.empty()) {
      const size_t bytes = rest_[0] == ';' ? std::min(rest_.find('\n'), rest_.size()) : BlankBytes(rest_);
      if (bytes == 0) return;
      rest_.remove_prefix(bytes);
    }
  }

  size_t TokenBytes() const {
    if (IsDelimiter(rest_[0])) return 1;
    if (rest_[0] == '"') return StringBytes();
    size_t end = 1;
    while (end < rest_.size() && !IsDelimiter(rest_[end]) && BlankBytes(rest_.substr(end)) == 0) ++end;
    return end;
  }

  size_t StringBytes() const {
    for (size_t i = 1; i < rest_.size(); ++i) {
      if (rest_[i] == '"') return i + 1;
      if (rest_[i] != '\\') continue;
      ++i;
      if (i == rest_.size() || std::string_view("nt\\\"").find(rest_[i]) == std::string_view::npos) break;
    }
    return 0;
  }

  std::string_view rest_;
};

// The command of a top-level form, inside any `fail`s.
struct Command {
  // Its name, and then the first token of each of its first arguments.
  std::vector<std::string_view> words;
  bool within_fail = false;
  const char* end_of_form = nullptr;
};

// Reads on from a form's opening parenthesis. False if the form does not end.
bool ReadCommand(Tokens& tokens, Command& command) {
  command.words.clear();
  command.within_fail = false;
  uint64_t command_depth = 1;
  for (uint64_t depth = 1; depth > 0;) {
    const std::string_view token = tokens.Next();
    if (token.empty()) return false;
    if (token == ")") {
      if (depth-- == command_depth) command_depth = 0;
      command.end_of_form = token.end();
      continue;
    }
    if (depth == command_depth && token == "(" && command.words.size() == 1 && command.words[0] == "fail") {
      command.words.clear();
      command.within_fail = true;
      ++command_depth;
    } else if (depth == command_depth && command.words.size() <= kMostArguments) {
      command.words.push_back(token);
    }
    if (token == "(") ++depth;
  }
  return true;
}

void AddMentions(const Command& command, std::string_view form, std::vector<FileMention>& mentions) {
  const std::vector<std::string_view>& words = command.words;
  const auto add = [&](FileMention::Kind kind, std::string_view word) {
    if (!word.starts_with('"')) return;
    const std::string_view inner = word.substr(1, word.size() - 2);
    std::string path = absl::StrReplaceAll(inner, {{"\\n", "\n"}, {"\\t", "\t"}, {"\\\\", "\\"}, {"\\\"", "\""}});
    mentions.push_back({kind, std::move(path), command.within_fail, form});
  };
  if (words.size() < 2) return;
  if (words[0] == "include" && words.size() == 2 && !command.within_fail) add(FileMention::Kind::kInclude, words[1]);
  if (words[0] == "input" && words.size() == 3) add(FileMention::Kind::kInput, words[2]);
  if (words[0] == "output") add(FileMention::Kind::kOutput, words[1]);
  if (words[0] != "print-function" && words[0] != "print-stats") return;
  for (size_t i = 1; i + 1 < words.size(); ++i) {
    if (words[i] == ":file") add(FileMention::Kind::kPrint, words[i + 1]);
  }
}

TextPlace After(TextPlace place, std::string_view text) {
  for (const char byte : text) {
    if (byte == '\n') {
      place = {.line = place.line + 1};
    } else if ((byte & 0xC0) != 0x80) {
      ++place.column;
    }
  }
  return place;
}

void Locate(std::string_view program, std::vector<FileMention>& mentions) {
  TextPlace place;
  const char* counted = program.begin();
  for (FileMention& mention : mentions) {
    mention.begin = place = After(place, {counted, mention.form.begin()});
    mention.end = After(place, mention.form);
    counted = mention.form.begin();
  }
}

}  // namespace

std::vector<FileMention> FindFileMentions(std::string_view program) {
  std::vector<FileMention> mentions;
  Tokens tokens(program);
  Command command;
  for (std::string_view open = tokens.Next(); open == "(" && ReadCommand(tokens, command); open = tokens.Next()) {
    AddMentions(command, {open.begin(), command.end_of_form}, mentions);
  }
  Locate(program, mentions);
  return mentions;
}

}  // namespace knaster::formats
