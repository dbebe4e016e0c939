cc_library(
    name = "scheduler",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//server:__subpackages__",
    ],
    deps = ["@conda//:absl"],
)
