"""Builds the containers and objects that repairs add. Nothing here decides whether to add them."""
