// The same for the files of test cases. They are not optimised, since that took two thirds of their time to compile.
#ifdef __SANITIZE_ADDRESS__
#include "tools/bazel/sanitizer_abi.h"
#endif

#include <gmock/gmock.h>

#include "tools/bazel/library_headers.h"
