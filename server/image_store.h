// Opens the data directory for the catalog, and tells the operator what becomes of images.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/catalog/catalog.h"
#include "server/observe/log.h"
#include "server/options.h"

namespace knaster::server {

struct ImageStore {
  // The log must outlive the store and its catalog.
  static absl::StatusOr<ImageStore> Open(const Options& options, Log& log);

  Catalog::Settings CatalogSettings(const Options& options, Backend& host, Log& log) const;

  // Null without --data-dir.
  std::unique_ptr<storage::DataDirectory> directory;
  std::vector<storage::DataDirectory::Found> found;
  std::vector<std::string> report;
};

}  // namespace knaster::server
