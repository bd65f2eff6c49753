(function_statement (function_name) @function.name @sigil) @function
(class_method_definition (simple_name) @function.name) @function
(class_method_definition (type_literal) @returns)
(class_statement . (simple_name) @_class (class_method_definition (simple_name) @constructor) (#eq? @constructor @_class))
(script_block_expression) @function @arrow
[(class_statement . (simple_name) @class.name) (enum_statement . (simple_name) @class.name)] @class
(class_statement (simple_name) (simple_name) @supertype @name)

[(script_parameter (variable) @bind) (class_method_parameter (variable) @bind) (enum_member (simple_name) @bind)
  (class_property_definition (variable) @bind @sigil) (foreach_statement (variable) @bind (pipeline) @bind.element)]
(script_parameter (attribute_list (attribute (type_literal) @bind.type)) (variable) @bind)
(class_method_parameter (type_literal) @bind.type (variable) @bind)
(class_property_definition (type_literal) @bind.type (variable) @bind)
; The grammar gives every operand a node for each level of precedence.
(assignment_expression (left_assignment_expression (_ (_ (_ (_ (_ (_ (_ (_ (unary_expression [
  (variable) @bind
  (member_access (variable) @field.object (member_name (simple_name) @field @write))])))))))))) value: (_) @bind.value)
[(pipeline . (_) @same.as .) (pipeline_chain . (_) @same.as .) (logical_expression . (_) @same.as .)
  (bitwise_expression . (_) @same.as .) (comparison_expression . (_) @same.as .) (additive_expression . (_) @same.as .)
  (multiplicative_expression . (_) @same.as .) (format_expression . (_) @same.as .) (range_expression . (_) @same.as .)
  (array_literal_expression . (_) @same.as .) (unary_expression . (_) @same.as .) (parenthesized_expression (_) @same.as)
  (type_literal (_) @same.as) (type_spec . (_) @same.as .) (type_name . (_) @same.as .)] @same

(command (command_invokation_operator ".") command_name: (_) @import @import.all)
(command command_name: (_) @_import command_elements: (_ . (_) . (generic_token) @import @import.all)
  (#match? @_import "^(?i:import-module)$"))

(variable) @name
(type_identifier) @name @type
((variable) @self @label (#match? @self "^(?i:[$]this)$"))
(command command_name: (command_name) @name @call.function (#match? @name "^[\\w-]+$")) @call
((generic_token) @name (#match? @name "^[A-Z][a-z]+-[A-Z]\\w+$"))
(member_access . (_) @member.object (member_name (simple_name) @member.name)) @member
(invokation_expression . (_) @member.object (member_name (simple_name) @member.name @call.function)
  (#not-match? @member.name "^(?i:new)$")) @call
(invokation_expression . (type_literal) @call.function (member_name (simple_name) @_new) (#match? @_new "^(?i:new)$")) @call
