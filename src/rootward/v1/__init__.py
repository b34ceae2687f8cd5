"""Generated from protos/rootward/v1. Do not edit."""
