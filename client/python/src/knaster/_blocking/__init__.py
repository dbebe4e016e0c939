# Generated from ../_asynchronous by `tools/sdk/python stubs`. Do not edit.
"""The client and its handles. `_blocking` is generated from `_asynchronous`, whose waiting is all in `_transport`."""
