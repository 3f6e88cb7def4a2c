"""Models for other people: folders, the hub and ONNX."""
