"""One engine for every language that a tree-sitter query can describe.

Reading a file: `captures` runs the query, `scopes` nests what it found, `outline` makes the
symbols, and `extraction` reduces declarations and expressions to the `records` that are cached.

Linking a file: `catalogue` finds other files, `resolver` evaluates terms with the help of `names`,
`hierarchy` and `calls`, and `links` turns the results into edges.
"""
