[(line_comment) (block_comment)] @note.comment
[(annotation) (marker_annotation)] @note.attribute
[(package_declaration) (import_declaration)] @note.opaque

; Definitions

(package_declaration [(identifier) (scoped_identifier)] @name) @define.namespace @mark.open
(import_declaration [(identifier) (scoped_identifier)] @module) @bind.import
(import_declaration (asterisk)) @bind.import @mark.everything

[(class_declaration) (enum_declaration) (record_declaration)] @define.class
[(interface_declaration) (annotation_type_declaration)] @define.interface
(class_declaration superclass: (superclass (_) @base)) @define.class
(class_declaration interfaces: (_ (type_list (_) @base))) @define.class
(enum_declaration interfaces: (_ (type_list (_) @base))) @define.class
(record_declaration interfaces: (_ (type_list (_) @base))) @define.class
(interface_declaration (extends_interfaces (type_list (_) @base))) @define.interface
(object_creation_expression type: (_) @base (class_body) @define.object)
(enum_declaration name: (_) @base body: (enum_body (enum_constant body: (_) @define.object)))
(type_parameter (type_identifier) @name) @define.generic
(type_parameter (type_bound (_) @type)) @define.generic

[(method_declaration) (annotation_type_element_declaration)] @define.function
(method_declaration !body) @define.function @mark.abstract
(method_declaration (modifiers "static" @mark.static)) @define.function
(constructor_declaration) @define.function @mark.constructor
(record_declaration
  parameters: (_) @parameters
  body: (class_body (compact_constructor_declaration) @define.function @mark.constructor))
(record_declaration parameters: (_ (formal_parameter) @define.function @mark.getter))
(lambda_expression) @define.function
(lambda_expression parameters: (identifier) @name @bind.parameter)
(lambda_expression body: (expression) @flow.return)
(inferred_parameters (identifier) @name @bind.parameter)
(formal_parameter) @bind.parameter
(spread_parameter
  (_) @type . (variable_declarator name: (_) @name)) @bind.parameter @mark.rest

(field_declaration declarator: (_ name: (_) @name value: (_)? @value)) @define.variable
(constant_declaration declarator: (_ name: (_) @name value: (_)? @value)) @define.variable
(enum_constant) @define.variable @mark.variant

; Scopes and flow

[
  (block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement)
] @scope.block
(local_variable_declaration declarator: (_ name: (_) @name value: (_)? @value)) @bind.local
(local_variable_declaration
  type: (_) @expected
  declarator: (_ value: (lambda_expression) @define.function))
(enhanced_for_statement value: (_) @each) @bind.local
(resource name: (_)) @bind.local
(catch_formal_parameter (catch_type) @type) @bind.local
(instanceof_expression right: (_) @type name: (_)) @bind.local
(type_pattern (_) @type (identifier) @name .) @bind.local
(return_statement (_) @flow.return)
(assignment_expression left: (_) @target operator: "=") @flow.assign
(assignment_expression
  left: (_) @target
  operator: ["+=" "-=" "*=" "/=" "%=" "&=" "|=" "^=" "<<=" ">>=" ">>>="]) @flow.assign @mark.update
(update_expression (_) @target) @flow.assign @mark.update
(element_value_pair key: (_) @note.ignore)

; Expressions

(method_invocation) @expr.call
(object_creation_expression) @expr.new
(enum_constant arguments: (_)) @expr.new @mark.chained
(explicit_constructor_invocation constructor: (this)) @expr.new @mark.chained
(explicit_constructor_invocation constructor: (super)) @expr.new @mark.chained @mark.super
(field_access object: (_) @type field: (this)) @expr.cast
(field_access field: (_) @name) @expr.member
(method_reference . (_) @object (identifier) @name .) @expr.member
(array_access array: (_) @value) @expr.element
(cast_expression) @expr.cast
(parenthesized_expression) @expr.same
(assignment_expression) @expr.same
(ternary_expression consequence: (_) @value alternative: (_) @value) @expr.either
(binary_expression operator: ["==" "!=" "<" ">" "<=" ">=" "&&" "||"]) @expr.boolean @mark.computed
(binary_expression operator: "+" right: (string_literal)) @expr.string @mark.computed
(binary_expression left: (_) @value) @expr.same @mark.computed
(identifier) @expr.name
(this) @expr.self
(super) @expr.super
(string_literal) @expr.string
(character_literal) @expr.char
[(decimal_integer_literal) (hex_integer_literal)] @expr.integer
(decimal_floating_point_literal) @expr.float
[(true) (false)] @expr.boolean
(null_literal) @expr.null
(class_literal (_) @value) @expr.class
(array_creation_expression type: (_) @value) @expr.array

(type_identifier) @type.name
(scoped_type_identifier . (_) @object (type_identifier) @name .) @type.member
(generic_type . (_) @type (type_arguments) @arguments) @type.generic
(array_type) @type.list
(catch_type) @type.either
[(wildcard) (annotated_type)] @type.same
[(integral_type) (floating_point_type) (boolean_type)] @type.builtin
