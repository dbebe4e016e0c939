#include "kernels/rules/strings.h"

#include <charconv>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/bitset.h"

namespace knaster::rules {
namespace {

// A string's view, and its entry in the index.
constexpr uint64_t kBytesPerString = 64;

}  // namespace

absl::Status Strings::CheckLength(uint64_t bytes) {
  if (bytes <= kLongest) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("a string would have ", bytes, " bytes, but at most ", kLongest, " are allowed"));
}

std::optional<uint64_t> Strings::Find(const Hashed& text) const {
  for (const Strings* table = this; table != nullptr; table = table->base_) {
    if (const auto found = table->numbers_.find(text); found != table->numbers_.end())
      return table->first_ + found->number;
  }
  return std::nullopt;
}

std::string_view Strings::Keep(std::string_view text) {
  constexpr uint64_t kLongestBlock = 1 << 24;
  if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < text.size()) {
    blocks_.emplace_back().reserve(std::max(text.size(), std::min(bytes_ / 8, kLongestBlock)));
  }
  Array<char>& block = blocks_.back();
  block.insert(block.end(), text.begin(), text.end());
  return {block.data() + block.size() - text.size(), text.size()};
}

absl::StatusOr<uint64_t> Strings::Intern(const Hashed& text) {
  if (const std::optional<uint64_t> known = Find(text)) return *known;
  KNASTER_RETURN_IF_ERROR(CheckLength(text.text.size()));
  if (texts_.size() == UINT32_MAX) return absl::ResourceExhaustedError("an e-graph has at most 4294967295 strings");
  const uint64_t bytes = bytes_ + text.text.size() + kBytesPerString;
  // In steps, since every charge takes the budget's lock.
  if (bytes > memory_.bytes()) KNASTER_RETURN_IF_ERROR(memory_.Add(bytes + bytes / 64 - memory_.bytes()));
  bytes_ = bytes;
  texts_.push_back(Keep(text.text));
  numbers_.insert({text.hash, Low(texts_.size() - 1)});
  return size() - 1;
}

bool Strings::Are(std::span<const uint64_t> numbers, std::span<const std::string> texts) const {
  return std::ranges::equal(numbers, texts, [&](uint64_t number, const std::string& text) {
    return number < size() && (*this)[number] == text;
  });
}

std::vector<std::string> Strings::Truncate(uint64_t size) {
  std::vector<std::string> taken(texts_.begin() + static_cast<ptrdiff_t>(std::min(size, texts_.size())), texts_.end());
  for (; texts_.size() > size; texts_.pop_back()) {
    const std::string_view text = texts_.back();
    numbers_.erase(Hashed(text));
    bytes_ -= text.size() + kBytesPerString;
    if (text.empty()) continue;
    while (blocks_.back().empty()) blocks_.pop_back();
    blocks_.back().resize(blocks_.back().size() - text.size());
  }
  return taken;
}

void Strings::KeepOnly(std::span<const uint32_t> bits) {
  const std::vector<std::string> all = Truncate(0);
  numbers_.rehash(0);
  blocks_.clear();
  texts_.shrink_to_fit();
  for (uint64_t number = 0; number < all.size(); ++number) {
    if (HasBit(bits.data(), number)) Intern(all[number]).IgnoreError();
  }
  Trim();
}

absl::StatusOr<std::unique_ptr<Strings>> Strings::Clone() const {
  auto copy = std::make_unique<Strings>(memory_.budget());
  KNASTER_RETURN_IF_ERROR(copy->memory_.Add(memory_.bytes()));
  copy->numbers_.reserve(texts_.size());
  for (const std::string_view text : texts_) KNASTER_RETURN_IF_ERROR(copy->Intern(text).status());
  return copy;
}

std::string FormatFloat(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-inf" : "inf";
  // Fixed notation alone would spell out the exact value of a large number, and not pad its shortest digits.
  std::array<char, 32> buffer{};
  const std::string_view shortest(
      buffer.data(), std::to_chars(buffer.begin(), buffer.end(), std::fabs(value), std::chars_format::scientific).ptr);
  const size_t mark = shortest.find('e');
  std::string digits(shortest.substr(0, mark));
  std::erase(digits, '.');
  const int whole_digits = std::stoi(std::string(shortest.substr(mark + 1))) + 1;
  if (whole_digits <= 0) digits.insert(0, 1 - whole_digits, '0');
  const size_t point = std::max(whole_digits, 1);
  if (digits.size() <= point) digits.resize(point + 1, '0');
  return absl::StrCat(std::signbit(value) ? "-" : "", digits.substr(0, point), ".", digits.substr(point));
}

}  // namespace knaster::rules
