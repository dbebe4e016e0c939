#include "server/egglog/syntax/reader.h"

#include "absl/strings/ascii.h"
#include "base/status_macros.h"
#include "server/egglog/syntax/characters.h"

namespace knaster::egglog {
namespace {

constexpr uint64_t kItemsPerCharge = 256;

bool MayBeNumber(std::string_view word) {
  return absl::ascii_isdigit(word[0]) || word[0] == '-' || word[0] == '+' || word[0] == '.' || word == "NaN" ||
         word == "inf";
}

std::optional<char> Unescape(char letter) {
  if (letter == 'n') return '\n';
  if (letter == 't') return '\t';
  if (letter == '\\' || letter == '"') return letter;
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Origin> CheckedText(std::string_view file, uint32_t line, uint32_t column, std::string_view text) {
  const Origin origin = {file, std::max(line, 1U), std::max(column, 1U), WithoutByteOrderMark(text)};
  if (origin.text.size() > INT32_MAX) return origin.Invalid({}, "the text has 2 GiB or more; split it");
  const auto valid = static_cast<uint32_t>(std::min(ValidLength(origin.text), origin.text.find('\0')));
  if (valid < origin.text.size()) return origin.Invalid({valid, valid}, "this is not UTF-8 text; save it as that");
  return origin;
}

absl::StatusOr<Reader> Reader::Open(const Source& source, MemoryBudget& budget) {
  KNASTER_ASSIGN_OR_RETURN(const Origin text,
                           CheckedText(source.start.file, source.start.line, source.start.column, source.text));
  return Reader(text, budget);
}

absl::StatusOr<bool> Reader::Next(Tree& tree) {
  Begin(tree);
  if (rest_.text.empty()) return false;
  KNASTER_RETURN_IF_ERROR(ReadExpression(tree));
  tree.origin.text = rest_.text.substr(0, at_);
  return true;
}

absl::Status Reader::Rest(Tree& tree) {
  for (Begin(tree); at_ < rest_.text.size(); SkipSpace()) KNASTER_RETURN_IF_ERROR(ReadExpression(tree));
  tree.Add(tree.MakeList(rest_.whole(), finished_));
  return absl::OkStatus();
}

void Reader::Begin(Tree& tree) {
  SkipSpace();
  rest_ = rest_.From(std::exchange(at_, 0));
  finished_.clear();
  tree.origin = rest_;
  tree.items.clear();
  tree.members.clear();
  tree.unescaped.clear();
}

void Reader::SkipSpace() {
  const std::string_view text = rest_.text;
  while (at_ < text.size()) {
    if (text[at_] == ' ') {
      ++at_;
    } else if (text[at_] == ';') {
      while (at_ < text.size() && text[at_] != '\n' && text[at_] != '\r') ++at_;
    } else {
      const size_t length = SpaceLength(text.substr(at_));
      if (length == 0) return;
      at_ += length;
    }
  }
}

absl::Status Reader::ReadExpression(Tree& tree) {
  do {
    SkipSpace();
    if (at_ == rest_.text.size()) return rest_.Invalid({open_.back().begin, at_}, "this parenthesis is never closed");
    if ((tree.items.size() + open_.size()) * kBytesPerItem >= memory_.bytes()) {
      KNASTER_RETURN_IF_ERROR(memory_.Add(kItemsPerCharge * kBytesPerItem));
    }
    Item item;
    switch (rest_.text[at_]) {
      case '(':
        open_.push_back({at_++, static_cast<uint32_t>(finished_.size())});
        continue;
      case ')':
        if (open_.empty()) return rest_.Invalid({at_, at_ + 1}, "this parenthesis closes nothing");
        item = tree.MakeList({open_.back().begin, ++at_}, std::span(finished_).subspan(open_.back().first));
        finished_.resize(open_.back().first);
        open_.pop_back();
        break;
      case '"': {
        KNASTER_ASSIGN_OR_RETURN(item, ReadString(tree));
        break;
      }
      default:
        item = ReadWord();
    }
    finished_.push_back(tree.Add(item));
  } while (!open_.empty());
  return absl::OkStatus();
}

absl::StatusOr<Item> Reader::ReadString(Tree& tree) {
  const std::string_view text = rest_.text;
  const uint32_t begin = at_++;
  std::string* unescaped = nullptr;
  for (; at_ < text.size() && text[at_] != '"'; ++at_) {
    char byte = text[at_];
    if (byte == '\\' && at_ + 1 < text.size()) {
      if (unescaped == nullptr) unescaped = &tree.unescaped.emplace_front(text.substr(begin + 1, at_ - begin - 1));
      const std::optional<char> meant = Unescape(text[++at_]);
      if (!meant.has_value()) {
        uint32_t end = at_ + 1;
        while (end < text.size() && ContinuesCharacter(text[end])) ++end;
        return rest_.Invalid({at_ - 1, end}, R"(the only escapes in a string are \n, \t, \\ and \")");
      }
      byte = *meant;
    }
    if (unescaped != nullptr) *unescaped += byte;
  }
  if (at_ == text.size()) return rest_.Invalid({begin, at_}, "this string is never closed");
  ++at_;
  return Item{.kind = Item::Kind::kLiteral,
              .type = Type::kString,
              .span = {begin, at_},
              .text = unescaped != nullptr ? std::string_view(*unescaped) : text.substr(begin + 1, at_ - begin - 2)};
}

Item Reader::ReadWord() {
  const std::string_view text = rest_.text;
  const uint32_t begin = at_;
  for (; at_ < text.size(); ++at_) {
    const char byte = text[at_];
    if (byte == '(' || byte == ')' || byte == ';') break;
    if (!absl::ascii_isgraph(byte) && SpaceLength(text.substr(at_)) > 0) break;
  }
  const std::string_view word = text.substr(begin, at_ - begin);
  const auto literal = [&](Type type, uint64_t bits) {
    return Item{.kind = Item::Kind::kLiteral, .type = type, .span = {begin, at_}, .text = word, .bits = bits};
  };
  if (word == "true" || word == "false") return literal(Type::kBool, word == "true" ? 1 : 0);
  if (MayBeNumber(word)) {
    if (const std::optional<int64_t> integer = ParseInteger(word)) return literal(Type::kI64, *integer);
    if (const std::optional<double> real = ParseFloat(word)) return literal(Type::kF64, egraph::BitsOf(*real));
  }
  return {.kind = Item::Kind::kSymbol, .span = {begin, at_}, .text = word};
}

}  // namespace knaster::egglog
