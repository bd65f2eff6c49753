(function_statement (function_name) @function @sigil) @definition
(class_statement . (simple_name) @class) @definition
(class_method_definition (simple_name) @method) @definition
(class_property_definition (variable) @variable @sigil) @definition
(enum_statement . (simple_name) @enum) @definition
(enum_member (simple_name) @constant) @definition
(command
  command_name: (_) @_runner
  command_elements: (_ . (_) . (array_literal_expression (unary_expression (string_literal) @suite)))
  (#match? @_runner "^(?i:describe|context)$")) @definition
(command
  command_name: (_) @_runner
  command_elements: (_ . (_) . (array_literal_expression (unary_expression (string_literal) @test)))
  (#match? @_runner "^(?i:it)$")) @definition

(command (command_invokation_operator ".") command_name: (_) @import)
(command command_name: (_) @_import command_elements: (_ . (_) . (generic_token) @import)
  (#match? @_import "^(?i:import-module)$"))

((command_name) @reference (#match? @reference "^[\\w-]+$"))
; As in `Mock Get-Disk`.
((generic_token) @reference (#match? @reference "^[A-Z][a-z]+-[A-Z]\\w+$"))
(invokation_expression (member_name (simple_name) @reference))
(class_statement (simple_name) @reference)
(type_name (type_identifier) @reference)

(comment) @comment
(string_literal) @literal
