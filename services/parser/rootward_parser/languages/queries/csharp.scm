[(comment) (documentation_comment)] @note.comment
(attribute_list) @note.attribute
(using_directive) @note.opaque

; Definitions

(using_directive) @bind.import
(namespace_declaration) @define.namespace
(file_scoped_namespace_declaration) @define.namespace @mark.open
[(class_declaration) (struct_declaration) (record_declaration) (enum_declaration)] @define.class
(interface_declaration) @define.interface
(delegate_declaration) @define.function @mark.abstract @mark.signature
(type_parameter) @define.generic
(type_parameter_constraints_clause
  . (identifier) @name (type_parameter_constraint type: (_) @type)) @define.generic

[(method_declaration) (local_function_statement) (lambda_expression) (anonymous_method_expression)]
  @define.function
(constructor_declaration) @define.function @mark.constructor
(class_declaration (parameter_list) @parameters @define.function @mark.constructor)
(record_declaration (parameter_list) @parameters @define.function @mark.constructor)
(class_declaration (parameter_list (parameter) @define.field @mark.hidden))
(record_declaration (parameter_list (parameter) @define.field))
[(operator_declaration) (indexer_declaration) (destructor_declaration) (conversion_operator_declaration)]
  @define.function @mark.special
(parameter) @bind.parameter
(implicit_parameter) @name @bind.parameter
(parameter_list type: (_) @type name: (_) @name @bind.parameter) @mark.rest @mark.listed
(lambda_expression body: (_) @flow.return)

(field_declaration (variable_declaration type: (_) @type (variable_declarator) @declarator)) @define.variable
(event_field_declaration
  (variable_declaration type: (_) @type (variable_declarator) @declarator)) @define.variable
(property_declaration accessors: (_)? @body) @define.variable
(enum_member_declaration) @define.variable @mark.variant

; Scopes and flow

[(block) (for_statement) (foreach_statement) (using_statement) (catch_clause) (switch_section)]
  @scope.block
(local_declaration_statement
  (variable_declaration type: (_) @type (variable_declarator) @declarator @bind.local))
(using_statement (variable_declaration type: (_) @type (variable_declarator) @declarator @bind.local))
(for_statement (variable_declaration type: (_) @type (variable_declarator) @declarator @bind.local))
(foreach_statement left: (_) @name right: (_) @each) @bind.local
[(declaration_pattern) (declaration_expression) (catch_declaration)] @bind.local
(assignment_expression left: (_) @target operator: "=") @flow.assign
(assignment_expression left: (_) @target operator: _ @_operator (#not-eq? @_operator "="))
  @flow.assign @mark.update
(postfix_unary_expression (_) @target ["++" "--"]) @flow.assign @mark.update

; Expressions

(object_creation_expression
  type: (_) @object
  initializer: (initializer_expression
    (assignment_expression left: (identifier) @name @expr.member @mark.write)))
(invocation_expression function: (identifier) @name) @expr.call
(invocation_expression
  function: (member_access_expression
    expression: _ @object
    name: (generic_name (identifier) @name (type_argument_list) @types))) @expr.call
(invocation_expression
  function: (member_access_expression name: (identifier)) @callee) @expr.call
(invocation_expression function: (generic_name) @callee) @expr.call
(object_creation_expression) @expr.new
(variable_declaration
  type: (_) @type
  (variable_declarator (implicit_object_creation_expression (argument_list) @arguments) @expr.new))
(constructor_initializer "this" (argument_list) @arguments) @expr.new @mark.chained
(constructor_initializer "base" (argument_list) @arguments) @expr.new @mark.chained @mark.super
(primary_constructor_base_type (argument_list) @arguments) @expr.new @mark.chained
(member_access_expression expression: _ @object name: (identifier) @name) @expr.member
(member_access_expression
  expression: _ @object
  name: (generic_name (identifier) @name)) @expr.member
(element_access_expression expression: _ @value) @expr.element
(binary_expression left: (_) @value operator: "??" right: (_) @value) @expr.either
(binary_expression operator: "+" right: (string_literal)) @expr.string @mark.computed
(conditional_expression consequence: (_) @value alternative: (_) @value) @expr.either
(cast_expression) @expr.cast
(as_expression right: (_) @type) @expr.cast
(argument name: (_) @key) @expr.named
(argument name: (_) @note.ignore)
(argument "this" @value) @expr.same
[
  (argument) (parenthesized_expression) (await_expression) (postfix_unary_expression)
  (arrow_expression_clause)
] @expr.same
(declaration_expression) @expr.cast
(array_creation_expression) @expr.cast
"this" @expr.self
"base" @expr.super
[(string_literal) (verbatim_string_literal) (interpolated_string_expression)] @expr.string
(character_literal) @expr.char
(integer_literal) @expr.integer
(real_literal) @expr.float
(boolean_literal) @expr.boolean
(null_literal) @expr.null

(generic_name (identifier) @type (type_argument_list) @arguments) @type.generic
(qualified_name name: (generic_name (type_argument_list) @arguments)) @type.path
[(qualified_name) (alias_qualified_name)] @type.path
(qualified_name [(identifier) (qualified_name)] @note.ignore)
(array_type type: (_) @value) @type.list
[(nullable_type) (pointer_type) (ref_type)] @type.same
(tuple_type) @type.tuple
(tuple_element type: (_) @value) @type.same
(predefined_type) @type.builtin
(parameter type: (identifier) @type.name)
(variable_declaration type: (identifier) @type.name)
(property_declaration type: (identifier) @type.name)
(identifier) @expr.name
