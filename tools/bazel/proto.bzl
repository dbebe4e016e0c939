"""C++ message generation with the environment's protoc.

No service stubs are generated: the daemon and the client both work from the descriptors, since every call has the same
shape.
"""

def cc_message_library(name, src, imports = [], deps = [], **kwargs):
    """Compiles a .proto file to a cc_library. Imports and includes are relative to the calling package.

    Args:
      name: name of the cc_library.
      src: a .proto file of this package.
      imports: .proto files that src imports (well-known types need none).
      deps: the cc_message_library targets of imports.
      **kwargs: passed to cc_library.
    """
    stem = src.removesuffix(".proto")

    # The root is empty unless this is another workspace's dependency.
    folder = (Label(":all").workspace_root + "/" + native.package_name()).lstrip("/")
    native.genrule(
        name = name + "_gen",
        srcs = [src] + imports,
        outs = [stem + ".pb.h", stem + ".pb.cc"],
        cmd = "$(execpath @conda//:bin/protoc) -I%s --cpp_out=$(RULEDIR) $(execpath %s)" % (folder, src),
        tools = ["@conda//:bin/protoc"],
    )
    native.cc_library(
        name = name,
        srcs = [stem + ".pb.cc"],
        hdrs = [stem + ".pb.h"],
        includes = ["."],
        deps = deps + ["@conda//:protobuf"],
        **kwargs
    )
