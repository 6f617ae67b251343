"""A fitted model in other forms: a summary, a skorch net, an ONNX file."""
