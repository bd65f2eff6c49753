"""Which definition each use means, and what follows from that: references, impact, and what is used most."""
