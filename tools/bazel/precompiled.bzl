"""A precompiled header. .bazelrc and cuda.bzl say which sources use it."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _precompiled_header_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain, requested_features = ctx.features)
    flags = cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c++-compile",
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts,
            use_pic = True,
        ),
    )

    # GCC takes NAME.gch in place of NAME, which it reads instead when the flags differ.
    header = ctx.actions.declare_file(ctx.label.name + ".h")
    compiled = ctx.actions.declare_file(header.basename + ".gch")
    ctx.actions.expand_template(template = ctx.file.src, output = header)
    ctx.actions.run(
        executable = toolchain.compiler_executable,
        arguments = flags + ["-iquote.", "-x", "c++-header", "-c", header.path, "-o", compiled.path],
        inputs = depset([header] + ctx.files.hdrs, transitive = [toolchain.all_files, depset(ctx.files._forced_includes)]),
        outputs = [compiled],
        mnemonic = "Precompile",
    )
    return [CcInfo(compilation_context = cc_common.create_compilation_context(headers = depset([header, compiled] + ctx.files.hdrs)))]

precompiled_header = rule(
    implementation = _precompiled_header_impl,
    attrs = {
        "copts": attr.string_list(),
        "hdrs": attr.label_list(allow_files = [".h"]),
        "src": attr.label(allow_single_file = [".h"]),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_forced_includes": attr.label(default = "//tools/bazel:sanitizer_abi.h", allow_files = True),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
