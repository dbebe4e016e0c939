#include "bench/workloads/folder.h"

#include <fstream>
#include <system_error>

#include "absl/log/check.h"

namespace knaster::bench {

void Folder::WriteText(std::string_view name, std::string_view text) const {
  WriteBytes(name, std::as_bytes(std::span(text)));
}

std::string Folder::ReadText(std::string_view name) const {
  std::string text(SizeOf(name), '\0');
  ReadBytes(name, std::as_writable_bytes(std::span(text)));
  return text;
}

void Folder::WriteExpected(const std::vector<Digest>& answers) const {
  std::string lines;
  for (const Digest& answer : answers) lines += answer.Hex() + "\n";
  WriteText("expected", lines);
}

size_t Folder::SizeOf(std::string_view column) const {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path_ / column, error);
  QCHECK(!error) << path_ / column << ": " << error.message();
  return size;
}

void Folder::WriteBytes(std::string_view column, std::span<const std::byte> bytes) const {
  std::ofstream file(path_ / column, std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  file.close();
  QCHECK(file.good()) << "cannot write " << path_ / column;
}

void Folder::ReadBytes(std::string_view column, std::span<std::byte> bytes) const {
  std::ifstream file(path_ / column, std::ios::binary);
  file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  QCHECK(file.good()) << "cannot read " << path_ / column;
}

}  // namespace knaster::bench
