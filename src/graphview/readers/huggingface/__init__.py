"""Models of transformers, diffusers and timm, built without weights from their configuration."""
