"""One function for each thing that a command, a tool or a hook can ask for."""
