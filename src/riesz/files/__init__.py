"""Tables and archives on disk. They know arrays, not jobs."""
