[(line_comment) (block_comment)] @note.comment
(attribute_item) @note.attribute @note.opaque
[(use_declaration) (extern_crate_declaration) (inner_attribute_item)] @note.opaque

; Definitions

(use_declaration) @bind.import
(extern_crate_declaration) @bind.import
(mod_item !body) @bind.import @note.opaque
(mod_item body: (_)) @define.module
[(struct_item) (enum_item) (union_item)] @define.class
(enum_variant) @define.class @mark.variant
(trait_item) @define.interface
(trait_item bounds: (trait_bounds (_) @base)) @define.interface
(impl_item) @define.extension
(impl_item trait: (_) @base) @define.extension
(type_item) @define.alias
(type_parameter) @define.generic
(type_parameter bounds: (trait_bounds (_) @type)) @define.generic
(where_predicate left: (type_identifier) @name bounds: (trait_bounds (_) @type)) @define.generic

[(function_item) (closure_expression) (function_type)] @define.function
(function_signature_item) @define.function @mark.abstract
(macro_definition) @define.function @mark.macro
(parameter) @bind.parameter
(closure_parameters
  [(identifier) (tuple_pattern) (reference_pattern) (mut_pattern)] @pattern @bind.parameter)
(function_type parameters: (parameters (_) @type @bind.parameter))
[(field_declaration) (const_item) (static_item)] @define.variable
(ordered_field_declaration_list type: (_) @type @define.variable) @mark.positional @mark.hidden

; Scopes and flow

[(block) (match_arm) (if_expression) (while_expression) (for_expression)] @scope.block
[(let_declaration) (let_condition)] @bind.local
(for_expression value: (_) @each) @bind.local
(match_expression
  value: (_) @value
  body: (match_block (match_arm pattern: (match_pattern . (_) @pattern) @bind.local)))
(closure_expression body: (_) @flow.return)
(assignment_expression left: (_) @target right: (_) @value) @flow.assign
(compound_assignment_expr left: (_) @target) @flow.assign @mark.update

(tuple_struct_pattern type: (identifier) @_wrapper (#any-of? @_wrapper "Some" "Ok")) @unpack.same
(tuple_struct_pattern type: (_) @type) @unpack.item
(struct_pattern type: (_) @type) @unpack.same
[(tuple_pattern) (slice_pattern)] @unpack.item
(field_pattern name: (_) @key pattern: (_) @pattern) @unpack.field
(field_pattern name: (_) @key @pattern !pattern) @unpack.field
[(reference_pattern) (ref_pattern) (mut_pattern) (or_pattern) (captured_pattern)] @unpack.same
[(scoped_identifier) (mutable_specifier) (range_pattern)] @unpack.nothing
((identifier) @unpack.nothing (#match? @unpack.nothing "^[A-Z]"))

; Expressions

([(identifier) (type_identifier)] @type.self (#eq? @type.self "Self"))
(scoped_identifier path: (self) @module @expr.module)
(scoped_type_identifier path: (self) @module @expr.module)
[(crate) (super)] @module @expr.module
(scoped_identifier path: (identifier) @type.name)
(scoped_type_identifier path: (identifier) @type.name)
(scoped_identifier path: (_) @object) @expr.member
(scoped_type_identifier path: (_) @object) @type.member
(struct_expression
  name: (_) @object
  body: (field_initializer_list (field_initializer field: (_) @name) @expr.member @mark.write))

(call_expression function: (identifier) @_self (#eq? @_self "Self")) @expr.new
(call_expression function: (_) @callee) @expr.call
(generic_function function: (_) @type type_arguments: (_) @arguments) @expr.generic
(struct_expression name: (_) @type) @expr.new
(macro_invocation macro: (identifier) @name) @expr.call @mark.macro
(macro_invocation (token_tree) @expr.unparsed)
(macro_rule right: (_) @expr.unparsed)
(token_tree (identifier) @note.ignore)
(field_expression value: (_) @object field: (_) @name) @expr.member
(index_expression . (_) @value) @expr.element
(type_cast_expression) @expr.cast
[
  (reference_expression) (unary_expression) (try_expression) (await_expression)
  (parenthesized_expression) (block) (unsafe_block) (else_clause)
] @expr.same
(if_expression consequence: (_) @value alternative: (_) @value) @expr.either
(match_expression body: (match_block (match_arm value: (_) @value))) @expr.either
(tuple_expression) @expr.tuple
(array_expression) @expr.list
(identifier) @expr.name
(self) @expr.self
[(string_literal) (raw_string_literal)] @expr.string
(char_literal) @expr.char
(integer_literal) @expr.integer
(float_literal) @expr.float
(boolean_literal) @expr.boolean

(type_identifier) @type.name
(primitive_type) @type.builtin
(generic_type type_arguments: (_) @arguments) @type.generic
(generic_type_with_turbofish type_arguments: (_) @arguments) @type.generic
[(reference_type) (pointer_type) (dynamic_type) (abstract_type) (bracketed_type) (type_binding)] @type.same
(qualified_type type: (_) @value) @type.same
(bounded_type) @type.either
(array_type element: (_) @value) @type.list
(tuple_type) @type.tuple
