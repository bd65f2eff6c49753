"""What any part may use: text, paths, files, processes and redaction."""
