"""Finding text as it is typed: every line that matches a pattern, and the lines that hold a bare name."""
