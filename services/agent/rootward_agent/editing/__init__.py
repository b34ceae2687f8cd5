"""Reading, changing and checking the text of one file."""
