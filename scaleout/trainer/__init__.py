"""Merit's training loop in PyTorch. Start at loop.py."""
