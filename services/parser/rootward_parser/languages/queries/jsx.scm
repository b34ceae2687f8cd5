; Rendering a component runs it. Names in lower case are the host's own elements.
(jsx_opening_element name: (_) @callee (#match? @callee "^[A-Z]|\\.")) @expr.call
(jsx_self_closing_element name: (_) @callee (#match? @callee "^[A-Z]|\\.")) @expr.call
(jsx_opening_element name: (identifier) @note.ignore)
(jsx_self_closing_element name: (identifier) @note.ignore)
(jsx_closing_element) @note.opaque
