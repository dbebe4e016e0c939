cc_library(
    name = "egglog",
    srcs = glob(
        ["*.cc"],
        allow_empty = True,
    ),
    hdrs = glob(["*.h"]),
    visibility = [
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base",
        "//kernels/saturation",
        "//server/text",
    ],
)
