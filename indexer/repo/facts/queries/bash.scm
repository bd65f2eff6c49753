(function_definition name: (_) @function.name) @function
(program (variable_assignment name: (variable_name) @bind))
(declaration_command [(variable_name) @bind (variable_assignment name: (variable_name) @bind)])
(for_statement variable: (_) @bind)
(variable_assignment name: (_) @write)

(command name: (command_name (word) @_source) . argument: (_) @import @import.all (#any-of? @_source "source" "." "load"))

(variable_name) @name
(command_name (word) @name @call.function (#match? @name "^\\w")) @call
(command name: (command_name (word) @_trap) . argument: (word) @name (#eq? @_trap "trap"))
