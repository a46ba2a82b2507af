"""Online results: which version answers a session, and how often its replies are clicked."""
