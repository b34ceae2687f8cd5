(ambient_declaration (_) @inner) @note.wrapper

(abstract_class_declaration) @define.class
(class_declaration (class_heritage) @heritage) @define.class
(abstract_class_declaration (class_heritage) @heritage) @define.class
(class (class_heritage) @heritage) @define.class
(extends_clause value: (_) @type type_arguments: (_)? @arguments) @type.generic
(interface_declaration) @define.interface
(interface_declaration (extends_type_clause (_) @base)) @define.interface
(enum_declaration) @define.class
(enum_body (property_identifier) @name @define.variable) @mark.variant @mark.static
(enum_assignment) @define.variable @mark.variant @mark.static
(type_alias_declaration value: (_) @type) @define.alias @mark.structural
(object_type) @define.object
(internal_module) @define.module
(type_parameter) @define.generic
(type_parameter constraint: (_) @type) @define.generic

[(function_signature) (method_signature)] @define.function @mark.prototype
(abstract_method_signature) @define.function @mark.abstract
(call_signature) @define.function @mark.callable @mark.hidden
(function_type) @define.function
(public_field_definition) @define.variable
(public_field_definition "static" @mark.static) @define.variable
(public_field_definition
  name: (_) @name
  value: [(arrow_function) (function_expression)] @define.function) @extent
(property_signature) @define.variable
(property_signature
  name: (_) @name
  type: (type_annotation (function_type) @define.function @mark.abstract)) @extent
(variable_declarator
  type: (_) @expected
  value: [(arrow_function) (function_expression)] @define.function)

(required_parameter) @bind.parameter
(optional_parameter) @bind.parameter @mark.optional
(required_parameter pattern: (rest_pattern) @pattern) @bind.parameter @mark.rest @mark.listed
(required_parameter [(accessibility_modifier) "readonly"]) @define.field
(optional_parameter [(accessibility_modifier) "readonly"]) @define.field

(call_expression function: (_) @callee type_arguments: (_) @types) @expr.call
(new_expression constructor: (_) @type type_arguments: (_) @types) @expr.new
(as_expression (_) (_) @type) @expr.cast
(as_expression (_) @value "const") @expr.same
(satisfies_expression . (_) @value) @expr.same
(non_null_expression) @expr.same

(type_identifier) @type.name
(predefined_type) @type.builtin
(this_type) @type.self
(nested_type_identifier module: (_) @object) @type.member
(nested_identifier property: (_) @name) @type.member
(generic_type name: (_) @type type_arguments: (_) @arguments) @type.generic
(array_type) @type.list
(tuple_type) @type.tuple
[(union_type) (intersection_type)] @type.either
(type_query) @type.typeof
[(type_annotation) (parenthesized_type) (readonly_type) (constraint)] @type.same
