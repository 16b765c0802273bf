"""Which searches run for a question, and with what share of the effort. Start at table.py."""
