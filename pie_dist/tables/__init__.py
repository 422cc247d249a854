"""A file or a DataFrame as a table of cells; CSV and .nfg out."""
