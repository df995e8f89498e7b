"""Limits that several packages must agree on."""

MOST_USERS = 256
