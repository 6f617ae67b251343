import os

import torch

# The tests' networks are tiny, and a second thread only waits on a busy machine.
torch.set_num_threads(1)
os.environ.setdefault("MPLBACKEND", "Agg")
