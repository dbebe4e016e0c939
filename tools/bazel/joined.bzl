"""Compiles several sources as one, since most of a source's time goes into headers and templates that they share."""

_SOURCES_A_UNIT = 10

def _join(name, suffix, sources):
    if len(sources) < 2:
        return sources
    count = (len(sources) + _SOURCES_A_UNIT - 1) // _SOURCES_A_UNIT
    units = ["%s_joined_%d%s" % (name, index, suffix) for index in range(count)]
    for index, unit in enumerate(units):
        native.genrule(
            name = unit + "_gen",
            srcs = sources[index * len(sources) // count:(index + 1) * len(sources) // count],
            outs = [unit],
            # Pasted rather than included, so that the sources are no inputs of what depends on the target.
            cmd = """for source in $(SRCS); do echo "#line 1 \\"$$source\\""; cat $$source; done >$@""",
            visibility = ["//visibility:private"],
        )
    return units

def joined(name, srcs):
    """Returns `srcs` with a few generated units in place of its .cc files, whose private names must therefore differ.

    Args:
      name: begins the names of the units.
      srcs: files of the calling package.

    Returns:
      The value for a `srcs` attribute.
    """

    # .bazelrc gives these other flags.
    tests = [src for src in srcs if src.endswith("_test.cc")]
    plain = [src for src in srcs if src.endswith(".cc") and src not in tests]
    return [src for src in srcs if src not in tests + plain] + _join(name, ".cc", plain) + _join(name, "_test.cc", tests)
