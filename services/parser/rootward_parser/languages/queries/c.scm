; What C and C++ share. A `@declarator` is taken apart by the language's class.

(comment) @note.comment

; Definitions

(preproc_include path: (_) @module) @bind.import
(preproc_function_def value: (_)? @body) @define.function @mark.macro
(preproc_params (identifier) @name @bind.parameter)
(preproc_def value: (_)) @define.variable
(preproc_arg) @expr.unparsed

[(struct_specifier body: (_)) (union_specifier body: (_))] @define.class
(enum_specifier body: (_)) @define.class
(enumerator) @define.variable
(type_definition
  type: [
    (struct_specifier !name body: (_)) (union_specifier !name body: (_)) (enum_specifier !name body: (_))
  ] @define.class
  . declarator: (type_identifier) @name) @extent
(type_definition declarator: (_) @declarator) @define.alias
(function_definition declarator: (_) @declarator) @define.function
(declaration declarator: (_) @declarator) @define.variable
(field_declaration declarator: (_) @declarator) @define.variable
(parameter_declaration) @bind.parameter

; Scopes and flow

[(compound_statement) (for_statement) (if_statement)] @scope.block
(assignment_expression left: (_) @target operator: "=" right: (_) @value) @flow.assign
(assignment_expression left: (_) @target operator: _ @_operator (#not-eq? @_operator "="))
  @flow.assign @mark.update
(update_expression argument: (_) @target) @flow.assign @mark.update

; Expressions

(call_expression function: (_) @callee) @expr.call
(field_expression argument: (_) @object field: (field_identifier) @name) @expr.member
(subscript_expression argument: (_) @value) @expr.element
[(cast_expression) (compound_literal_expression)] @expr.cast
[(parenthesized_expression) (pointer_expression)] @expr.same
(conditional_expression consequence: (_) @value alternative: (_) @value) @expr.either
(identifier) @expr.name
[(string_literal) (concatenated_string)] @expr.string
(char_literal) @expr.char
(number_literal) @expr.integer
[(true) (false)] @expr.boolean
(null) @expr.null

(type_identifier) @type.name
[(primitive_type) (sized_type_specifier)] @type.builtin
(type_descriptor type: (_) @value) @type.same
[
  (struct_specifier name: (_) @value !body)
  (union_specifier name: (_) @value !body)
  (enum_specifier name: (_) @value !body)
] @type.same
