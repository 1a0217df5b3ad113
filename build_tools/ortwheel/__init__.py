"""Turns Microsoft's prebuilt ONNX Runtime into small, verified wheels. Start at `pipeline.py`."""
