"""What Knaster's targets need, in its own workspace or in another."""

load(":conda.bzl", "conda_repository")
load(":offline.bzl", "offline_stubs")

# buildifier: disable=unnamed-macro
def knaster_dependencies():
    """Registers the libraries and the toolchain of the environment that `./dev` provides."""
    offline_stubs()
    conda_repository(
        name = "conda",
        build_file = Label(":conda.BUILD"),
        lock = Label("//tools/env:build.lock"),
    )
    native.register_toolchains("@conda//:toolchain")
