"""What the readers share: reading files, logs and databases within limits, and assembling a session."""
