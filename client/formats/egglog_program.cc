#include "client/formats/egglog_program.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "client/formats/csv.h"
#include "client/formats/egglog_scan.h"
#include "client/formats/input.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

namespace fs = std::filesystem;
using Kind = FileMention::Kind;

absl::Status CheckLines(const Input& input) {
  if (IsText(input.text())) return absl::OkStatus();
  Lines lines(input.text());
  while (const auto line = lines.Next()) KNASTER_RETURN_IF_ERROR(input.CheckText(*line, line->begin()));
  return absl::OkStatus();
}

// With LF for every line's end. egglog ends a comment only there, and would drop the rest of a file that uses CR.
absl::StatusOr<std::string> TextOf(const Input& input) {
  KNASTER_RETURN_IF_ERROR(CheckLines(input));
  return absl::StrReplaceAll(input.text(), {{"\r\n", "\n"}, {"\r", "\n"}});
}

// Within a program, `-` is a file like any other.
std::string PlainPath(const std::string& path) { return path == "-" ? "./-" : path; }

// Equal for all paths that lead to one file.
std::string Identity(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved.string();
}

absl::Status CheckWritable(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return absl::ErrnoToStatus(EISDIR, path);
  const bool is_new = !fs::exists(path, error) && fs::path(path).has_filename();
  const fs::path place = is_new ? fs::path(path).replace_filename(".") : fs::path(path);
  return access(place.c_str(), W_OK) == 0 ? absl::OkStatus() : absl::ErrnoToStatus(errno, path);
}

struct File {
  std::string name;
  std::string text;
  std::vector<FileMention> mentions;
  bool being_included = false;
};

absl::Status ErrorAt(const File& file, const FileMention& mention, std::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat(file.name, ":", mention.begin.line, ":", mention.begin.column, ": ",
                                                 cause, ": ", Abridged(mention.form)));
}

class Loader {
 public:
  explicit Loader(const std::string& fact_directory) : fact_directory_(fact_directory) {}

  absl::Status Add(const std::string& path) {
    KNASTER_ASSIGN_OR_RETURN(File * file, Load(path));
    Enter(*file);
    while (!open_.empty()) KNASTER_RETURN_IF_ERROR(Advance());
    return absl::OkStatus();
  }

  LoadedProgram Finish() && {
    for (const Piece& piece : pieces_) {
      loaded_.program.sources.push_back(
          {piece.file->name, piece.begin.line, piece.begin.column, std::string(piece.text)});
    }
    return std::move(loaded_);
  }

 private:
  // Text between includes.
  struct Piece {
    const File* file;
    TextPlace begin;
    std::string_view text;
  };

  struct OpenFile {
    File* file;
    // What is in no piece yet.
    Piece rest;
    size_t next_mention = 0;
  };

  absl::StatusOr<File*> Load(const std::string& path) {
    const std::string identity = path == "-" ? path : Identity(path);
    if (written_.contains(identity)) return WrittenEarlier(path);
    if (const auto known = files_.find(identity); known != files_.end()) return &known->second;
    KNASTER_ASSIGN_OR_RETURN(const Input input, Input::Read(path));
    KNASTER_ASSIGN_OR_RETURN(std::string text, TextOf(input));
    File& file = files_[identity];
    file.name = IsUtf8(input.name()) ? input.name() : absl::CHexEscape(input.name());
    file.text = std::move(text);
    file.mentions = FindFileMentions(file.text);
    return &file;
  }

  static absl::Status WrittenEarlier(const std::string& path) {
    return absl::InvalidArgumentError(absl::StrCat(
        path, ": the program writes it earlier, but all files are read before it starts, so run it in two parts"));
  }

  void Enter(File& file) {
    file.being_included = true;
    open_.push_back({.file = &file, .rest = {.file = &file, .text = file.text}});
  }

  absl::Status Advance() {
    OpenFile& top = open_.back();
    File& file = *top.file;
    if (top.next_mention == file.mentions.size()) {
      pieces_.push_back(top.rest);
      file.being_included = false;
      open_.pop_back();
      return absl::OkStatus();
    }
    const FileMention& mention = file.mentions[top.next_mention++];
    if (mention.kind == Kind::kInclude) {
      pieces_.push_back({&file, top.rest.begin, {top.rest.text.begin(), mention.form.begin()}});
      top.rest = {&file, mention.end, {mention.form.end(), top.rest.text.end()}};
    }
    const absl::Status status = Follow(mention);
    // The daemon fails such a command for want of its file, as the program expects.
    const bool expected = mention.within_fail && mention.kind == Kind::kInput && absl::IsNotFound(status);
    return status.ok() || expected ? absl::OkStatus() : ErrorAt(file, mention, status.message());
  }

  absl::Status Follow(const FileMention& mention) {
    const bool is_fact = mention.kind == Kind::kInput || mention.kind == Kind::kOutput;
    if (mention.path.empty()) return absl::NotFoundError("the file's name is empty");
    const std::string path = PlainPath(is_fact ? (fs::path(fact_directory_) / mention.path).string() : mention.path);
    if (mention.kind == Kind::kInclude) return Include(path);
    if (mention.kind == Kind::kInput) return Explained("cannot read ", path, ReadInput(mention.path, path));
    return AllowWriting(mention, path);
  }

  static absl::Status Explained(std::string_view what, const std::string& path, const absl::Status& status) {
    if (status.ok()) return status;
    const bool misplaced = absl::IsNotFound(status) && fs::path(path).is_relative();
    return {status.code(),
            absl::StrCat(what, status.message(), misplaced ? " (paths begin at the working directory)" : "")};
  }

  absl::Status Include(const std::string& path) {
    const absl::StatusOr<File*> loaded = Load(path);
    if (!loaded.ok()) return Explained("cannot include ", path, loaded.status());
    File& file = **loaded;
    if (file.being_included) return absl::InvalidArgumentError(absl::StrCat("the includes form a cycle", Cycle(file)));
    if (++includes_ > kMostIncludes) {
      return absl::InvalidArgumentError(absl::StrCat("a program may have at most ", kMostIncludes, " includes"));
    }
    included_bytes_ += file.text.size();
    if (included_bytes_ > kMostProgramBytes) {
      return absl::InvalidArgumentError(absl::StrCat("a program may include at most ", kMostProgramBytes, " bytes"));
    }
    Enter(file);
    return absl::OkStatus();
  }

  // As in " (a -> b -> a)".
  std::string Cycle(const File& first) const {
    std::string cycle = " (";
    for (auto link = std::ranges::find(open_, &first, &OpenFile::file); link != open_.end(); ++link) {
      absl::StrAppend(&cycle, link->file->name, " -> ");
    }
    return absl::StrCat(cycle, first.name, ")");
  }

  absl::Status ReadInput(const std::string& name, const std::string& path) {
    if (!written_.empty() && written_.contains(Identity(path))) return WrittenEarlier(path);
    if (loaded_.program.files.contains(name)) return absl::OkStatus();
    KNASTER_ASSIGN_OR_RETURN(const Input input, Input::Read(path));
    KNASTER_RETURN_IF_ERROR(CheckLines(input));
    loaded_.program.files[name] = IsCsvPath(path) ? UnescapeFormulas(input.text()) : std::string(input.text());
    return absl::OkStatus();
  }

  // Checked now, so that a long run is not made in vain.
  absl::Status AllowWriting(const FileMention& mention, const std::string& path) {
    const auto [entry, is_new] = loaded_.destinations.try_emplace(mention.path, path);
    entry->second.may_replace |= mention.kind == Kind::kPrint;
    if (entry->second.path != path) {
      return absl::InvalidArgumentError(
          "with a fact directory, this name stands for one file in output and another in :file");
    }
    if (!is_new) return absl::OkStatus();
    written_.insert(Identity(path));
    return mention.within_fail ? absl::OkStatus() : Explained("cannot write ", path, CheckWritable(path));
  }

  const std::string& fact_directory_;
  // Both by Identity.
  absl::node_hash_map<std::string, File> files_;
  absl::flat_hash_set<std::string> written_;
  std::vector<OpenFile> open_;
  std::vector<Piece> pieces_;
  uint64_t includes_ = 0;
  uint64_t included_bytes_ = 0;
  LoadedProgram loaded_;
};

}  // namespace

absl::StatusOr<LoadedProgram> ReadEgglogProgram(absl::Span<const std::string> paths,
                                                const std::string& fact_directory) {
  Loader loader(fact_directory);
  for (const std::string& path : paths) KNASTER_RETURN_IF_ERROR(loader.Add(path));
  return std::move(loader).Finish();
}

}  // namespace knaster::formats
