cc_library(
    name = "egglog",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base",
        "//kernels/extraction",
        "//kernels/saturation",
        "//server/text",
    ],
)
