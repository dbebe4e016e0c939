// The commands that say what a daemon holds and does, and the one that stops a call.
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using formats::Output;
using formats::Printable;
using TableRow = std::vector<std::string>;

size_t Characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

absl::Status PrintTable(Session& session, const TableRow& heading, std::vector<TableRow> rows) {
  // Scripts get one row a line and nothing else.
  if (isatty(STDOUT_FILENO) != 0) rows.insert(rows.begin(), heading);
  std::vector<size_t> widths(heading.size());
  for (const TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Characters(row[i]));
  }
  return session.Print([&](Output& output) {
    for (const TableRow& row : rows) {
      for (size_t i = 0; i + 1 < row.size(); ++i)
        output.Write(row[i], std::string(widths[i] - Characters(row[i]) + 2, ' '));
      output.Write(row.back(), "\n");
    }
  });
}

std::string OrDash(const std::string& text) { return text.empty() ? "-" : text; }

std::string NumberOrDash(std::optional<uint64_t> number) { return number.has_value() ? absl::StrCat(*number) : "-"; }

std::string PlaceOf(const client::ImageInfo& image) {
  if (image.residence == client::Residence::kHost) return "host";
  return image.residence == client::Residence::kDisk ? "disk" : Printable(image.device_id);
}

std::string ImageQuotaOf(const client::WorkspaceInfo& workspace) {
  return workspace.quota_images.has_value() ? Count(*workspace.quota_images, "image") : "";
}

std::string SizeQuotaOf(const client::WorkspaceInfo& workspace) {
  return workspace.quota_bytes.has_value() ? HumanBytes(*workspace.quota_bytes) : "";
}

std::string QuotaOf(const client::WorkspaceInfo& workspace) {
  const std::string images = ImageQuotaOf(workspace);
  const std::string size = SizeQuotaOf(workspace);
  return absl::StrCat(images, images.empty() || size.empty() ? "" : " and ", size);
}

void WriteDevice(const client::DeviceInfo& device, bool usage_withheld, Output& output) {
  const bool is_gpu = device.backend == client::Backend::kCuda;
  output.Write("device: ", client::BackendName(device.backend), ", ", Printable(device.name), ", ",
               Count(device.processors, is_gpu ? "multiprocessor" : "thread"));
  if (is_gpu && !device.id.empty()) output.Write(", ", Printable(device.id));
  output.Write("\nmemory: ");
  if (!usage_withheld) {
    output.Write(HumanBytes(device.memory_used_bytes), " used, ", HumanBytes(device.memory_peak_bytes),
                 " at the peak, ");
  }
  output.Write(HumanBytes(device.memory_limit_bytes), " limit\n");
}

void WriteUsage(const client::DaemonInfo& info, Output& output) {
  output.Write("jobs: ", info.running_jobs, " running, ", info.queued_jobs, " queued\n");
  for (const client::CacheInfo& cache : info.caches) {
    output.Write("cache ", Printable(cache.name), ": ", cache.entries, " held in ", HumanBytes(cache.size_bytes), ", ",
                 Count(cache.hits, "hit"), ", ", Count(cache.misses, "miss"), ", ", Count(cache.evictions, "eviction"),
                 "\n");
  }
  const client::StorageInfo& storage = info.storage;
  output.Write("images: ", storage.images_on_device, " on a device, ", storage.images_on_host, " in host memory, ",
               storage.images_on_disk, " on disk, ", storage.expirations, " expired\n");
  output.Write("evicted: ", HumanBytes(storage.evicted_host_bytes), " in host memory, ",
               HumanBytes(storage.evicted_disk_bytes), " on disk, ", Count(storage.evictions, "eviction"), ", ",
               Count(storage.loads, "load"), "\n");
}

std::string StorageOf(const client::DaemonInfo& info) {
  if (!info.can_store) return "no data directory";
  if (info.usage_withheld) return "images may be durable";
  return absl::StrCat(Count(info.storage.durable_images, "durable image"), " in ",
                      HumanBytes(info.storage.durable_bytes), ", ", Count(info.storage.damaged_files, "damaged file"),
                      ", ", Count(info.storage.mended_files, "mended file"));
}

// As in "running, 3 iterations, 120 rows, 1.5 KiB received".
std::string ProgressOf(const client::CallInfo& call) {
  std::string progress = OrDash(Printable(call.phase));
  if (call.iterations > 0) {
    absl::StrAppend(&progress, ", ", Count(call.iterations, "iteration"), ", ", Count(call.rows, "row"));
  }
  if (call.received_bytes > 0) absl::StrAppend(&progress, ", ", HumanBytes(call.received_bytes), " received");
  if (call.sent_bytes > 0) absl::StrAppend(&progress, ", ", HumanBytes(call.sent_bytes), " sent");
  return progress;
}

}  // namespace

absl::Status List(Session& session, const Arguments& arguments) {
  KNASTER_RETURN_IF_ERROR(session.Connect());
  KNASTER_ASSIGN_OR_RETURN(const std::vector<client::ImageInfo> images,
                           session.client().ListImages({.prefix = arguments.name, .call = session.CallOptions()}));
  std::vector<TableRow> rows;
  rows.reserve(images.size());
  for (const client::ImageInfo& image : images) {
    rows.push_back({Printable(image.name), KindOf(image), absl::StrCat("v", image.version),
                    HumanBytes(image.size_bytes), ContentsOf(image), OrDash(RetentionOf(image)),
                    OrDash(PlaceOf(image))});
  }
  return PrintTable(session, {"NAME", "KIND", "VERSION", "SIZE", "CONTENTS", "RETENTION", "WHERE"}, std::move(rows));
}

absl::Status Workspaces(Session& session, const Arguments& /*arguments*/) {
  KNASTER_RETURN_IF_ERROR(session.Connect());
  KNASTER_ASSIGN_OR_RETURN(const std::vector<client::WorkspaceInfo> workspaces,
                           session.client().ListWorkspaces(session.CallOptions()));
  if (isatty(STDOUT_FILENO) == 0) {
    return session.Print([&](Output& output) {
      for (const client::WorkspaceInfo& workspace : workspaces) {
        output.Write(Printable(workspace.name), "\t", workspace.images, "\t", workspace.size_bytes, "\t",
                     NumberOrDash(workspace.quota_images), "\t", NumberOrDash(workspace.quota_bytes), "\n");
      }
    });
  }
  std::vector<TableRow> rows;
  rows.reserve(workspaces.size());
  for (const client::WorkspaceInfo& workspace : workspaces) {
    rows.push_back({Printable(workspace.name), Count(workspace.images, "image"), HumanBytes(workspace.size_bytes),
                    OrDash(QuotaOf(workspace))});
  }
  return PrintTable(session, {"NAME", "IMAGES", "SIZE", "QUOTA"}, std::move(rows));
}

absl::Status Calls(Session& session, const Arguments& /*arguments*/) {
  KNASTER_RETURN_IF_ERROR(session.Connect());
  KNASTER_ASSIGN_OR_RETURN(const std::vector<client::CallInfo> calls,
                           session.client().ListCalls(session.CallOptions()));
  if (isatty(STDOUT_FILENO) == 0) {
    return session.Print([&](Output& output) {
      for (const client::CallInfo& call : calls) {
        output.Write(Printable(call.id), "\t", Printable(call.method), "\t", Printable(call.workspace), "\t",
                     absl::StrFormat("%.1f", call.age_seconds), "\t", call.memory_bytes, "\t", ProgressOf(call), "\n");
      }
    });
  }
  std::vector<TableRow> rows;
  rows.reserve(calls.size());
  for (const client::CallInfo& call : calls) {
    const absl::Duration age = absl::Trunc(absl::Seconds(call.age_seconds), absl::Milliseconds(100));
    rows.push_back({Printable(call.id), Printable(call.method), Printable(call.workspace), absl::FormatDuration(age),
                    HumanBytes(call.memory_bytes), ProgressOf(call)});
  }
  return PrintTable(session, {"ID", "METHOD", "WORKSPACE", "AGE", "MEMORY", "PROGRESS"}, std::move(rows));
}

absl::Status Cancel(Session& session, const Arguments& arguments) {
  KNASTER_RETURN_IF_ERROR(session.Connect());
  return session.client().CancelCall(arguments.call_id, session.CallOptions());
}

absl::Status Info(Session& session, const Arguments& /*arguments*/) {
  KNASTER_RETURN_IF_ERROR(session.Connect());
  KNASTER_ASSIGN_OR_RETURN(const client::DaemonInfo info, session.client().GetInfo(session.CallOptions()));
  return session.Print([&](Output& output) {
    output.Write("version: knasterd ", Printable(info.version), ", knaster ", kVersion, "\n");
    for (const client::DeviceInfo& device : info.devices) WriteDevice(device, info.usage_withheld, output);
    if (info.usage_withheld) {
      output.Write("usage: shown only to a token that reads every workspace\n");
    } else {
      WriteUsage(info, output);
    }
    output.Write("storage: ", StorageOf(info), "\n");
    const std::string quota = QuotaOf(info.workspace);
    output.Write("workspace ", Printable(info.workspace.name), ": ", Count(info.workspace.images, "image"), " in ",
                 HumanBytes(info.workspace.size_bytes), quota.empty() ? ", no quota" : ", a quota of ", quota, "\n");
  });
}

// It does not use the session's connection, which may make calls that a health port does not serve.
absl::Status Health(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(
      const client::Client client,
      client::Client::Connect({.address = arguments.global.server, .tls = arguments.global.access.tls, .attempts = 1}));
  KNASTER_RETURN_IF_ERROR(client.CheckHealth(session.CallOptions()));
  return session.Print([](Output& output) { output.Write("serving\n"); });
}

}  // namespace knaster::cli
