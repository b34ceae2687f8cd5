; TSX has no casts in angle brackets.
(type_assertion (type_arguments (_) @type)) @expr.cast
