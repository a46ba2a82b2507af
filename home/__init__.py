"""The home: what a shop's pasbr keeps on a disk or in a bucket."""
