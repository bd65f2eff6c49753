"""What the code, its history, the transcripts and a memory's own text show about it."""
