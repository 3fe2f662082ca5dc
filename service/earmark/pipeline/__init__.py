"""Audio in, segments out, for files and streams alike. It knows no model family."""
