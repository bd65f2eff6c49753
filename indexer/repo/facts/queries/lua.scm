(function_declaration name: (identifier) @function.name) @function
(function_declaration name: [
  (method_index_expression table: (_) @owner method: (_) @function.name)
  (dot_index_expression table: (_) @owner field: (_) @function.name)]) @function
(assignment_statement
  (variable_list . (dot_index_expression table: (identifier) @owner field: (_) @function.name) .)
  (expression_list . (function_definition) @function)
  (#not-eq? @owner "self"))
(function_definition) @function
(table_constructor) @object
[(block) (for_statement)] @scope
(block) @branch
(field name: (_) @_index value: (_) @supertype (#eq? @_index "__index"))
(block (return_statement (expression_list . (_) @return)))

((parameters name: (_) @bind) (#not-eq? @bind "self"))
[(variable_declaration (variable_list name: (_) @bind)) (variable_declaration (assignment_statement (variable_list name: (_) @bind)))
  (for_generic_clause (variable_list name: (_) @bind)) (for_numeric_clause name: (_) @bind)]
(variable_declaration (assignment_statement (variable_list . name: (_) @bind) (expression_list . (_) @bind.value)))
(chunk (assignment_statement (variable_list . name: (identifier) @bind @export) (expression_list . (_) @bind.value)))
(block (assignment_statement (variable_list . name: (identifier) @assign) (expression_list . (_) @bind.value)))
(field name: (identifier) @bind value: (_) @bind.value)
(field name: (identifier) @bind @bind.alias value: (identifier))
(assignment_statement
  (variable_list . (dot_index_expression table: (identifier) @field.object field: (_) @field))
  (expression_list . (_) @bind.value))
(variable_list [(identifier) @write (dot_index_expression field: (_) @write)])

(function_call name: (identifier) @_require arguments: (arguments . (string) @module.path) (#eq? @_require "require")) @module
(variable_declaration (assignment_statement
  (variable_list . name: (_) @bind @bind.alias)
  (expression_list . [(function_call name: (_) @_require) (dot_index_expression table: (function_call name: (_) @_require))])
  (#eq? @_require "require"))) @import.statement
(variable_declaration (assignment_statement (variable_list . name: (_) @bind @bind.alias) (expression_list . (dot_index_expression))))
(chunk (return_statement "return" @bind @bind.default @bind.alias (expression_list . (_) @bind.value)))
((function_declaration name: (identifier) @export) @_whole (#match? @_whole "^function"))

(identifier) @name
((identifier) @self @label (#eq? @self "self"))
[(dot_index_expression table: (_) @member.object field: (_) @member.name)
  (method_index_expression table: (_) @member.object method: (_) @member.name)] @member
(function_call name: (_) @call.function (#not-eq? @call.function "require")) @call
(function_call name: (_) @_set arguments: (arguments (_) @same.as) (#eq? @_set "setmetatable")) @same
(bracket_index_expression table: (_) @index.of) @index
[(parenthesized_expression (_) @same.as) (binary_expression left: (_) @same.as "or" right: (_) @same.as)] @same
(string) @literal.string
