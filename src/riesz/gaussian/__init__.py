"""The linear-Gaussian model under every job, and nothing about any one of them."""
