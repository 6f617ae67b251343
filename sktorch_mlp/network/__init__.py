"""The network as a plain ``nn.Sequential``: how it is built, run and scored."""
