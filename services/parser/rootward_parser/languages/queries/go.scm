(comment) @note.comment
(type_declaration . (_) @inner .) @note.wrapper
(var_declaration . (var_spec) @inner .) @note.wrapper
(const_declaration . (const_spec) @inner .) @note.wrapper

; Definitions

(package_clause (package_identifier) @name) @define.namespace @mark.open
(import_spec path: (_) @module) @bind.import

(type_spec type: (_) @type) @define.class
(type_alias) @define.alias
(struct_type) @define.object
(interface_type) @define.object
(type_parameter_declaration name: (_) @name type: (_) @type) @define.generic
(field_declaration name: (_) @name) @define.variable
(field_declaration
  !name
  type: [
    (type_identifier) @name
    (qualified_type name: (_) @name)
    (generic_type type: (type_identifier) @name)
  ]) @define.variable @mark.hidden

[(function_declaration) (func_literal) (function_type)] @define.function
(method_elem) @define.function @mark.abstract
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))) @define.function
(method_declaration receiver: (parameter_list (parameter_declaration) @bind.local))
(parameter_declaration name: (_) @name) @bind.parameter
(parameter_declaration !name) @bind.parameter
(variadic_parameter_declaration) @bind.parameter @mark.rest
(function_declaration result: (parameter_list (parameter_declaration name: (_) @name) @bind.local))
(method_declaration result: (parameter_list (parameter_declaration name: (_) @name) @bind.local))
(var_spec name: (identifier) @name) @define.variable
(const_spec name: (identifier) @name) @define.variable

; Scopes and flow

[
  (block) (for_statement) (expression_switch_statement) (type_switch_statement)
  (expression_case) (type_case) (communication_case) (default_case)
] @scope.block
(if_statement initializer: (_)) @scope.block
(short_var_declaration left: (_) @pattern right: (_) @value) @bind.local
(receive_statement left: (_) @pattern right: (_) @value) @bind.local
(range_clause left: (expression_list . (_) @name)) @bind.local
(range_clause left: (expression_list (_) . (_) @name) right: (_) @element) @bind.local
(type_switch_statement alias: (_) @pattern value: (_) @value) @bind.local
(type_switch_statement alias: (_) @pattern (type_case . type: (_) @type . (statement_list)) @bind.local)
(assignment_statement left: (expression_list (_) @target) operator: "=") @flow.assign
(assignment_statement
  left: (expression_list (_) @target)
  operator: ["+=" "-=" "*=" "/=" "%=" "&=" "|=" "^=" "&^=" "<<=" ">>="]) @flow.assign @mark.update
(inc_statement (_) @target) @flow.assign @mark.update
(dec_statement (_) @target) @flow.assign @mark.update
(expression_list) @unpack.result

; Expressions

(composite_literal
  type: [(type_identifier) (qualified_type) (generic_type)] @object
  body: (literal_value
    (keyed_element key: (literal_element (identifier) @name) @expr.member @mark.write)))
(keyed_element key: (literal_element (identifier) @note.ignore))
(call_expression
  function: (identifier) @_make
  arguments: (argument_list . (_) @type)
  (#any-of? @_make "make" "new")) @expr.cast
(call_expression function: (index_expression operand: (_) @callee)) @expr.call
(call_expression function: (_) @callee) @expr.call
; `f[T](x)` reads as a conversion.
(type_conversion_expression type: (generic_type) @callee operand: (_) @argument) @expr.call
[(type_assertion_expression) (type_conversion_expression)] @expr.cast
(composite_literal) @expr.new
(selector_expression operand: (_) @object field: (_) @name) @expr.member
(index_expression operand: (_) @value) @expr.element
(unary_expression operator: "<-") @expr.element
(unary_expression operator: ["&" "*"]) @expr.same
(slice_expression operand: (_) @value) @expr.same
[(parenthesized_expression) (variadic_argument)] @expr.same
(expression_list) @expr.tuple
(identifier) @expr.name
[(interpreted_string_literal) (raw_string_literal)] @expr.string
(int_literal) @expr.integer
(float_literal) @expr.float
[(true) (false)] @expr.boolean
(nil) @expr.null

[(type_identifier) (package_identifier)] @type.name
(qualified_type package: (_) @object) @type.member
(generic_type type_arguments: (_) @arguments) @type.generic
[(pointer_type) (parenthesized_type) (type_elem) (type_constraint)] @type.same
[(slice_type) (channel_type)] @type.list
(array_type element: (_) @value) @type.list
(implicit_length_array_type element: (_) @value) @type.list
(map_type) @type.map
(parameter_list) @type.tuple
(parameter_declaration) @type.same
