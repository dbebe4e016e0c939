// As library_headers.h, for the sources of a kernel_library. Reading these takes over half of such a source's time.
#ifdef __SANITIZE_ADDRESS__
#include "tools/bazel/sanitizer_abi.h"
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
