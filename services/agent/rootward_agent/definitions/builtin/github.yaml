name: github
description: Searches, reads, comments on and closes GitHub issues and pull requests.
instructions: '{% include "tracker.md" %}'
tools: [github_search, github_read, github_comment, github_move]
budget:
  steps: 12
