// Finds the commands of an egglog program that name files. It checks nothing, since the daemon parses the program.
// Internal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace knaster::formats {

// Both count from 1, and a column counts characters.
struct TextPlace {
  uint32_t line = 1;
  uint32_t column = 1;
};

struct FileMention {
  // kPrint is the `:file` of a command that prints.
  enum class Kind : uint8_t { kInclude, kInput, kOutput, kPrint };

  Kind kind;
  // With its escapes undone.
  std::string path;
  bool within_fail = false;
  // The whole top-level form, and where it begins and ends.
  std::string_view form;
  TextPlace begin;
  TextPlace end;
};

// In order, up to the first top-level text that is not a closed list of well-formed tokens.
std::vector<FileMention> FindFileMentions(std::string_view program);

}  // namespace knaster::formats
