"""The one long-lived process of a user, the workers that it starts, and how the front ends reach either."""
