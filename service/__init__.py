"""From a bundle to recommendations over HTTP."""
