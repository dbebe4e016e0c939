"""What differs between the blocking client and the asyncio one. Both modules have the same names."""
