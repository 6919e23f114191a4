"""Models as SQL, Python, ONNX and pictures."""
