"""`impact`: the definitions that a change touches, and what reaches them."""
