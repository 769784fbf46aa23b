"""Any filter on a kernel's Gram matrix, from products that never form it."""
