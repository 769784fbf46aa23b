"""Run a formula on a GPU, as CUDA C rendered from its trace. Only launching needs CuPy."""

from riesz.engines.cuda_engine.launch import matrix, product

__all__ = ["matrix", "product"]
