(comment) @note.comment

; Definitions. Every class can be reopened.

[(class) (module)] @define.class @mark.partial
(class superclass: (superclass (_) @base)) @define.class
(class name: (scope_resolution) @note.opaque)
(module name: (scope_resolution) @note.opaque)
(method) @define.function
(singleton_method) @define.function @mark.static
(singleton_class body: (body_statement (method) @define.function @mark.static))
(call
  method: (identifier) @_attribute
  arguments: (argument_list (simple_symbol) @name @define.function @mark.getter) @mark.attribute
  (#match? @_attribute "^[cm]?attr(_reader|_accessor)?$"))
(call
  method: (identifier) @_attribute
  arguments: (argument_list (simple_symbol) @name @define.function @mark.setter) @mark.attribute
  (#match? @_attribute "^[cm]?attr_(writer|accessor)$"))
(call
  method: (identifier) @_define
  arguments: (argument_list . (simple_symbol) @name)
  block: (_) @define.function
  (#eq? @_define "define_method")) @extent
(call
  method: (identifier) @_runner
  arguments: (argument_list . (string . (string_content) @name))
  block: (_) @define.function @mark.test @mark.unbound
  (#any-of? @_runner "describe" "context" "it" "test" "specify")) @extent
[(block) (do_block)] @define.function
[(alias) (call method: (identifier) @_alias (#eq? @_alias "alias_method"))] @bind.import
(alias) @note.opaque
(call
  method: (identifier) @_require
  arguments: (argument_list (string . (string_content) @module .))
  (#any-of? @_require "require" "require_relative" "autoload")) @bind.import

(method_parameters (identifier) @name @bind.parameter)
(block_parameters (identifier) @name @bind.parameter)
(block_parameters (destructured_parameter) @pattern @bind.parameter)
[(optional_parameter) (keyword_parameter) (block_parameter)] @bind.parameter @mark.optional
[(splat_parameter) (hash_splat_parameter)] @bind.parameter @mark.rest
(assignment left: (constant) @name right: (_) @value) @define.variable
(assignment left: [(instance_variable) (class_variable)] @name right: (_) @value) @define.field
(operator_assignment left: (instance_variable) @name operator: "||=" right: (_) @value) @define.field

; Flow

(assignment left: (identifier) @target right: (_) @value) @flow.assign @mark.declares
(operator_assignment left: (identifier) @target right: (_) @value) @flow.assign @mark.declares
(assignment left: [(call) (instance_variable) (class_variable)] @target) @flow.assign
(operator_assignment left: [(call) (instance_variable)] @target) @flow.assign @mark.update
(assignment left: (left_assignment_list) @pattern right: (_) @value) @bind.local
(rescue exceptions: (exceptions . (_) @type)? variable: (exception_variable (_) @name)) @bind.local
(for pattern: (_) @pattern value: (in (_) @each)) @bind.local
[(left_assignment_list) (destructured_parameter)] @unpack.item
(rest_assignment) @unpack.same
(call) @unpack.nothing
(method body: (_) @flow.return)
(singleton_method body: (_) @flow.return)
(block body: (_) @flow.return)
(return (argument_list . (_) @flow.return .))

; Expressions

(call receiver: (self) method: (identifier) @_class (#eq? @_class "class")) @expr.self
(call receiver: (_) @type method: (identifier) @_new (#eq? @_new "new")) @expr.new
(call !receiver method: (identifier) @_new (#eq? @_new "new")) @expr.new
(call method: (identifier) @expr.nothing (#eq? @expr.nothing "new"))
((identifier) @expr.new (#eq? @expr.new "new"))
(call method: (super) @expr.nothing) @expr.call @mark.super
(super) @expr.call @mark.super
(call receiver: (_) @object method: (_) @name) @expr.call
(call !receiver method: [(identifier) (constant)] @name) @expr.call
(call block: (_) @argument) @expr.call
(binary left: (_) @value operator: ["||" "or"] right: (_) @value) @expr.either
(binary left: (_) @object operator: ["<<" "+" "==" "<=>"] @name right: (_) @argument)
  @expr.call @mark.operator
(assignment left: (element_reference object: (_) @object "[" @name) @expr.nothing)
(element_reference object: (_) @object "[" @name (_) @argument) @expr.call @mark.operator
(pair key: (hash_key_symbol) @key) @expr.named
[(instance_variable) (class_variable)] @expr.member
(scope_resolution) @expr.path
(scope_resolution [(constant) (scope_resolution)] @note.ignore)
[(identifier) (constant)] @expr.name
(self) @expr.self
[
  (assignment) (operator_assignment) (parenthesized_statements) (body_statement) (block_body)
  (begin) (then) (else)
] @expr.same
(conditional consequence: (_) @value alternative: (_) @value) @expr.either
(if consequence: (_) @value alternative: (_)? @value) @expr.either
(array) @expr.list
(right_assignment_list) @expr.tuple
[(string) (simple_symbol)] @expr.string
(integer) @expr.integer
(float) @expr.float
[(true) (false)] @expr.boolean
(nil) @expr.null
