"""What a stream of values shows without its points, in constant memory."""
