"""The live stream: collect, publish and the demo."""
