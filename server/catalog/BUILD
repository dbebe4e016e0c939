cc_library(
    name = "catalog",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//server:__subpackages__",
    ],
    deps = [
        "//base",
        "//kernels/egraph",
        "//kernels/graph",
        "//proto:common",
        "//proto:daemon",
        "//server/scheduler",
    ],
)
