#include "server/observe/metrics.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "prometheus/counter.h"
#include "prometheus/exposer.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"

namespace knaster::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;
using prometheus::MetricFamily;
using prometheus::MetricType;

Histogram::BucketBoundaries SecondsBuckets() {
  return {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300};
}

uint64_t ResidentBytes() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

// Figures that the daemon keeps anyway, and that are only read for a scrape.
class ReadingsCollector final : public prometheus::Collectable {
 public:
  explicit ReadingsCollector(std::function<Readings()> read) : read_(std::move(read)) {}

  std::vector<MetricFamily> Collect() const override {
    const Readings now = read_();
    std::vector<MetricFamily> families;
    const auto add = [&](std::string_view name, const char* help, auto value,
                         std::vector<prometheus::ClientMetric::Label> labels = {}) {
      auto family = std::ranges::find(families, name, &MetricFamily::name);
      if (family == families.end()) {
        const MetricType type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
        family = families.insert(family, {std::string(name), help, type});
      }
      const auto number = static_cast<double>(value);
      family->metric.push_back({.label = std::move(labels), .counter = {number}, .gauge = {number}});
    };
    add("knaster_build_info", "Always 1.", 1, {{"version", now.info.version()}});
    add("knaster_serving", "1 while the health check passes.", now.serving);
    add("knaster_requests_limit", "The value of --max-calls.", now.most_calls);
    add("knaster_jobs_running", "Calls that compute.", now.info.running_jobs());
    add("knaster_jobs_queued", "Calls that wait for a turn to compute.", now.info.queued_jobs());
    add("knaster_jobs_limit", "The value of --max-jobs.", now.most_jobs);
    for (const v1::DeviceInfo& device : now.info.devices()) {
      const prometheus::ClientMetric::Label label{"device", device.id()};
      add("knaster_memory_used_bytes", "Image and scratch bytes.", device.memory_used_bytes(), {label});
      add("knaster_memory_peak_bytes", "The most that was ever used.", device.memory_peak_bytes(), {label});
      add("knaster_memory_limit_bytes", "The most that may be used.", device.memory_limit_bytes(), {label});
    }
    for (const v1::CacheInfo& cache : now.info.caches()) {
      const prometheus::ClientMetric::Label label{"cache", cache.name()};
      add("knaster_cache_entries", "Entries in the cache.", cache.entries(), {label});
      add("knaster_cache_size_bytes", "Bytes in the cache.", cache.size_bytes(), {label});
      add("knaster_cache_hits_total", "Searches that found their entry.", cache.hits(), {label});
      add("knaster_cache_misses_total", "Searches that found none.", cache.misses(), {label});
      add("knaster_cache_evictions_total", "Entries dropped to make room.", cache.evictions(), {label});
    }
    const v1::StorageInfo& storage = now.info.storage();
    const char* const images = "Images, by where they are.";
    add("knaster_images", images, storage.images_on_device(), {{"residence", "device"}});
    add("knaster_images", images, storage.images_on_host(), {{"residence", "host"}});
    add("knaster_images", images, storage.images_on_disk(), {{"residence", "disk"}});
    const char* const evicted = "Bytes of images that are not durable and have left their device.";
    add("knaster_evicted_bytes", evicted, storage.evicted_host_bytes(), {{"residence", "host"}});
    add("knaster_evicted_bytes", evicted, storage.evicted_disk_bytes(), {{"residence", "disk"}});
    add("knaster_durable_images", "Images that outlast the process.", storage.durable_images());
    add("knaster_durable_bytes", "The length of their files.", storage.durable_bytes());
    add("knaster_image_evictions_total", "Moves of an image to make room.", storage.evictions());
    add("knaster_image_loads_total", "Moves of an image to a device.", storage.loads());
    add("knaster_image_expirations_total", "Images deleted for lack of use.", storage.expirations());
    add("knaster_damaged_files", "Files that are set aside in the data directory.", storage.damaged_files());
    add("knaster_mended_files_total", "Damaged files that were written anew from memory.", storage.mended_files());
    add("knaster_tokens", "Tokens in force.", now.tokens);
    add("knaster_token_file_valid", "0 while the token file is missing or wrong.", now.token_file_valid);
    add("knaster_log_lines_dropped_total", "Log lines that standard error did not take.", now.dropped_log_lines);
    add("process_resident_memory_bytes", "Host memory of the process.", ResidentBytes());
    add("process_start_time_seconds", "When the daemon started, since 1970.", absl::ToUnixSeconds(start_));
    return families;
  }

 private:
  const std::function<Readings()> read_;
  const absl::Time start_ = absl::Now();
};

class PrometheusMetrics final : public Metrics {
 public:
  // Throws if it cannot listen.
  PrometheusMetrics(const std::string& address, const std::vector<std::string>& methods, std::function<Readings()> read)
      : readings_(std::make_shared<ReadingsCollector>(std::move(read))),
        exposer_({"listening_ports", address, "num_threads", "4", "request_timeout_ms", "5000"}) {
    Family<Histogram>& durations =
        Histograms("knaster_request_duration_seconds", "From a call's headers to its last part.");
    // A series that began at 1 would hide its first call from rate().
    for (const std::string& method : methods) {
      requests_.Add({{"method", method}, {"code", "OK"}});
      durations_[method] = &durations.Add({{"method", method}}, SecondsBuckets());
    }
    exposer_.RegisterCollectable(registry_);
    exposer_.RegisterCollectable(readings_);
  }

  int port() const override { return exposer_.GetListeningPorts().at(0); }

  void CallBegan() override { in_progress_.Increment(); }

  void CallEnded(const CallRecord& call) override {
    const v1::Statistics& statistics = call.statistics;
    durations_.at(call.method)->Observe(absl::ToDoubleSeconds(call.duration));
    // Only a call that reached a worker can have queued.
    if (!statistics.device().empty()) queue_.Observe(statistics.queue_seconds());
    if (call.shed) shed_.Increment();
    restarts_.Increment(statistics.restarts());
    launches_.Increment(static_cast<double>(statistics.launches()));
    to_device_.Increment(static_cast<double>(statistics.bytes_to_device()));
    from_device_.Increment(static_cast<double>(statistics.bytes_from_device()));
    in_progress_.Decrement();
    requests_.Add({{"method", std::string(call.method)}, {"code", absl::StatusCodeToString(call.status.code())}})
        .Increment();
  }

 private:
  Family<Counter>& Counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry_);
  }

  Family<Histogram>& Histograms(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry_);
  }

  const std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  Family<Counter>& requests_ = Counters("knaster_requests_total", "Calls that have ended.");
  Counter& shed_ = Counters("knaster_requests_shed_total", "Calls refused for overload.").Add({});
  prometheus::Gauge& in_progress_ = prometheus::BuildGauge()
                                        .Name("knaster_requests_in_progress")
                                        .Help("Calls that have begun and not ended.")
                                        .Register(*registry_)
                                        .Add({});
  absl::flat_hash_map<std::string, Histogram*> durations_;
  Histogram& queue_ = Histograms("knaster_queue_duration_seconds", "What a call waited for images and for a turn.")
                          .Add({}, SecondsBuckets());
  Counter& restarts_ = Counters("knaster_call_restarts_total", "Calls that began again for lack of memory.").Add({});
  Counter& launches_ = Counters("knaster_device_launches_total", "Kernel launches.").Add({});
  Family<Counter>& copied_ = Counters("knaster_device_copied_bytes_total", "Bytes copied to and from the device.");
  Counter& to_device_ = copied_.Add({{"direction", "to_device"}});
  Counter& from_device_ = copied_.Add({{"direction", "from_device"}});
  const std::shared_ptr<ReadingsCollector> readings_;
  prometheus::Exposer exposer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Serve(const std::string& address,
                                                        const std::vector<std::string>& methods,
                                                        std::function<Readings()> read) {
  try {
    return std::make_unique<PrometheusMetrics>(address, methods, std::move(read));
  } catch (const std::runtime_error&) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address, " for metrics: it is in use, or not ours to take"));
  }
}

}  // namespace knaster::server
