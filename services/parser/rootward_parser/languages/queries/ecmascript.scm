; What JavaScript, TypeScript and TSX share.

(comment) @note.comment
(decorator) @note.attribute
(export_statement declaration: (_) @inner) @note.wrapper
(export_statement value: (_) @inner) @note.wrapper
(lexical_declaration . (variable_declarator) @inner .) @note.wrapper
(variable_declaration . (variable_declarator) @inner .) @note.wrapper
(expression_statement (assignment_expression) @inner) @note.wrapper

; Definitions

[(function_declaration) (generator_function_declaration) (method_definition)] @define.function
[(function_expression) (generator_function)] @define.function
(arrow_function) @define.function @mark.arrow
(arrow_function parameter: (_) @parameters @name @bind.parameter)
(arrow_function parameter: (_) @parameters) @define.function
(arrow_function body: (expression) @flow.return)
(method_definition "static" @mark.static) @define.function
(method_definition "get" @mark.getter) @define.function
(method_definition "set" @mark.setter) @define.function
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)] @define.function) @extent
(variable_declarator name: (identifier) @name value: (class) @define.class) @extent
(pair
  key: (property_identifier) @name
  value: [(arrow_function) (function_expression)] @define.function) @extent
; `exports.f = ...`, `Class.prototype.f = ...` and `object.f = ...`
(assignment_expression
  left: (member_expression object: (_) @owner property: (_) @name)
  right: [(arrow_function) (function_expression)] @define.function @mark.assigned) @extent
(assignment_expression
  left: (member_expression object: (identifier) @owner property: (_) @name)
  right: (assignment_expression right: (function_expression) @value)) @define.variable @mark.hidden
(assignment_expression
  left: (member_expression object: (identifier) @type property: (_) @_prototype)
  right: (object) @define.extension
  (#eq? @_prototype "prototype"))
(export_statement value: [(arrow_function) (function_expression)] @define.function @mark.default)
(export_statement value: (class) @define.class @mark.default)
(call_expression
  function: [(identifier) @_runner (member_expression object: (identifier) @_runner)]
  arguments: (arguments
    . (string . (string_fragment) @name)
    [(arrow_function) (function_expression)] @define.function @mark.test @mark.unbound)
  (#any-of? @_runner "describe" "it" "test" "suite")) @extent
; `it.each(rows)("adds", ...)`, and a name in backticks.
(call_expression
  function: (call_expression function: (member_expression object: (identifier) @_runner))
  arguments: (arguments
    . [(string . (string_fragment) @name) (template_string . (string_fragment) @name)]
    [(arrow_function) (function_expression)] @define.function @mark.test @mark.unbound)
  (#any-of? @_runner "describe" "it" "test" "suite")) @extent
(call_expression
  function: [(identifier) @_runner (member_expression object: (identifier) @_runner)]
  arguments: (arguments
    . (template_string . (string_fragment) @name)
    [(arrow_function) (function_expression)] @define.function @mark.test @mark.unbound)
  (#any-of? @_runner "describe" "it" "test" "suite")) @extent

[(class_declaration) (class)] @define.class
(object) @define.object
(pair
  key: (property_identifier) @name
  value: [(identifier) (member_expression) (new_expression) (call_expression) (object)]) @define.variable
(pair key: (property_identifier) @name value: (array) (#eq? @name "mixins")) @define.variable
(object (shorthand_property_identifier) @name @value @define.variable)
; `run({ onDone })` uses `onDone`, while `return { add }` and `exports = { add }` only offer it.
(arguments (object (shorthand_property_identifier) @note.use))
(array (object (shorthand_property_identifier) @note.use))
(pair value: (object (shorthand_property_identifier) @note.use))
(object (spread_element (_) @base)) @define.object
(variable_declarator) @define.variable

; Imports and exports

(import_statement source: (_) @module) @bind.import
(export_statement) @bind.import
(call_expression
  function: [(identifier) (import)] @_require
  arguments: (arguments . (string) @module)
  (#any-of? @_require "require" "import")) @bind.import @expr.module
(assignment_expression
  left: (member_expression) @target
  right: (_) @value
  (#match? @target "^(module\\.exports|(module\\.)?exports\\.[\\w$]+)$")) @bind.import
[(import_statement) (export_clause) (namespace_export)] @note.opaque

; Scopes and flow

[(statement_block) (for_statement) (for_in_statement) (catch_clause) (if_statement)] @scope.block
(for_in_statement left: (_) @pattern "of" right: (_) @each) @bind.local
(for_in_statement left: (_) @pattern "in") @bind.local
(catch_clause parameter: (_) @pattern) @bind.local
(return_statement (_) @flow.return)
(assignment_expression left: (_) @target right: (_) @value) @flow.assign
(augmented_assignment_expression left: (_) @target) @flow.assign @mark.update
(update_expression argument: (_) @target) @flow.assign @mark.update
(binary_expression left: (identifier) @name "instanceof" right: (_) @type) @flow.narrow

[(object_pattern) (rest_pattern)] @unpack.same
(array_pattern) @unpack.item
(shorthand_property_identifier_pattern) @unpack.field
(pair_pattern value: (_) @pattern) @unpack.field
(object_assignment_pattern left: (_) @pattern) @unpack.same
(assignment_pattern left: (_) @pattern) @unpack.same

; Expressions

(call_expression
  function: (member_expression object: (_) @value property: (_) @_bind)
  (#eq? @_bind "bind")) @expr.same
(call_expression
  function: (member_expression object: (_) @callee property: (_) @_call)
  (#any-of? @_call "call" "apply")) @expr.call @mark.reflective
(call_expression function: (_) @callee) @expr.call
(new_expression constructor: (_) @type) @expr.new
(member_expression property: (_) @name) @expr.member
(subscript_expression object: (_) @value) @expr.element
[(identifier) (shorthand_property_identifier)] @expr.name
(this) @expr.self
(super) @expr.super
[(parenthesized_expression) (await_expression)] @expr.same
(assignment_expression) @expr.same
(ternary_expression consequence: (_) @value alternative: (_) @value) @expr.either
(binary_expression left: (_) @value ["||" "??"] right: (_) @value) @expr.either
(binary_expression "&&" right: (_) @value) @expr.same
(pair key: (_) @_key value: (array . (_) . (_)) @expr.tuple (#eq? @_key "mixins"))
(array) @expr.list
[(string) (template_string)] @expr.string
(number) @expr.float
[(true) (false)] @expr.boolean
[(null) (undefined)] @expr.null
