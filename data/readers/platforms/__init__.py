"""Shop platforms and trackers, each described as a table of its columns and values, and known by its header.

`products` has the tables of product exports and feeds, and `events` those of trackers and order exports.
"""
