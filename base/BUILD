cc_library(
    name = "base",
    hdrs = [
        "status_macros.h",
        "version.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = ["@conda//:absl"],
)
