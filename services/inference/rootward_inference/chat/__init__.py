"""Talking to the chat model."""
