"""What the commands that query the graph share: their options, and their text and diagrams."""
