// How the indexes of a program's loads and stores follow its ids. The default grid is decided from this.
#pragma once

#include <vector>

#include "kernels/program/ir.h"

namespace knaster::server {

// What is known of a value. Wrapping is left out of account, and unknown factors are taken to be 1 or more.
struct IndexBound {
  // Whether it is computed from an id along x. What a load gives is not, whatever its index.
  bool follows_id = false;
  // In workgroup w along x it is at least `slope * w + offset`. A slope of 0 says nothing of a value that follows an
  // id.
  double slope = 0;
  double offset = 0;
  // Whether nothing but ids and literals went into it.
  bool tight = false;
};

struct BufferAccess {
  uint32_t buffer;
  bool reads;
  bool writes;
  IndexBound index;
};

struct IdUse {
  // Of the buffers that a dispatch binds, and so not of shared memory.
  std::vector<BufferAccess> accesses;
  // Whether the program reads its invocation id or workgroup id along x, and along y or z.
  bool along_x = false;
  bool along_y_or_z = false;
  // Whether it compares such an id with a length, a parameter or the like, as a test of bounds does.
  bool tests_bounds = false;
};

IdUse FindIdUse(const program::Ir& ir);

}  // namespace knaster::server
