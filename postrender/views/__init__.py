"""Text and pictures for people and for other programs. Each view returns a string and prints nothing."""
