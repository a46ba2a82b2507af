"""The signals, one file for each topic, with the counting that training does for them."""
