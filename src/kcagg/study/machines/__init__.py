"""The machines: fitted one family at a time, and read back together."""
