"""Whether a schedule meets a need. Nothing here knows which deployer's schedule it is."""
