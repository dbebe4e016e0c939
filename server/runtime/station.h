// Where a call computes: a processor, and a device of the call's own on it.
#pragma once

#include <memory>

#include "knaster/v1/common.pb.h"
#include "server/runtime/placement.h"

namespace knaster::server {

class Station {
 public:
  Station(const Placement& placement, const Stop& stop);
  // For a part of a call, which never moves.
  Station(const Processor& processor, AnyDevice& borrowed, const Stop& stop)
      : placement_{.processor = &processor}, job_(stop), device_(&borrowed) {}

  const Processor& processor() const { return *placement_.processor; }
  AnyDevice& device() const { return *device_; }
  Job& job() { return job_; }
  // Whether the call is on the CPU only for as long as its data is small.
  bool may_move() const { return placement_.by_size && !placement_.moved; }

  // The earlier device lives on, for those who still have work to finish on it.
  void MoveTo(const Processor& gpu);

  // Of a crew, which no device of the station counts.
  void CountLaunches(uint64_t launches) { crew_launches_ += launches; }

  void Describe(v1::Statistics& statistics) const;

 private:
  void OpenDevice();

  Placement placement_;
  Job job_;
  std::vector<std::unique_ptr<AnyDevice>> devices_;
  AnyDevice* device_ = nullptr;
  uint64_t crew_launches_ = 0;
};

v1::Backend ToProto(BackendKind kind);

}  // namespace knaster::server
