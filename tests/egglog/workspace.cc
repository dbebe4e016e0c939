#include "tests/egglog/workspace.h"

#include "absl/strings/str_cat.h"
#include "tests/egglog/reloading.h"

namespace knaster::egglog {
namespace {

using testing::Unwrap;

Backend& WantedBackend() {
  static Backend* const kBackend = Unwrap(testing::NewWantedBackend({})).release();
  CHECK(kBackend->traits().kind == testing::WantedBackend());
  return *kBackend;
}

egraph::EGraph Upload(AnyDevice& device, const std::vector<UploadedRow>& rows) {
  std::vector<uint32_t> eclass;
  std::vector<uint32_t> op;
  std::vector<uint64_t> offset;
  std::vector<uint32_t> length;
  std::vector<uint32_t> children;
  for (const UploadedRow& row : rows) {
    eclass.push_back(row.eclass);
    op.push_back(row.op);
    offset.push_back(children.size());
    length.push_back(row.children.size());
    children.insert(children.end(), row.children.begin(), row.children.end());
  }
  egraph::Additions additions = {.rows = {.eclass = device.Upload<uint32_t>(eclass),
                                          .op = device.Upload<uint32_t>(op),
                                          .children_offset = device.Upload<uint64_t>(offset),
                                          .children_len = device.Upload<uint32_t>(length),
                                          .children = device.Upload<uint32_t>(children)}};
  return Unwrap(On(device, [&](auto& typed) { return egraph::Create(typed, std::move(additions)); }));
}

}  // namespace

std::optional<uint32_t> Names::OpOf(std::string_view name) const {
  const auto found = ops_.find(name);
  return found == ops_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> Names::NameOf(uint32_t op) const {
  const auto found = names_.find(op);
  return found == names_.end() ? std::nullopt : std::optional(found->second);
}

absl::Status Names::Add(uint32_t op, std::string_view name) {
  CHECK(names_.emplace(op, name).second && ops_.emplace(name, op).second) << name;
  return absl::OkStatus();
}

Workspace::Workspace(const std::vector<UploadedRow>& rows, uint64_t host_limit)
    : device(WantedBackend().NewDevice(nullptr)),
      host_budget(host_limit, "use less"),
      egraph(Upload(*device, rows)),
      state(host_budget) {}

std::unique_ptr<Session> Workspace::Open() { return Unwrap(Session::Open(*device, history, names, cache)); }

void Workspace::Keep() {
  if (device->ok()) {
    EXPECT_OK(history.Consolidate(*device));
  }
  history.Keep(*device);
}

Outcome Workspace::Run(const Program& program, Options options) {
  if (!options.on_output) {
    options.on_output = [&](const Output& output) {
      std::string& text = files[std::string(output.file)];
      if (output.replace) text.clear();
      text += output.text;
      return absl::OkStatus();
    };
  }
  CHECK_OK(history.Begin(*device, /*for_rules=*/true, [] { return true; }));
  Outcome outcome = Unwrap(Open()->Run(program, options));
  Keep();
  if (!outcome.error.has_value()) {
    EXPECT_OK(On(*device, [&](auto& typed) { return egraph::CheckInvariants(typed, egraph); }));
    // The checks of a restore must let through all that programs build.
    if (testing::WantedBackend() == BackendKind::kCpu) {
      EXPECT_OK(CheckRestorable(*this));
    }
  }
  return outcome;
}

std::string Workspace::Print(std::string_view text) {
  const Outcome outcome = Run(text);
  return absl::StrCat(std::exchange(files[""], ""),
                      outcome.error.has_value() ? outcome.error->ToStatus().message() : "");
}

}  // namespace knaster::egglog
