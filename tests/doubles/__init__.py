"""Stand-ins for upstream servers, served on loopback so that the real client code runs."""
