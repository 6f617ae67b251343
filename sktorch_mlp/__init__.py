"""Fast, accurate scikit-learn neural networks on PyTorch."""
