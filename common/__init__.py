"""Plumbing that knows nothing of shops: errors, files, arrays, caches and object storage."""
