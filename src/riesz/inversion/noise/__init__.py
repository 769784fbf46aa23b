"""Learning the noise of an inversion, by fitting it again under what its residuals show."""
