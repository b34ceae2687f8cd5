; Comes before c.scm, so its patterns win.

(template_declaration (_) @inner .) @note.wrapper
(using_declaration) @note.opaque

; Definitions

(namespace_definition name: (_)) @define.namespace
[(using_declaration) (namespace_alias_definition)] @bind.import
(class_specifier body: (_)) @define.class
(class_specifier (base_class_clause (_) @base)) @define.class
(struct_specifier (base_class_clause (_) @base)) @define.class
(alias_declaration) @define.alias
(lambda_expression declarator: (_ parameters: (_) @parameters)?) @define.function
(optional_parameter_declaration) @bind.parameter @mark.optional
(variadic_parameter_declaration) @bind.parameter @mark.rest @mark.listed

; Scopes and flow

[(for_range_loop) (catch_clause)] @scope.block
(for_range_loop declarator: (_) @declarator right: (_) @each) @bind.local
(catch_clause parameters: (parameter_list (parameter_declaration) @bind.local))
(return_statement (_) @flow.return)
(structured_binding_declarator) @unpack.item

; Expressions

(call_expression
  function: (template_function
    name: (identifier) @_cast
    arguments: (template_argument_list . (_) @type))
  (#match? @_cast "_cast$")) @expr.cast
(call_expression
  function: (qualified_identifier
    name: (template_function name: (identifier) @_make arguments: (template_argument_list . (_) @type)))
  (#any-of? @_make "make_unique" "make_shared")) @expr.new
(new_expression) @expr.new
(compound_literal_expression value: (_) @arguments) @expr.new
(declaration
  type: [(type_identifier) (qualified_identifier) (template_type)] @type
  declarator: [
    (identifier)
    (init_declarator declarator: (identifier) value: [(argument_list) (initializer_list)] @arguments)
  ] @expr.new)
; `Lock lock(mutex);` reads as a prototype.
(compound_statement
  (declaration
    type: (_) @type
    declarator: (function_declarator declarator: (identifier) parameters: (_) @arguments) @expr.new))
(field_initializer . (_) @type [(argument_list) (initializer_list)] @arguments) @expr.new @mark.chained
(field_initializer (field_identifier) @type.name)
(binary_expression
  left: [(identifier) (field_expression) (call_expression) (binary_expression)] @object
  operator: ["==" "!=" "<" "+" "-" "<<" ">>"] @name
  right: (_) @argument) @expr.call @mark.operator
(field_expression argument: (_) @object field: (template_method name: (_) @name)) @expr.member

(qualified_identifier name: (template_type arguments: (_) @arguments)) @type.path
(qualified_identifier) @expr.path
(qualified_identifier
  name: [(identifier) (type_identifier) (qualified_identifier)] @note.ignore)
(qualified_identifier
  name: [(template_type name: (_) @note.ignore) (template_function name: (_) @note.ignore)])
[(template_type name: (_) @type) (template_function name: (_) @type)] @type.generic
[(template_type arguments: (_) @arguments) (template_function arguments: (_) @arguments)] @type.generic
(namespace_identifier) @type.name
(dependent_type) @type.same
(this) @expr.self
(raw_string_literal) @expr.string
