load("//tools/bazel:proto.bzl", "cc_message_library")

package(default_visibility = [
    "//bench:__subpackages__",
    "//client:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_message_library(
    name = "common",
    src = "knaster/v1/common.proto",
)

# The services are always linked, since some callers find them only by name.
[cc_message_library(
    name = service,
    src = "knaster/v1/%s.proto" % service,
    imports = ["knaster/v1/common.proto"],
    deps = [":common"],
    alwayslink = True,
) for service in [
    "daemon",
    "dataflow",
    "egraph",
    "graph",
    "images",
    "programs",
    "regions",
]]

cc_message_library(
    name = "extraction",
    src = "knaster/v1/extraction.proto",
    imports = [
        "knaster/v1/common.proto",
        "knaster/v1/egraph.proto",
    ],
    deps = [":egraph"],
    alwayslink = True,
)

cc_message_library(
    name = "saturation",
    src = "knaster/v1/saturation.proto",
    imports = [
        "knaster/v1/common.proto",
        "knaster/v1/egraph.proto",
        "knaster/v1/extraction.proto",
    ],
    deps = [":extraction"],
    alwayslink = True,
)

cc_message_library(
    name = "records",
    src = "knaster/stored/v1/records.proto",
    imports = ["knaster/v1/common.proto"],
    deps = [":common"],
)

cc_message_library(
    name = "health",
    src = "grpc/health/v1/health.proto",
    alwayslink = True,
)

cc_library(
    name = "framing",
    srcs = ["framing.cc"],
    hdrs = ["framing.h"],
    deps = ["@conda//:protobuf"],
)

cc_library(
    name = "call_headers",
    hdrs = ["call_headers.h"],
)

cc_library(
    name = "credentials",
    srcs = ["credentials.cc"],
    hdrs = ["credentials.h"],
    deps = ["@conda//:absl"],
)
