"""What a shop's data is: items, edits, the catalogue, events and logs, and how files are read into them."""
