"""Where code comes from: a folder, a commit or an upload."""
