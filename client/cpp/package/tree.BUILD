cc_library(
    name = "client",
    srcs = glob(
        ["lib/*.so*"],
        exclude = [
            "lib/libcudart*",
            "lib/libnvrtc*",
            "lib/libtbb*",
        ],
    ),
    hdrs = glob(["include/**"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
