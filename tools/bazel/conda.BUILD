load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load(":env.bzl", "ABSL_LIBS", "LOCK_ID", "PREFIX")

package(default_visibility = ["//visibility:public"])

exports_files(glob(["bin/*"]))

CUDA = PREFIX + "/targets/x86_64-linux"

TOOL = PREFIX + "/bin/x86_64-conda-linux-gnu-"

cc_toolchain_config(
    name = "config",
    abi_libc_version = "2.28",
    abi_version = "gcc",
    compile_flags = [
        "-fstack-protector-strong",
        "-fno-omit-frame-pointer",
        "-Wall",
        # Bitset kernels lean on popcnt. Every x86-64 server since 2009 has this level.
        "-march=x86-64-v2",
        # In every mode: the prebuilt Abseil only links against NDEBUG code.
        "-DNDEBUG",
        "-isystem",
        PREFIX + "/include",
        "-isystem",
        CUDA + "/include",
        "-isystem",
        CUDA + "/include/cccl",
        "-DTOOLCHAIN_ID=" + LOCK_ID,
    ],
    compiler = "gcc",
    cpu = "k8",
    # Not PREFIX itself: Bazel's own folders lie under it, and it ignores changes to any header below these.
    cxx_builtin_include_directories = [
        PREFIX + "/include",
        PREFIX + "/lib",
        PREFIX + "/targets",
        PREFIX + "/x86_64-conda-linux-gnu",
    ],
    cxx_flags = ["-std=c++20"],
    dbg_compile_flags = ["-g"],
    host_system_name = "local",
    link_flags = [
        "-L" + PREFIX + "/lib",
        "-Wl,-rpath," + PREFIX + "/lib",
        "-Wl,--as-needed",
        "-Wl,-z,relro,-z,now",
    ],
    link_libs = [
        "-lstdc++",
        "-lm",
        "-pthread",
        "-ldl",
    ],
    opt_compile_flags = [
        "-O2",
        "-ffunction-sections",
        "-fdata-sections",
    ],
    opt_link_flags = ["-Wl,--gc-sections"],
    target_libc = "glibc",
    target_system_name = "local",
    tool_paths = {
        t: TOOL + t
        for t in [
            "ar",
            "cpp",
            "dwp",
            "gcc",
            "gcov",
            "ld",
            "llvm-cov",
            "nm",
            "objcopy",
            "objdump",
            "strip",
        ]
    },
    toolchain_identifier = "conda-gcc",
    unfiltered_compile_flags = ["-fno-canonical-system-headers"],
)

filegroup(name = "empty")

cc_toolchain(
    name = "cc",
    all_files = ":empty",
    compiler_files = "@knaster//tools/bazel:sanitizer_abi.h",
    dwp_files = ":empty",
    linker_files = ":empty",
    objcopy_files = ":empty",
    strip_files = ":empty",
    supports_param_files = True,
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    toolchain = ":cc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)

cc_library(
    name = "absl",
    linkopts = ABSL_LIBS,
    deps = ["@knaster//tools/bazel:precompiled"],
)

cc_library(
    name = "protobuf",
    linkopts = ["-lprotobuf"],
    deps = [":absl"],
)

cc_library(
    name = "grpc++",
    linkopts = [
        "-lgrpc++",
        "-lgrpc",
        "-lgpr",
    ],
    deps = [":protobuf"],
)

cc_library(
    name = "grpc++_reflection",
    linkopts = ["-lgrpc++_reflection"],
    deps = [":grpc++"],
)

cc_library(
    name = "cudart",
    linkopts = ["-lcudart"],
)

cc_library(
    name = "gtest",
    testonly = True,
    linkopts = [
        "-lgmock",
        "-lgtest",
    ],
    deps = ["@knaster//tools/bazel:precompiled_for_tests"],
)

cc_library(
    name = "gtest_main",
    testonly = True,
    linkopts = ["-lgmock_main"],
    deps = [":gtest"],
)

cc_library(
    name = "tbb",
    linkopts = ["-ltbb"],
)

cc_library(
    name = "hwy",
    linkopts = [
        "-lhwy_contrib",
        "-lhwy",
    ],
)

cc_library(
    name = "simdjson",
    linkopts = ["-lsimdjson"],
)

cc_library(
    name = "crypto",
    linkopts = ["-lcrypto"],
)

cc_library(
    name = "zlib",
    linkopts = ["-lz"],
)

# Linked statically, which takes only the formats that are called. The shared library would bring libxml2, ICU and the
# GPL's LZO into every start of the command.
cc_library(
    name = "archive",
    linkopts = [
        "-l:libarchive.a",
        "-lbz2",
        "-llzma",
        "-lzstd",
        "-lz",
        "-lcrypto",
    ],
)

cc_library(
    name = "isal",
    linkopts = ["-lisal"],
)

cc_library(
    name = "xxhash",
    linkopts = ["-lxxhash"],
)

cc_library(
    name = "prometheus",
    linkopts = [
        "-lprometheus-cpp-pull",
        "-lprometheus-cpp-core",
    ],
)
