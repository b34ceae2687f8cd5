(class_declaration (class_heritage (_) @base)) @define.class
(class (class_heritage (_) @base)) @define.class
(field_definition property: (_) @name) @define.variable
(field_definition "static" @mark.static property: (_) @name) @define.variable
(field_definition
  property: (_) @name
  value: [(arrow_function) (function_expression)] @define.function) @extent
(assignment_expression
  left: (member_expression object: (this) property: (_) @name)
  right: (_) @value) @define.field

(formal_parameters [(identifier) (object_pattern) (array_pattern)] @pattern @bind.parameter)
(formal_parameters (assignment_pattern left: (_) @pattern right: (_) @value) @bind.parameter)
(formal_parameters (rest_pattern (_) @pattern) @bind.parameter @mark.rest)
