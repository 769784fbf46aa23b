"""The parts of running an external program: its command, folder, processes and result."""
