"""Threads, memory, devices, executors and progress bars: what the machine offers."""
