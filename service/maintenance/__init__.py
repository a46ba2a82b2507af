"""Moving clicks and catalogue edits from the store into the home, and erasing a visitor from both."""
