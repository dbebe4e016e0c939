// The files of `input`, read and written.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/egglog/run/facts.h"
#include "server/egglog/run/load.h"
#include "server/egglog/run/printing.h"
#include "server/egglog/run/writer.h"
#include "server/egglog/syntax/input.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

using rules::Strings;

// A piece stays in a thread's cache from its reading to its packing.
constexpr size_t kBytesPerPiece = 1 << 17;
constexpr size_t kPiecesPerThread = 4;
constexpr size_t kStringsAhead = 8;

struct LoadedPiece : InputPiece {
  std::vector<Strings::Hashed> hashed;
  // By string. Those that the e-graph lacks are listed.
  std::vector<uint64_t> numbers;
  std::vector<uint32_t> missing;
  uint32_t wide = 0;
  std::vector<uint32_t> words;
};

// Threads read a wave of pieces and look their strings up. One thread then numbers the new strings in the order of the
// file, so that the numbers do not depend on the threads.
class FileLoader {
 public:
  FileLoader(Runtime& runtime, const Table& table, const Origin& file)
      : runtime_(runtime),
        types_(runtime.scope().SchemaOf(table).types),
        is_wide_(types_.size() > egraph::kMostFactColumns),
        strings_(*runtime.state().database().strings),
        reader_(file, types_),
        tuples_{is_wide_ ? 0 : Low(types_.size())},
        memory_(runtime.budget()) {}

  absl::Status Read(size_t bytes) {
    const Backend* host = runtime_.options().host;
    pieces_.resize(
        std::min(kPiecesPerThread * (host != nullptr ? host->traits().processors : 1), bytes / kBytesPerPiece + 1));
    for (;;) {
      size_t count = 0;
      while (count < pieces_.size() && !(pieces_[count].text = reader_.NextLines(kBytesPerPiece)).empty()) ++count;
      if (count == 0) return runtime_.device().status();
      KNASTER_RETURN_IF_ERROR(runtime_.Poll());
      KNASTER_RETURN_IF_ERROR(ReadWave(std::span(pieces_).first(count)));
    }
  }

  absl::Status AddTo(const Table& table, const Origin& command) {
    pieces_.clear();
    if (!is_wide_) return LoadTuples(runtime_, command, table, std::move(tuples_));
    return LoadWideRows(runtime_, command, table, wide_values_.size() / types_.size(),
                        [&](uint64_t row, uint32_t column) { return wide_values_[row * types_.size() + column]; });
  }

 private:
  void InParallel(std::span<LoadedPiece> wave, absl::FunctionRef<void(LoadedPiece&)> work) const {
    Backend* host = runtime_.options().host;
    if (host != nullptr && wave.size() > 1)
      return ForEachOnHost(*host, wave.size(), [&](uint64_t i) { work(wave[i]); });
    for (LoadedPiece& piece : wave) work(piece);
  }

  void LookUpStrings(LoadedPiece& piece) const {
    piece.hashed.clear();
    for (const std::string_view text : piece.strings) piece.hashed.emplace_back(text);
    piece.numbers.resize(piece.strings.size());
    piece.missing.clear();
    for (uint32_t i = 0; i < piece.hashed.size(); ++i) {
      if (i + kStringsAhead < piece.hashed.size()) strings_.Prefetch(piece.hashed[i + kStringsAhead]);
      const std::optional<uint64_t> number = strings_.Find(piece.hashed[i]);
      number.has_value() ? void(piece.numbers[i] = *number) : piece.missing.push_back(i);
    }
  }

  absl::Status InternMissing(LoadedPiece& piece) {
    for (size_t i = 0; i < piece.missing.size(); ++i) {
      if (i + kStringsAhead < piece.missing.size()) strings_.Prefetch(piece.hashed[piece.missing[i + kStringsAhead]]);
      KNASTER_ASSIGN_OR_RETURN(piece.numbers[piece.missing[i]], strings_.Intern(piece.hashed[piece.missing[i]]));
    }
    return absl::OkStatus();
  }

  // Gives the strings their numbers, and finds the columns that must be wide.
  void Resolve(LoadedPiece& piece) const {
    piece.wide = 0;
    for (size_t column = 0; column < types_.size(); ++column) {
      bool is_narrow = true;
      for (size_t i = column; i < piece.values.size(); i += types_.size()) {
        if (types_[column] == Type::kString) piece.values[i] = piece.numbers[piece.values[i]];
        is_narrow &= egraph::IsNarrow(piece.values[i]);
      }
      if (!is_narrow && !is_wide_) piece.wide |= 1U << column;
    }
  }

  void PackWords(LoadedPiece& piece) const {
    piece.words.resize(piece.rows * tuples_.stride());
    egraph::Tuples packed = tuples_.view();
    packed.words = piece.words.data();
    for (uint32_t i = 0; i < packed.columns; ++i) {
      const egraph::TupleColumn column = packed.Column(i);
      for (uint64_t row = 0; row < piece.rows; ++row) column.Set(row, piece.values[row * packed.columns + i]);
    }
  }

  absl::Status ReadWave(std::span<LoadedPiece> wave) {
    InParallel(wave, [&](LoadedPiece& piece) {
      reader_.Read(piece);
      LookUpStrings(piece);
    });
    for (LoadedPiece& piece : wave) {
      KNASTER_RETURN_IF_ERROR(piece.status);
      KNASTER_RETURN_IF_ERROR(InternMissing(piece));
    }
    InParallel(wave, [&](LoadedPiece& piece) { Resolve(piece); });
    AnyDevice& device = runtime_.device();
    for (const LoadedPiece& piece : wave) {
      On(device, [&](auto& own) { Widen(own, tuples_, piece.wide); });
      if (!is_wide_) continue;
      KNASTER_RETURN_IF_ERROR(memory_.Add(2 * piece.values.size() * sizeof(uint64_t)));
      wide_values_.insert(wide_values_.end(), piece.values.begin(), piece.values.end());
    }
    InParallel(wave, [&](LoadedPiece& piece) { PackWords(piece); });
    for (const LoadedPiece& piece : wave) {
      tuples_.Reserve(device, piece.rows);
      KNASTER_RETURN_IF_ERROR(device.status());
      device.Write<uint32_t>(piece.words, tuples_.end().words);
      tuples_.size += piece.rows;
    }
    return absl::OkStatus();
  }

  Runtime& runtime_;
  const std::vector<Type> types_;
  const bool is_wide_;
  Strings& strings_;
  InputReader reader_;
  std::vector<LoadedPiece> pieces_;
  egraph::TupleList tuples_;
  // In its place, for a table with more columns than a tuple can have.
  std::vector<uint64_t> wide_values_;
  Reservation memory_;
};

}  // namespace

absl::Status LoadFile(Runtime& runtime, const Origin& command, const Table& table, const Origin& file) {
  FileLoader loader(runtime, table, file);
  KNASTER_RETURN_IF_ERROR(loader.Read(file.text.size()));
  return loader.AddTo(table, command);
}

absl::Status WriteFacts(Runtime& runtime, const Tree& tree, const PrintFunction& print) {
  constexpr uint64_t kValuesPerRead = 1 << 16;
  KNASTER_ASSIGN_OR_RETURN(const Table* table, TableNamed(runtime.scope(), tree, print.table));
  const std::vector<Type> types = runtime.scope().SchemaOf(*table).types;
  if (types.empty() || std::ranges::count(types, Type::kClass) > 0) {
    return tree.Failed(print.table, "`input` reads only a table that has columns, and none of a declared sort");
  }
  const rules::Rule query = QueryOfRows(runtime.scope(), *table, table->kind == TableKind::kFunction);
  KNASTER_ASSIGN_OR_RETURN(const rules::Matches matches, runtime.Find(query, print.rows));
  std::vector<uint64_t> values;
  // Calls `visit(type, bits, ends_row)`.
  const auto for_each_value = [&](auto visit) -> absl::Status {
    for (uint64_t first = 0, column = 0; first < matches.values.size(); first += values.size()) {
      values.resize(std::min(kValuesPerRead, matches.values.size() - first));
      runtime.device().Read(matches.values.data() + first, std::span(values));
      KNASTER_RETURN_IF_ERROR(runtime.device().status());
      for (const uint64_t bits : values) {
        const Type type = types[column];
        column = column + 1 == types.size() ? 0 : column + 1;
        if (!visit(type, bits, column == 0)) return absl::OkStatus();
      }
    }
    return absl::OkStatus();
  };
  const Strings& strings = *matches.strings;
  // Before any of the file is replaced.
  std::optional<std::string_view> bad;
  if (std::ranges::count(types, Type::kString) > 0) {
    KNASTER_RETURN_IF_ERROR(for_each_value([&](Type type, uint64_t bits, bool /*ends_row*/) {
      if (type == Type::kString && !ReadsBack(strings[bits])) bad = strings[bits];
      return !bad.has_value();
    }));
  }
  if (bad.has_value()) {
    return tree.Failed(print.table,
                       absl::StrCat("`input` could not read the string ", server::Quote(*bad),
                                    " back, for its tab, its line end or the white space around it; use :mode csv"));
  }
  Writer writer(runtime, print.file, !print.file.empty());
  KNASTER_RETURN_IF_ERROR(for_each_value([&](Type type, uint64_t bits, bool ends_row) {
    if (type == Type::kI64) {
      writer.Write(absl::AlphaNum(static_cast<int64_t>(bits)).Piece());
    } else {
      type == Type::kString ? writer.Write(strings[bits]) : writer.Write(LiteralText({type, bits}, nullptr));
    }
    writer.Write(ends_row ? "\n" : "\t");
    return writer.ok();
  }));
  return writer.Finish();
}

}  // namespace knaster::egglog
