"""Object storage, on S3 or in a folder."""
