"""Online results and experiments: who answers a session, what its replies earn, and which arm wins."""
