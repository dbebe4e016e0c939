#include "server/runtime/station.h"

namespace knaster::server {

Station::Station(const Placement& placement, const Stop& stop) : placement_(placement), job_(stop) { OpenDevice(); }

void Station::OpenDevice() {
  device_ = devices_.emplace_back(processor().backend.NewDevice([this] { return job_.Poll(); })).get();
}

void Station::MoveTo(const Processor& gpu) {
  placement_.processor = &gpu;
  placement_.moved = true;
  OpenDevice();
}

void Station::Describe(v1::Statistics& statistics) const {
  DeviceCounters total{.launches = crew_launches_};
  for (const std::unique_ptr<AnyDevice>& device : devices_) {
    total.launches += device->counters().launches;
    total.host_waits += device->counters().host_waits;
    total.bytes_to_device += device->counters().bytes_to_device;
    total.bytes_from_device += device->counters().bytes_from_device;
  }
  statistics.set_backend(ToProto(device_->traits().kind));
  statistics.set_device(device_->traits().name);
  statistics.set_device_id(processor().id);
  statistics.set_chose_cpu(placement_.by_size);
  statistics.set_moved_to_gpu(placement_.moved);
  statistics.set_launches(total.launches);
  statistics.set_host_waits(total.host_waits);
  statistics.set_bytes_to_device(total.bytes_to_device);
  statistics.set_bytes_from_device(total.bytes_from_device);
}

v1::Backend ToProto(BackendKind kind) { return kind == BackendKind::kCuda ? v1::BACKEND_CUDA : v1::BACKEND_CPU; }

}  // namespace knaster::server
