"""Users' tables in; CSV and .nfg out."""
