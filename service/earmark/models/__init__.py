"""The model families, and the catalogue that names their checkpoints."""
