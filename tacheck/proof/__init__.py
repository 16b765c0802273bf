"""What evidence proves."""
