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

cc_library(
    name = "heap",
    hdrs = ["heap.h"],
    visibility = ["//:__subpackages__"],
)

cc_library(
    name = "id_map",
    hdrs = ["id_map.h"],
    visibility = ["//:__subpackages__"],
    deps = ["@conda//:absl"],
)
