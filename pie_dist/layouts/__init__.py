"""A table as histories or rates, whichever way it is laid out."""
