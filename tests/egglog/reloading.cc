#include "tests/egglog/reloading.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/codec/egraph_arrays.h"
#include "server/codec/stored_state.h"

namespace knaster::egglog {
namespace {

constexpr std::string_view kArrays = "egraph.";

class Writer final : public storage::SectionWriter {
 public:
  void Begin(std::string_view name) override {
    const auto [section, is_new] = sections.try_emplace(std::string(name));
    CHECK(is_new) << name;
    current_ = &section->second;
  }

  void AddPage(std::string_view bytes) override {
    CHECK(!bytes.empty() && bytes.size() <= storage::kMostPageBytes);
    *current_ += bytes;
  }

  bool KeepPages(uint64_t /*count*/) override { return false; }
  const absl::Status& status() const override { return status_; }

  Sections sections;

 private:
  std::string* current_ = nullptr;
  absl::Status status_;
};

class Reader final : public storage::SectionReader {
 public:
  explicit Reader(const Sections& sections) : sections_(sections) {}

  uint64_t SizeOf(std::string_view name) const override { return BytesOf(name).size(); }

  // In pieces that end within entries and records.
  absl::Status Read(std::string_view name, absl::FunctionRef<absl::Status(std::string_view)> consume) const override {
    const std::string_view bytes = BytesOf(name);
    const size_t piece = std::min<size_t>(bytes.size() / 3 + 1, 1000003);
    for (size_t at = 0; at < bytes.size(); at += piece) KNASTER_RETURN_IF_ERROR(consume(bytes.substr(at, piece)));
    return absl::OkStatus();
  }

 private:
  std::string_view BytesOf(std::string_view name) const {
    const auto found = sections_.find(name);
    return found == sections_.end() ? std::string_view() : found->second;
  }

  const Sections& sections_;
};

absl::StatusOr<History::Copy> Load(const Sections& sections, const Workspace& workspace, MemoryBudget& host_budget) {
  const auto op_of_name = [&](std::string_view name) { return workspace.names.OpOf(name); };
  return RestoreState(*workspace.device, host_budget, kArrays, op_of_name, Reader(sections));
}

// All that a request tells, but for times.
std::string Transcript(Workspace& workspace, std::span<const Source> commands, Options options) {
  std::string text;
  options.on_output = [&](const Output& output) {
    absl::StrAppend(&text, output.file, output.text.starts_with("Overall statistics") ? "" : output.text);
    return absl::OkStatus();
  };
  options.on_progress = [&](const IterationReport& progress) {
    absl::StrAppend(&text, "rows ", progress.size.rows, ", classes ", progress.size.classes, "\n");
    for (const auto& [name, report, rule] : progress.rules) {
      absl::StrAppend(&text, name, ": ", report.matches, report.banned ? " banned\n" : "\n");
    }
    return absl::OkStatus();
  };
  const Outcome outcome = testing::Unwrap(workspace.Open()->Run({{commands.begin(), commands.end()}}, options));
  workspace.Keep();
  if (outcome.error.has_value()) ADD_FAILURE() << outcome.error->ToStatus();
  return absl::StrCat(text, "stop ", outcome.stop_reason, ", rows ", outcome.size.rows);
}

}  // namespace

Sections Store(const Workspace& workspace) {
  Writer writer;
  CHECK_OK(server::EncodeArrays(*workspace.device, workspace.egraph, nullptr, kArrays, writer));
  CHECK_OK(StoreState(*workspace.device, workspace.egraph, workspace.state, nullptr, writer));
  return std::move(writer.sections);
}

absl::Status Restore(const Sections& sections, Workspace& workspace) {
  KNASTER_ASSIGN_OR_RETURN(auto loaded, Load(sections, workspace, workspace.host_budget));
  workspace.egraph = std::move(loaded.egraph);
  workspace.state = std::move(loaded.state);
  return On(*workspace.device, [&](auto& typed) { return egraph::CheckInvariants(typed, workspace.egraph); });
}

absl::Status CheckRestorable(const Workspace& workspace) {
  MemoryBudget unlimited(UINT64_MAX, "");
  return Load(Store(workspace), workspace, unlimited).status();
}

void ExpectReloadingChangesNothing(std::span<const Source> commands, size_t stride, const Options& options,
                                   const std::vector<UploadedRow>& rows) {
  Workspace kept(rows);
  Workspace reloaded(rows);
  for (const UploadedRow& row : rows) {
    if (kept.names.NameOf(row.op).has_value()) continue;
    for (Workspace* workspace : {&kept, &reloaded}) CHECK_OK(workspace->names.Add(row.op, absl::StrCat("op", row.op)));
  }
  for (size_t first = 0; first < commands.size() && !::testing::Test::HasFailure(); first += stride) {
    const std::span<const Source> part = commands.subspan(first, std::min(stride, commands.size() - first));
    SCOPED_TRACE(part.back().text);
    ASSERT_EQ(Transcript(reloaded, part, options), Transcript(kept, part, options));
    Sections stored = Store(reloaded);
    ASSERT_OK(Restore(stored, reloaded));
    EXPECT_EQ(reloaded.state.host_bytes(), kept.state.host_bytes());
    // A difference in these shows in what is printed only later, or never.
    for (const auto& [name, bytes] : Store(kept)) {
      if (name.ends_with("forest") || name.ends_with("journal") || name.ends_with("lengths") || name.ends_with("_sums"))
        continue;
      EXPECT_TRUE(stored[name] == bytes) << name;
    }
  }
}

}  // namespace knaster::egglog
