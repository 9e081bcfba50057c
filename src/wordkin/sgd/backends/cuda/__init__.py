"""Training on an NVIDIA GPU, with Triton kernels. Importing a module here loads PyTorch."""
