name: jira
description: Searches, reads, comments on and moves Jira tickets.
instructions: '{% include "tracker.md" %}'
tools: [jira_search, jira_read, jira_comment, jira_move]
budget:
  steps: 12
