"""A home whose contents are on object storage, so that machines share it without sharing a disk."""
