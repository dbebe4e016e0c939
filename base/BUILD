cc_library(
    name = "base",
    hdrs = [
        "huge_pages.h",
        "status_macros.h",
        "version.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = ["@conda//:absl"],
)
