"""RecTools' SASRec beside pasbr: accuracy against training time."""
