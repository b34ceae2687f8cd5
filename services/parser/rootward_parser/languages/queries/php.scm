(comment) @note.comment
(attribute_list) @note.attribute

; Definitions

(namespace_definition body: (_)) @define.namespace
(namespace_definition !body) @define.namespace @mark.open
(namespace_use_clause) @bind.import @note.opaque
[(require_expression) (require_once_expression) (include_expression) (include_once_expression)]
  @bind.import
[(class_declaration) (enum_declaration)] @define.class
(interface_declaration) @define.interface
(trait_declaration) @define.interface
(anonymous_class) @define.object

[(function_definition) (method_declaration) (anonymous_function) (arrow_function)] @define.function
(method_declaration !body) @define.function @mark.abstract
(method_declaration (static_modifier) @mark.static) @define.function
[(simple_parameter) (property_promotion_parameter)] @bind.parameter
(simple_parameter default_value: (_) @value) @bind.parameter
(variadic_parameter) @bind.parameter @mark.rest
(property_promotion_parameter name: (variable_name (name) @name)) @define.field
(property_declaration
  (property_element name: (variable_name (name) @name) default_value: (_)? @value)) @define.variable
(const_declaration (const_element . (name) @name (_) @value)) @define.variable
(enum_case) @define.variable @mark.variant

; Flow

(assignment_expression left: (variable_name) @target right: (_) @value) @flow.assign @mark.declares
(assignment_expression
  left: [(member_access_expression) (scoped_property_access_expression)] @target
  right: (_) @value) @flow.assign
(augmented_assignment_expression left: (_) @target) @flow.assign @mark.update
(update_expression (_) @target) @flow.assign @mark.update
(foreach_statement . (_) @each . [(variable_name) @name (pair (variable_name) @name .)]) @bind.local
(catch_clause) @bind.local
(if_statement) @scope.block
(binary_expression left: (variable_name) @name "instanceof" right: (_) @type) @flow.narrow
(return_statement (_) @flow.return)
(arrow_function body: (_) @flow.return)

; Expressions

((variable_name) @expr.self (#eq? @expr.self "$this"))
((relative_scope) @expr.super (#eq? @expr.super "parent"))
(relative_scope) @expr.self
(object_creation_expression (name) @type.self (#any-of? @type.self "self" "static"))
(named_type (name) @type.self (#any-of? @type.self "self" "static"))
(named_type (name) @type.super (#eq? @type.super "parent"))
(variable_name) @expr.name
(function_call_expression function: (_) @callee) @expr.call
[(member_call_expression) (nullsafe_member_call_expression)] @expr.call
(scoped_call_expression scope: (_) @object) @expr.call
(object_creation_expression (anonymous_class) @value) @expr.same
(object_creation_expression . (_) @type (arguments)? @arguments) @expr.new
[(member_access_expression) (nullsafe_member_access_expression)] @expr.member
(scoped_property_access_expression scope: (_) @object name: (variable_name (name) @name)) @expr.member
(class_constant_access_expression . (_) @object (name) @name .) @expr.member
(subscript_expression . (_) @value) @expr.element
(argument name: (_) @key) @expr.named
[(argument) (parenthesized_expression) (clone_expression) (assignment_expression)] @expr.same
(binary_expression left: (_) @value "??" right: (_) @value) @expr.either
(conditional_expression !body condition: (_) @value alternative: (_) @value) @expr.either
(conditional_expression body: (_) @value alternative: (_) @value) @expr.either
[(string) (encapsed_string)] @expr.string
(integer) @expr.integer
(float) @expr.float
(boolean) @expr.boolean
(null) @expr.null

(qualified_name) @type.path
(function_call_expression function: (name) @expr.name)
(argument (name) @expr.name .)
(binary_expression (name) @expr.name)
(named_type (name) @type.name)
(base_clause (name) @type.name)
(class_interface_clause (name) @type.name)
(use_declaration (name) @type.name)
(attribute (name) @type.name)
(object_creation_expression (name) @type.name)
(scoped_call_expression scope: (name) @type.name)
(scoped_property_access_expression scope: (name) @type.name)
(class_constant_access_expression . (name) @type.name)
[(named_type) (optional_type)] @type.same
[(union_type) (intersection_type) (type_list)] @type.either
(primitive_type) @type.builtin
