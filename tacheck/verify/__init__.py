"""From a query to a result: which searches to run, and a replayed trace and an explanation for what they find."""
