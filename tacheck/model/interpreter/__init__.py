"""The plain interpreter: the semantics, written to be read. It shares no evaluation code with the engine."""
