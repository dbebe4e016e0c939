// A list of names as two sections: `name` has the full pages, which a longer list has too, and `name`.tail the rest.
#pragma once

#include <string>
#include <string_view>

#include "kernels/device/device.h"
#include "server/catalog/name_table.h"
#include "server/storage/sections.h"

namespace knaster::server {

// With `only_grew`, the writer's previous version has the beginning of this table, which is then not read again.
void WriteNames(AnyDevice& device, storage::SectionWriter& writer, std::string_view name, const NameTable& table,
                bool only_grew = false);

// For the ids from 0 to `count`.
void WriteNames(AnyDevice& device, storage::SectionWriter& writer, std::string_view name, uint32_t count,
                absl::FunctionRef<std::string(uint32_t id)> name_of);

// For a list whose ids must count from 0. Returns its length. INVALID_ARGUMENT from `add` becomes DATA_LOSS.
absl::StatusOr<uint64_t> ReadNames(AnyDevice& device, const storage::SectionReader& reader, std::string_view name,
                                   absl::FunctionRef<absl::Status(std::string_view)> add);

absl::Status ReadNames(AnyDevice& device, const storage::SectionReader& reader, std::string_view name,
                       NameTable& table);

// The same with any ids below `id_end`.
absl::Status ReadSparseNames(AnyDevice& device, const storage::SectionReader& reader, std::string_view name,
                             uint64_t id_end, NameTable& table);

// DATA_LOSS unless the section had no names, or one for each of `expected` things.
absl::Status CheckNoneOrAll(std::string_view name, uint64_t count, uint64_t expected);

}  // namespace knaster::server
