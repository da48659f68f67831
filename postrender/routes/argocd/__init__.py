"""The config management plugin: an Application's environment in, a rewritten chart out."""
