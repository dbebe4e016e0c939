cc_binary(
    name = "knaster",
    srcs = [
        "arguments.cc",
        "arguments.h",
        "commands.h",
        "egraph_commands.cc",
        "graph_commands.cc",
        "image_commands.cc",
        "images.cc",
        "images.h",
        "interrupts.cc",
        "interrupts.h",
        "main.cc",
        "progress_bar.cc",
        "progress_bar.h",
        "session.cc",
        "session.h",
    ],
    # Found in the runfiles, for the private daemon.
    data = ["//server:knasterd"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//base",
        "//client/cpp:client",
        "//client/formats",
        "@conda//:absl",
    ],
)
