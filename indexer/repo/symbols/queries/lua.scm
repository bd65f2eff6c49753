(function_declaration name: (_) @function) @definition
(assignment_statement
  (variable_list . name: [(identifier) (dot_index_expression)] @function)
  (expression_list . value: (function_definition))) @definition
(field name: (identifier) @function value: (function_definition)) @definition
(chunk (variable_declaration (assignment_statement (variable_list name: (identifier) @variable)) @definition))
(chunk (assignment_statement (variable_list name: [(identifier) (dot_index_expression)] @variable)) @definition)
(assignment_statement
  (variable_list . name: (identifier) @alias)
  (expression_list . value: [
    (function_call name: (identifier) @_require)
    (dot_index_expression table: (function_call name: (identifier) @_require))])
  (#eq? @_require "require"))
(function_call name: (identifier) @_runner arguments: (arguments . (string) @suite (function_definition))
  (#any-of? @_runner "describe" "context")) @definition
(function_call name: (identifier) @_runner arguments: (arguments . (string) @test (function_definition))
  (#any-of? @_runner "it" "test")) @definition

(function_call name: (identifier) @_require arguments: (arguments . (string) @import .) (#eq? @_require "require"))

(function_call name: [
  (identifier) @reference
  (dot_index_expression field: (_) @reference)
  (method_index_expression method: (_) @reference)])

(comment) @comment
(string_content) @literal
