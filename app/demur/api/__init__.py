"""The HTTP gateway: parse, call, present."""
