// A catalog of buffers within the test's process, on one thread of the CPU.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "server/catalog/catalog.h"
#include "tests/client/checks.h"

namespace knaster::test {

class BufferCatalog {
 public:
  BufferCatalog(const std::filesystem::path& data, uint64_t memory_limit,
                std::function<void(const absl::Status&)> on_fault = nullptr)
      : cpu_(Must(NewCpuBackend({.threads = 1, .memory_limit = memory_limit}))) {
    std::vector<storage::DataDirectory::Found> found;
    directory_ =
        Must(storage::DataDirectory::Open(data, {[](const auto&, const auto&) {}, std::move(on_fault)}, found));
    catalog_ = std::make_unique<server::Catalog>(
        server::Catalog::Settings{.devices = {{cpu_.get(), "cpu"}}, .host = *cpu_, .directory = directory_.get()},
        std::move(found));
    cpu_->budget().SetReclaimer([this] { return catalog_->MakeRoom(*cpu_).value_or(false); });
  }

  // In one change. `contents` is given the version before each one's next, and the names are in order.
  absl::Status Put(const std::vector<std::string>& names, const v1::Retention& retention,
                   absl::FunctionRef<std::string(const std::string& name, uint64_t version)> contents) {
    const std::unique_ptr<AnyDevice> device = cpu_->NewDevice(nullptr);
    server::Requester requester{*device, never_};
    v1::Change change;
    *change.mutable_retention() = retention;
    std::vector<server::Catalog::Claim> claims;
    claims.reserve(names.size());
    std::vector<server::Catalog::Update> updates;
    for (const std::string& name : names) {
      auto& claim =
          claims.emplace_back(Must(catalog_->ClaimName({"w", name}, server::Intent::kEdit, change, requester)));
      const std::string text = contents(name, claim.next_version() - 1);
      const std::vector<uint8_t> bytes(text.begin(), text.end());
      updates.push_back(
          {&claim, server::BufferImage{std::make_shared<const Buffer<uint8_t>>(device->Upload<uint8_t>(bytes))}});
    }
    return server::Catalog::PublishTogether(updates);
  }

  // The version and the bytes.
  absl::StatusOr<std::pair<uint64_t, std::string>> Get(const std::string& name) {
    const std::unique_ptr<AnyDevice> device = cpu_->NewDevice(nullptr);
    server::Requester requester{*device, never_};
    const absl::StatusOr<server::Lease> lease = catalog_->Read({"w", name}, requester);
    if (!lease.ok()) return lease.status();
    const Buffer<uint8_t>& bytes = *std::get<server::BufferImage>(lease->image).bytes;
    return std::pair(lease->info.version(), std::string(bytes.data(), bytes.data() + bytes.size()));
  }

  absl::Status Remove(const std::string& name) {
    const std::unique_ptr<AnyDevice> device = cpu_->NewDevice(nullptr);
    server::Requester requester{*device, never_};
    return Must(catalog_->ClaimName({"w", name}, server::Intent::kDelete, {}, requester)).Remove();
  }

  const server::Catalog& catalog() const { return *catalog_; }
  uint64_t memory_used() const { return cpu_->budget().used(); }

 private:
  const server::Stop never_;
  const std::unique_ptr<Backend> cpu_;
  std::unique_ptr<storage::DataDirectory> directory_;
  std::unique_ptr<server::Catalog> catalog_;
};

}  // namespace knaster::test
