"""From native values to the parts of a request, and from the parts of a reply back. Nothing here does I/O."""
