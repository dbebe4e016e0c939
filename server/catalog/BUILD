cc_library(
    name = "catalog",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//server:__subpackages__",
    ],
    deps = [
        "//base",
        "//kernels/dataflow",
        "//kernels/egraph",
        "//kernels/graph",
        "//kernels/regions",
        "//proto:common",
        "//proto:daemon",
        "//server/egglog",
        "//server/program:checked_program",
        "//server/scheduler",
        "//server/text",
    ],
)
