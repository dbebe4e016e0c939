"""Exposes the conda environment as a C++ toolchain plus cc_library targets."""

def _conda_repository_impl(ctx):
    prefix = ctx.getenv("CONDA_PREFIX")
    if not prefix or not ctx.path(prefix + "/bin/grpc_cpp_plugin").exists:
        fail("Run Bazel inside the project's environment: ./dev bazel ...")

    ctx.symlink(prefix + "/bin/protoc", "bin/protoc")

    absl = sorted([
        "-l" + f.basename[len("lib"):-len(".so")]
        for f in ctx.path(prefix + "/lib").readdir()
        if f.basename.startswith("libabsl_") and f.basename.endswith(".so") and
           "test" not in f.basename and "mock" not in f.basename and "matchers" not in f.basename
    ])

    # Prefix headers are not action inputs, so the lock's hash goes on every
    # command line instead: a dependency bump rebuilds everything.
    ctx.file("env.bzl", "PREFIX = %r\nLOCK_ID = %r\nABSL_LIBS = %r\n" % (
        prefix,
        str(abs(hash(ctx.read(ctx.attr.lock)))),
        absl,
    ))
    ctx.symlink(ctx.attr.build_file, "BUILD")

conda_repository = repository_rule(
    implementation = _conda_repository_impl,
    attrs = {
        "build_file": attr.label(mandatory = True),
        "lock": attr.label(mandatory = True),
    },
    local = True,
)
