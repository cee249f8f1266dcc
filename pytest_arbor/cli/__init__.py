"""Arguments in, one call, output."""
