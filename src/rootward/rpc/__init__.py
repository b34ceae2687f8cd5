"""Calls between services, in process or over gRPC."""
