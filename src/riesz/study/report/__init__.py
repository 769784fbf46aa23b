"""What a study shows its reader: a summary, figures, and a page that holds both."""
