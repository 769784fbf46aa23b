"""The search for a small probability, on the runs of a study and with the parts in `rare`."""
