"""Builds the containers and objects that mechanisms add. Nothing here decides whether to add them."""
