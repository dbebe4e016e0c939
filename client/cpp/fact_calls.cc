// Client's calls that move a table's rows as columns.
#include <algorithm>
#include <bit>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/saturation_wire.h"
#include "client/cpp/wire.h"
#include "knaster/v1/saturation.pb.h"

namespace knaster::client {
namespace {

// Fills a request's `types`, `values` and `strings`. The columns must outlive the call.
class FactEncoder {
 public:
  explicit FactEncoder(v1::UploadFactsRequest& request) : request_(request) {}

  void operator()(Borrowed<uint32_t> classes) {
    AddCopy(v1::VALUE_TYPE_CLASS, std::vector<uint64_t>(classes.begin(), classes.end()));
  }
  void operator()(Units units) { AddCopy(v1::VALUE_TYPE_UNIT, std::vector<uint64_t>(units.count)); }
  void operator()(Borrowed<uint8_t> flags) {
    AddCopy(v1::VALUE_TYPE_BOOL, std::vector<uint64_t>(flags.begin(), flags.end()));
  }
  void operator()(Borrowed<int64_t> numbers) { Add(v1::VALUE_TYPE_I64, BorrowColumn(numbers)); }
  void operator()(Borrowed<double> numbers) { Add(v1::VALUE_TYPE_F64, BorrowColumn(numbers)); }
  void operator()(Borrowed<std::string> texts) {
    std::vector<uint64_t> cells;
    cells.reserve(texts.size());
    for (const std::string& text : texts) {
      const auto [entry, is_new] = places_.try_emplace(text, places_.size());
      if (is_new) request_.add_strings(text);
      cells.push_back(entry->second);
    }
    AddCopy(v1::VALUE_TYPE_STRING, std::move(cells));
  }

  void Finish() { request_.set_values(values_); }

 private:
  void Add(v1::ValueType type, absl::Cord cells) {
    request_.add_types(type);
    values_.Append(std::move(cells));
  }

  void AddCopy(v1::ValueType type, std::vector<uint64_t> cells) {
    const std::string_view bytes(reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(uint64_t));
    Add(type, absl::MakeCordFromExternal(bytes, [owned = std::move(cells)] {}));
  }

  v1::UploadFactsRequest& request_;
  absl::Cord values_;
  absl::flat_hash_map<std::string_view, uint64_t> places_;
};

absl::StatusOr<uint64_t> RowsOf(absl::Span<const FactColumnView> columns, std::optional<uint64_t> rows) {
  for (size_t i = 0; i < columns.size(); ++i) {
    const size_t size = std::visit([](const auto& values) { return values.size(); }, columns[i]);
    if (!rows.has_value()) rows = size;
    if (size != *rows) {
      return absl::InvalidArgumentError(
          absl::StrCat("columns[", i, "] has the length ", size, ", but must have ", *rows));
    }
  }
  return rows.value_or(0);
}

template <typename T>
FactColumn ColumnOfCells(Borrowed<uint64_t> cells) {
  std::vector<T> values(cells.size());
  std::ranges::transform(cells, values.begin(), [](uint64_t bits) {
    if constexpr (sizeof(T) == sizeof(bits)) {
      return std::bit_cast<T>(bits);
    } else {
      return static_cast<T>(bits);
    }
  });
  return values;
}

absl::StatusOr<FactColumn> StringsOfCells(Borrowed<uint64_t> cells, const wire::Strings& strings) {
  std::vector<std::string> texts;
  texts.reserve(cells.size());
  for (const uint64_t place : cells) {
    if (place >= static_cast<uint64_t>(strings.size())) return absl::DataLossError("the reply lacks a string");
    texts.push_back(strings[static_cast<int>(place)]);
  }
  return FactColumn(std::move(texts));
}

absl::StatusOr<FactColumn> DecodeFactColumn(const v1::MatchColumn& column, Borrowed<uint64_t> cells,
                                            const wire::Strings& strings) {
  switch (column.type()) {
    case v1::VALUE_TYPE_CLASS:
      return ColumnOfCells<uint32_t>(cells);
    case v1::VALUE_TYPE_UNIT:
      return FactColumn(Units{cells.size()});
    case v1::VALUE_TYPE_BOOL:
      return ColumnOfCells<uint8_t>(cells);
    case v1::VALUE_TYPE_F64:
      return ColumnOfCells<double>(cells);
    case v1::VALUE_TYPE_STRING:
      return StringsOfCells(cells, strings);
    default:
      // An i64, or the bits of a type of a later release.
      return ColumnOfCells<int64_t>(cells);
  }
}

}  // namespace

absl::StatusOr<ImageResult> Client::UploadFacts(std::string_view name, std::string_view table,
                                                absl::Span<const FactColumnView> columns,
                                                const UploadFactsOptions& options) const {
  KNASTER_ASSIGN_OR_RETURN(const uint64_t rows, RowsOf(columns, options.rows));
  v1::UploadFactsRequest request;
  request.set_table(table);
  request.set_rows(rows);
  FactEncoder encoder(request);
  for (const FactColumnView& column : columns) std::visit(encoder, column);
  encoder.Finish();
  return wire::CallChange<v1::UploadFactsResponse>(connection_, "/knaster.v1.SaturationService/UploadFacts", name,
                                                   std::move(request), {options.change, options.call});
}

absl::StatusOr<DownloadFactsResult> Client::DownloadFacts(std::string_view name, std::string_view table,
                                                          const CallOptions& options) const {
  v1::DownloadFactsRequest request;
  request.set_name(name);
  request.set_table(table);
  std::vector<uint64_t> cells;
  v1::DownloadFactsResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.SaturationService/DownloadFacts", std::move(request),
                                   reply, options, {wire::SinkInto("values", cells)}));
  DownloadFactsResult result;
  wire::DecodeImageResult(reply, result);
  result.rows = reply.rows();
  const size_t width = reply.columns().size();
  // By division, since the product could wrap.
  if (width == 0 ? !cells.empty() : cells.size() % width != 0 || cells.size() / width != result.rows) {
    return absl::DataLossError(absl::StrCat("the reply has ", cells.size(), " values for ", result.rows, " rows"));
  }
  for (const v1::MatchColumn& column : reply.columns()) {
    const auto own = Borrowed<uint64_t>(cells).subspan(result.columns.size() * result.rows, result.rows);
    KNASTER_ASSIGN_OR_RETURN(result.values.emplace_back(), DecodeFactColumn(column, own, reply.strings()));
    result.columns.push_back(wire::Decode(column));
  }
  return result;
}

}  // namespace knaster::client
