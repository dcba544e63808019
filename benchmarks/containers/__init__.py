"""The image and the manifests, in real pods."""
