; What JavaScript and TypeScript share.
(class_declaration name: (_) @class) @definition
(function_declaration name: (_) @function) @definition
(generator_function_declaration name: (_) @function) @definition
(return_statement (function_expression name: (_) @function) @definition)
(export_statement declaration: [(class_declaration) (function_declaration)]) @definition
(method_definition name: [(property_identifier) (private_property_identifier)] @method) @definition
(pair key: (property_identifier) @method value: [(arrow_function) (function_expression) (generator_function)]) @definition
(pair key: (string . (string_fragment) @method .) value: [(arrow_function) (function_expression)]
  (#match? @method "^[A-Za-z_$][\\w$]*$")) @definition

(variable_declarator
  name: (identifier) @function
  value: [(arrow_function) (function_expression) (generator_function)]) @definition
(variable_declarator name: (identifier) @class value: (class)) @definition
(assignment_expression
  left: (member_expression object: [(identifier) (member_expression) (this)] @owner property: (_) @function)
  right: [(arrow_function) (function_expression) (generator_function)]
  (#not-eq? @function "exports")) @definition
(assignment_expression
  left: (member_expression property: (_) @_exports (#eq? @_exports "exports"))
  right: [(function_expression name: (_) @function) (class name: (_) @class)]) @definition
(program (expression_statement (assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @variable)
  (#any-of? @_exports "exports" "module.exports")) @definition))

(program (lexical_declaration "const" (variable_declarator name: (identifier) @constant) @definition))
(program (lexical_declaration "let" (variable_declarator name: (identifier) @variable) @definition))
(program (variable_declaration (variable_declarator name: (identifier) @variable) @definition))
(export_statement (lexical_declaration "const" (variable_declarator name: (identifier) @constant) @definition))
(export_statement (_ (variable_declarator name: (identifier) @variable) @definition))
(export_statement (_ (variable_declarator name: [(object_pattern) (array_pattern)] @bindings) @definition))
(program (lexical_declaration (variable_declarator name: [(object_pattern) (array_pattern)] @bindings value: (_) @_value
  (#not-match? @_value "^\\(?(await )?(require|import)\\(")) @definition))
(variable_declarator
  name: (identifier) @alias
  value: [
    (call_expression function: (identifier) @_require)
    (member_expression object: (call_expression function: (identifier) @_require))]
  (#eq? @_require "require"))

(call_expression
  function: (_) @_runner
  arguments: (arguments . [(string) (template_string) (identifier) (member_expression)] @suite
    [(arrow_function) (function_expression)])
  (#match? @_runner "^(test\\.)?[fx]?(describe|context|suite)($|\\.(only|skip|each|for|todo|concurrent|se[qr]|parallel|runIf|shuffle))")) @definition
(call_expression
  function: (_) @_runner
  arguments: (arguments . [(string) (template_string) (identifier) (member_expression)] @test
    [(arrow_function) (function_expression)])
  (#match? @_runner "^((t|Deno|QUnit)\\.)?[fx]?(it|test|specify|bench)($|\\.(only|skip|each|for|todo|concurrent|se[qr]|fail|fixme|runIf))")) @definition

(import_statement source: (string) @import)
(export_statement source: (string) @import)
(call_expression function: (import) arguments: (arguments . (string) @import))
(call_expression function: (identifier) @_require arguments: (arguments . (string) @import) (#eq? @_require "require"))

(import_specifier name: (identifier) @reference)
(import_clause (identifier) @reference)
(export_specifier name: (identifier) @reference)
(call_expression function: [(identifier) @reference (member_expression property: (_) @reference)])
(new_expression constructor: [(identifier) @reference (member_expression property: (_) @reference)])
(decorator (identifier) @reference)

(comment) @comment
[(string_fragment) (regex_pattern)] @literal
(template_string) @literal
; Without its brackets, an expression is told by where each operation ends.
(parenthesized_expression) @optional
[(binary_expression) (unary_expression) (ternary_expression) (await_expression) (sequence_expression)] @block
(arrow_function parameters: (formal_parameters . (_) .) @optional)
(if_statement consequence: (empty_statement) @block)
