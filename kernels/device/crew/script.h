// The work that a member of a GPU's crew has asked for since it last waited, and how many such scripts run as one.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/device/cuda/cuda_stream.h"

namespace knaster::crew {

struct Script {
  struct Command {
    // Without a launch, `alone` runs on the lead.
    gpu::SharedLaunch launch;
    std::function<void(AnyDevice&)> alone;
    // The arguments' place in `bytes`.
    size_t at = 0;
    size_t size = 0;
  };

  // Host memory that a Move reads or writes by way of the device. The lead fills in the Move's address for it.
  struct Transfer {
    // Places in `bytes`: of that address, and for a write of the data.
    size_t address_at = 0;
    size_t data_at = 0;
    // For a read.
    void* target = nullptr;
    size_t size = 0;
  };

  // Returns its place.
  size_t Append(std::span<const std::byte> more) {
    bytes.insert(bytes.end(), more.begin(), more.end());
    return bytes.size() - more.size();
  }

  std::vector<Command> commands;
  std::vector<Transfer> transfers;
  std::vector<std::byte> bytes;
};

class Conductor {
 public:
  explicit Conductor(gpu::Stream& lead) : lead_(lead) {}

  // Runs each script in its own order, with one upload, one download and one wait for all of them.
  void Run(std::span<Script* const> scripts);

 private:
  // A launch for the commands whose arguments lie back to back in the upload, or one command that runs alone.
  struct Group {
    const Script::Command* first;
    uint32_t blocks;
    uint32_t tasks;
    size_t at;
  };

  void PlaceTransfers(Script& script);
  std::vector<Group> Merge(std::span<Script* const> scripts);
  void Launch(const Group& group);

  gpu::Stream& lead_;
  std::vector<std::byte> upload_;
  std::vector<std::byte> download_;
  Buffer<std::byte> uploaded_;
  Buffer<std::byte> to_download_;
};

}  // namespace knaster::crew
