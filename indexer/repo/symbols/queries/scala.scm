(class_definition name: (_) @class) @definition
(object_definition name: (_) @class) @definition
(package_object name: (_) @module) @definition
(trait_definition name: (_) @trait) @definition
(enum_definition name: (_) @enum) @definition
(simple_enum_case name: (_) @constant) @definition
(full_enum_case name: (_) @class) @definition
(type_definition name: (_) @type) @definition
(function_definition name: (_) @function) @definition
(function_declaration name: (_) @function) @definition
(given_definition name: (_) @constant) @definition
(template_body [
  (val_definition pattern: (identifier) @constant)
  (val_declaration name: (_) @constant)
  (var_definition pattern: (identifier) @variable)] @definition)
(compilation_unit [
  (val_definition pattern: (identifier) @constant)
  (var_definition pattern: (identifier) @variable)] @definition)
(call_expression function: (call_expression function: (identifier) @_runner arguments: (arguments . (string) @suite))
  (#eq? @_runner "describe")) @definition
(call_expression function: (call_expression function: (identifier) @_runner arguments: (arguments . (string) @test))
  (#any-of? @_runner "it" "test" "property")) @definition

(import_declaration) @import

(import_declaration (identifier) @reference .)
(namespace_selectors (identifier) @reference)
(call_expression function: [(identifier) @reference (field_expression field: (_) @reference)])
(generic_function function: [(identifier) @reference (field_expression field: (_) @reference)])
(field_expression value: (identifier) @reference (#match? @reference "^[A-Z]"))
(infix_expression operator: (identifier) @reference)
(type_identifier) @reference

[(comment) (block_comment)] @comment
[(string) (interpolated_string) (character_literal)] @literal
