"""Solvers for filtered Gram systems, and the rules that choose λ and the kernel."""
