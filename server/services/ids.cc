#include "server/services/ids.h"

#include "absl/strings/numbers.h"
#include "server/text/quote.h"

namespace knaster::server {

std::optional<uint32_t> IdOf(const Spelling& spelling, std::string_view name) {
  if (const std::optional<uint32_t> id = spelling.names != nullptr ? spelling.names->IdOf(name) : std::nullopt)
    return id;
  uint64_t number = 0;
  if (!absl::SimpleAtoi(name.substr(0, name.find('\'')), &number)) return std::nullopt;
  const auto id = static_cast<uint32_t>(number - spelling.first_number.value_or(0));
  return spelling.NameOf(id) == name ? std::optional(id) : std::nullopt;
}

absl::StatusOr<Buffer<uint32_t>> TakeIds(Call& call, const v1::Ids& ids, const std::string& path,
                                         const Naming& naming) {
  Buffer<uint32_t> packed = call.columns().Take<uint32_t>(path + ".packed");
  if (int{!packed.empty()} + int{!ids.values().empty()} + int{!ids.names().empty()} > 1) {
    return absl::InvalidArgumentError(absl::StrCat(path, " sets more than one of packed, values and names"));
  }
  if (!ids.values().empty()) packed = call.device().Upload(std::span(ids.values().data(), ids.values().size()));
  if (!ids.names().empty()) {
    std::vector<uint32_t> resolved;
    resolved.reserve(ids.names().size());
    for (const std::string& name : ids.names()) {
      std::optional<uint32_t> id = IdOf(naming.spelling, name);
      if (!id.has_value() && naming.alias) id = naming.alias(name);
      if (!id.has_value() || *id >= naming.end) {
        return absl::NotFoundError(
            absl::StrCat(path, ".names[", resolved.size(), "]: there is no ", naming.noun, " ", Quote(name)));
      }
      resolved.push_back(*id);
    }
    packed = call.device().Upload<uint32_t>(resolved);
  }
  KNASTER_RETURN_IF_ERROR(call.device().status());
  return packed;
}

absl::Status CheckFormat(v1::IdFormat format) {
  if (v1::IdFormat_IsValid(format)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("id_format is ", static_cast<int>(format), ", which is no IdFormat"));
}

void AddIds(Call& call, const std::string& path, SharedBytes ids, v1::IdFormat format, const Spelling& spelling) {
  if (format == v1::ID_FORMAT_NAMES) return call.reply().AddNames(path + ".names", std::move(ids), spelling);
  if (format == v1::ID_FORMAT_VALUES) return call.reply().AddValues(path + ".values", std::move(ids));
  call.reply().AddColumn(path + ".packed", std::move(ids));
}

absl::Status AtEntry(std::string_view path, uint64_t index, const absl::Status& status) {
  return {status.code(), absl::StrCat(path, "[", index, "]: ", status.message())};
}

absl::Status AddNames(NameTable& table, const Strings& names, const std::string& path,
                      absl::FunctionRef<uint32_t(uint32_t)> id_of) {
  const auto name_at = [&](size_t i) { return NameTable::IdAndName(id_of(i), names[static_cast<int>(i)]); };
  size_t added = 0;
  const absl::Status status = table.AddAll(names.size(), name_at, added);
  return status.ok() ? status : AtEntry(path, added, status);
}

absl::Status CheckExactlyOnePer(const char* noun, uint64_t expected, uint64_t size, const std::string& path) {
  if (size == expected) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(path, " has ", size, " entries, but needs one a ", noun, ": ", expected));
}

absl::Status CheckOnePer(const char* noun, uint64_t expected, uint64_t size, const std::string& path) {
  return size == 0 ? absl::OkStatus() : CheckExactlyOnePer(noun, expected, size, path);
}

}  // namespace knaster::server
