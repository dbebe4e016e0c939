"""The client and its handles. `_blocking` is generated from `_asynchronous`, whose waiting is all in `_transport`."""
