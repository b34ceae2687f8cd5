; This grammar has few fields, so the language's class finds the parts of definitions.

[(line_comment) (multiline_comment)] @note.comment
(annotation) @note.attribute
[(package_header) (import_header)] @note.opaque

; Definitions

(package_header (identifier) @name) @define.namespace @mark.open
(import_header (identifier) @module (import_alias (_) @alias)?) @bind.import
(import_header (wildcard_import)) @bind.import @mark.everything
[(class_declaration) (object_declaration)] @define.class
(object_literal) @define.object
(type_alias . (modifiers)? . (type_identifier) @name (_) @type .) @define.alias
(type_parameter (type_identifier) @name (user_type)? @type) @define.generic

[(function_declaration) (anonymous_function) (function_type)] @define.function
(lambda_literal (lambda_parameters)? @parameters) @define.function @mark.lambda
(primary_constructor) @parameters @define.function @mark.constructor
(secondary_constructor) @define.function @mark.constructor
(getter (function_body)) @define.function @mark.getter
(setter (function_body)) @define.function @mark.setter
[(parameter) (class_parameter)] @bind.parameter
(function_type_parameters [(user_type) (nullable_type)] @type @bind.parameter)
(lambda_parameters [(variable_declaration) (multi_variable_declaration)] @bind.parameter)
(class_parameter) @define.field
(property_declaration) @define.variable
(enum_entry (simple_identifier) @name) @define.variable @mark.variant
(enum_entry (class_body) @define.object)

; Scopes and flow

[(statements) (for_statement) (catch_block) (if_expression) (when_entry) (when_expression)] @scope.block
(for_statement [(variable_declaration) (multi_variable_declaration)] @bind.local . (_) @each)
(when_subject (variable_declaration) @bind.local . (_) @value)
(catch_block) @bind.local
(check_expression . (simple_identifier) @name (user_type) @type) @flow.narrow
(when_expression
  (when_subject (simple_identifier) @name)
  (when_entry (when_condition (type_test (_) @type)) @flow.narrow))
(function_body "=" (_) @flow.return)
(lambda_literal (statements) @flow.return)
(assignment (directly_assignable_expression) @target "=") @flow.assign
(assignment (directly_assignable_expression) @target ["+=" "-=" "*=" "/="]) @flow.assign @mark.update
(postfix_expression (_) @target ["++" "--"]) @flow.assign @mark.update
(multi_variable_declaration) @unpack.item
(variable_declaration . (simple_identifier) @pattern) @unpack.same

; Expressions

; `f(a) { ... }` may read as two calls.
(call_expression
  (call_expression . (_) @callee (call_suffix (value_arguments) @arguments .)) @expr.nothing
  (call_suffix . (annotated_lambda (lambda_literal) @argument))) @expr.call
(call_expression . (simple_identifier) @name) @expr.call
(call_expression . (navigation_expression) @callee) @expr.call
(call_expression (call_suffix (value_arguments) @arguments)) @expr.call
(call_expression (call_suffix (type_arguments) @types)) @expr.call
(call_expression (call_suffix (annotated_lambda (lambda_literal) @argument))) @expr.call
(infix_expression . (_) @object . (simple_identifier) @name . (_) @argument) @expr.call
(additive_expression . (_) @object ["+" "-"] @name (_) @argument) @expr.call @mark.operator
(indexing_expression . (_) @value) @expr.element
(delegation_specifier
  (constructor_invocation (user_type) @type (value_arguments) @arguments) @expr.new @mark.chained)
(enum_entry (value_arguments) @arguments @expr.new @mark.chained)
(constructor_delegation_call "this" (value_arguments) @arguments) @expr.new @mark.chained
(constructor_delegation_call "super" (value_arguments) @arguments) @expr.new @mark.chained @mark.super
(navigation_expression . (_) @object (navigation_suffix (simple_identifier) @name)) @expr.member
(directly_assignable_expression . (_) @object (navigation_suffix (simple_identifier) @name) .)
  @expr.member
(directly_assignable_expression . (simple_identifier) @note.ignore .) @expr.name
(callable_reference (type_identifier) @object (simple_identifier) @name) @expr.member
(callable_reference (type_identifier) @value "class") @expr.class
(callable_reference (type_identifier) @type.name)
(value_argument . (simple_identifier) @key @note.ignore "=") @expr.named
[(value_argument) (parenthesized_expression) (postfix_expression) (control_structure_body) (statements)]
  @expr.same
(property_delegate (call_expression (call_suffix (annotated_lambda (lambda_literal (statements) @value)))))
  @expr.same
(as_expression) @expr.cast
(elvis_expression) @expr.either
(if_expression consequence: (_) @value alternative: (_) @value) @expr.either
(this_expression (type_identifier) @type @type.name) @expr.cast
(this_expression) @expr.self
(super_expression) @expr.super
[(simple_identifier) (interpolated_identifier)] @expr.name
(string_literal) @expr.string
(character_literal) @expr.char
[(integer_literal) (long_literal) (hex_literal)] @expr.integer
(real_literal) @expr.float
(boolean_literal) @expr.boolean
(null_literal) @expr.null

(user_type (type_arguments)? @arguments) @type.path
[(nullable_type) (type_projection) (parenthesized_type) (receiver_type)] @type.same
