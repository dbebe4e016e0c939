#pragma once

namespace knaster::server {

// An NVTX range of this thread in the domain "knaster", which lasts as long as the object. Without a profiler it costs
// two tests of a pointer.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

}  // namespace knaster::server
