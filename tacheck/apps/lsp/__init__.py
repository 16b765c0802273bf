"""The language server. `server.py` speaks the protocol; all else runs in other processes, so no text can end it."""
